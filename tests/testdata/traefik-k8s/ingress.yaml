# What the Python charm writes for a per-app or per-unit HTTP route, with TLS on.
http:
  middlewares:
    juju-sidecar-noprefix-$PREFIX:
      stripPrefix:
        forceSlash: false
        prefixes:
        - /$PREFIX
  routers:
    juju-$PREFIX-router:
      entryPoints:
      - web
      middlewares:
      - juju-sidecar-noprefix-$PREFIX
      rule: PathPrefix(`/$PREFIX`)
      service: juju-$PREFIX-service
    juju-$PREFIX-router-tls:
      entryPoints:
      - websecure
      middlewares:
      - juju-sidecar-noprefix-$PREFIX
      rule: PathPrefix(`/$PREFIX`)
      service: juju-$PREFIX-service
      tls:
        domains:
        - main: edge.example.test
          sans:
          - '*.edge.example.test'
  services:
    juju-$PREFIX-service:
      loadBalancer:
        servers:
        - url: http://$BACKEND
