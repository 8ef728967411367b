# What the Python charm writes for a traefik-route requirer: its router, and a twin.
http:
  routers:
    $PREFIX:
      entryPoints:
      - web
      rule: PathPrefix(`/$PREFIX`)
      service: $PREFIX
    $PREFIX-tls:
      entryPoints:
      - websecure
      rule: PathPrefix(`/$PREFIX`)
      service: $PREFIX
      tls:
        domains:
        - main: edge.example.test
          sans:
          - '*.edge.example.test'
  services:
    $PREFIX:
      loadBalancer:
        servers:
        - url: http://$BACKEND
