name: shop
summary: An example of a Go charm that runs a workload and asks for ingress.
description: |
  Serves one page with BusyBox's web server, at the URL that a proxy gives it.

assumes:
  - k8s-api
  - juju >= 3.6

containers:
  shop:
    resource: image

resources:
  image:
    type: oci-image
    description: Any image with BusyBox's httpd on its path.
    upstream-source: busybox:1.37

requires:
  ingress:
    interface: ingress
    limit: 1
