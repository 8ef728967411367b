# What the Python charm writes for a per-unit TCP route.
tcp:
  routers:
    juju-$PREFIX-tcp-router:
      entryPoints:
      - $PREFIX
      rule: HostSNI(`*`)
      service: juju-$PREFIX-tcp-service
  services:
    juju-$PREFIX-tcp-service:
      loadBalancer:
        servers:
        - address: $BACKEND
