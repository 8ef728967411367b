name: holdfast
display-name: Holdfast
summary: Traefik ingress for Juju, where bad data never takes a working route down.
description: |
  Holdfast runs Traefik as the front door of a Kubernetes model. Applications
  relate to it as they do to traefik-k8s. When one of them sends invalid data,
  that relation is marked blocked and its last good route keeps serving.

assumes:
  - k8s-api
  - juju >= 3.6

# The names of the container, resource, storage and endpoints are those of
# traefik-k8s, so that one can be refreshed to the other. Juju refuses a refresh
# if the storage differs in any way, even by a description.
containers:
  traefik:
    resource: traefik-image
    mounts:
      - storage: configurations
        location: /opt/traefik/

resources:
  traefik-image:
    type: oci-image
    description: Any image with Traefik 3 or 2.11 on its PATH as "traefik".
    upstream-source: traefik:v3.7.23

storage:
  configurations:
    type: filesystem

peers:
  peers:
    interface: traefik_peers

provides:
  ingress:
    interface: ingress
    optional: true
    description: One URL for an application, balanced over its units.
  ingress-per-unit:
    interface: ingress_per_unit
    optional: true
    description: A URL or a TCP port for each unit of an application.
  nginx-route:
    interface: nginx-route
    optional: true
    description: A host for an application that was written for the nginx integrator.
  traefik-route:
    interface: traefik_route
    optional: true
    description: Traefik configuration that an application writes itself.
  metrics-endpoint:
    interface: prometheus_scrape
    optional: true
    description: Scrape jobs for every unit, and alert rules.
  grafana-dashboard:
    interface: grafana_dashboard
    optional: true
    description: A dashboard of traffic, backend health and blocked relations.

requires:
  certificates:
    interface: tls-certificates
    limit: 1
    optional: true
    description: One certificate for every name that this proxy publishes.
  receive-ca-cert:
    interface: certificate_transfer
    optional: true
    description: Authorities to trust when connecting to HTTPS backends.
  experimental-forward-auth:
    interface: forward_auth
    limit: 1
    optional: true
    description: A service that judges requests. Needs enable_experimental_forward_auth.
  upstream-ingress:
    interface: ingress
    limit: 1
    optional: true
    description: Another proxy in front of this one, on whose URL ours are built.
  logging:
    interface: loki_push_api
    optional: true
    description: Where Traefik's log goes.
  workload-tracing:
    interface: tracing
    limit: 1
    optional: true
    description: Where Traefik's spans go.
