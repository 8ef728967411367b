name: nginx-edge
summary: An example of a proxy charm that provides ingress with nginx.
description: |
  Serves each related application under its own path. A request that nginx
  refuses blocks its sender, and the last good route stays.

assumes:
  - k8s-api
  - juju >= 3.6

containers:
  nginx:
    resource: image

resources:
  image:
    type: oci-image
    description: Any image with nginx 1.19.5 or later on its path.
    upstream-source: nginx:1.30

provides:
  ingress:
    interface: ingress

peers:
  peers:
    interface: nginx_edge_peers
