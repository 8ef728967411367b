name: shop
summary: An example of a Go charm that asks for ingress.
description: |
  Asks a proxy for a URL and shows it in its status. It runs no workload.

assumes:
  - k8s-api
  - juju >= 3.6

requires:
  ingress:
    interface: ingress
    limit: 1
