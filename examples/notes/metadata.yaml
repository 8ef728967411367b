name: notes
summary: A web application that keeps notes in PostgreSQL.
description: |
  An example for authors of Go charms. Its image has a program "notes", with the commands
  serve, migrate and purge, which takes its settings from the environment.
containers:
  notes: {resource: image}
resources:
  image: {type: oci-image}
peers:
  peers: {interface: notes_peers}
provides:
  metrics-endpoint: {interface: prometheus_scrape}
requires:
  database: {interface: postgresql_client, limit: 1}
  ingress: {interface: ingress, limit: 1}
  certificates: {interface: tls-certificates, limit: 1}
  logging: {interface: loki_push_api}
