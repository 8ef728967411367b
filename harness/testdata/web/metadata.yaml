name: web
summary: A charm with one of everything.
description: It has no code, and lends its metadata to the tests.
containers:
  server:
    resource: image
resources:
  image:
    type: oci-image
storage:
  data:
    type: filesystem
peers:
  peers:
    interface: web_peers
provides:
  site:
    interface: http
requires:
  upstream:
    interface: http
    limit: 1
