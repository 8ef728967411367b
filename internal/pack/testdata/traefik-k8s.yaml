# What Juju compares in a refresh, as canonical/traefik-k8s-operator declares it
# at commit 8ab4a7e.
bases: ["20.04", "26.04"]

config:
  options:
    basic_auth_user: {type: string}
    enable_experimental_forward_auth: {type: boolean}
    external_hostname: {type: string}
    loadbalancer_annotations: {type: string}
    routing_mode: {type: string}
    tls-ca: {type: string}
    tls-cert: {type: string}
    tls-key: {type: string}

metadata:
  name: traefik-k8s
  summary: The Python charm.
  description: Only the facts that matter to a refresh.
  storage:
    configurations: {type: filesystem}
  resources:
    traefik-image: {type: oci-image}
  containers:
    traefik:
      resource: traefik-image
      mounts: [{storage: configurations, location: /opt/traefik/}]
  peers:
    peers: traefik_peers
  provides:
    grafana-dashboard: grafana_dashboard
    ingress: ingress
    ingress-per-unit: ingress_per_unit
    metrics-endpoint: prometheus_scrape
    traefik-route: traefik_route
  requires:
    certificates: {interface: tls-certificates, limit: 1}
    charm-tracing: {interface: tracing, limit: 1}
    experimental-forward-auth: {interface: forward_auth, limit: 1}
    logging: loki_push_api
    receive-ca-cert: {interface: certificate_transfer, limit: 1}
    upstream-ingress: {interface: ingress, limit: 1}
    workload-tracing: {interface: tracing, limit: 1}
