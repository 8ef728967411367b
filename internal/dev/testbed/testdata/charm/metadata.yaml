name: probe
summary: Reports what its pod looks like.
description: The testbed's own tests drive Pebble themselves.
containers:
  traefik:
    resource: image
resources:
  image:
    type: oci-image
