name: postgres
summary: One PostgreSQL server.
description: |
  An example of a provider, for one unit. It shows only the relation: it takes the server
  to be running in its container, with psql beside it.
containers:
  postgres: {resource: image}
resources:
  image: {type: oci-image}
provides:
  database: {interface: postgresql_client}
