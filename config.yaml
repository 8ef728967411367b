# Options are judged in groups. An invalid value blocks the unit and keeps its
# group's last good values, while the other groups apply.
options:
  # Routing
  external_hostname:
    type: string
    description: |
      The DNS name or IP address in published URLs, with no scheme, port or
      path. A name with accents is published in its xn-- form. Unset, it is the
      load balancer's address.
  routing_mode:
    type: string
    default: path
    description: |
      "path" publishes http://<host>/<model>-<name>. "subdomain" publishes
      http://<model>-<name>.<host>/ and needs a DNS name in external_hostname.
  http_port:
    type: int
    default: 80
    description: The port that clients come to for HTTP.
  https_port:
    type: int
    default: 443
    description: The port that clients come to for HTTPS.
  tcp_port_range:
    type: string
    description: |
      Spare ports, such as "20000-20099". A TCP unit whose port is taken gets a
      free one from here, and keeps it for life.
  route_static_sections:
    type: string
    description: |
      Sections of Traefik's static configuration that traefik-route requirers
      may set besides new entry points, such as "experimental, core".

  # Routes
  routes:
    type: string
    description: |
      Settings for routes, as YAML keyed by the route's <model>-<name>. The page
      docs/routes.md describes them all.

        "*":                         # defaults; a route's own value replaces one
          hsts: true
        lab-shop:
          host: [shop.example.test, store.example.test]  # the first is published
          path: /                    # its own path
          redirect_from: [www.shop.example.test]
          shared: true               # others may serve below it and on its hosts
          allow: [192.0.2.0/24]      # source addresses
          rate_limit: 100            # requests a second for each client
          auth: false                # exempt from basic_auth_user
          client_ca: <PEM>           # demand a client certificate
          headers: {X-Frame-Options: DENY}  # on responses
          compress: true
          add_slash: true            # redirect the bare path to path/
          use_ip: true               # reach units by address
          sticky: true               # keep a client on one backend
          health_check: /healthz     # or {path: /healthz, interval: 10s}
          timeout: 30s               # for a backend's first byte; then 504
          split: {lab-shop-next: 10} # percent, to another route's backends
          maintenance: true          # 503; the URL stays
          error_page: lab-errors     # that route's pages, for 502 to 504
          cors: [https://front.example.test]
          request_headers: {X-Site: shop}
          paths:                     # each with most of the above, and:
            /staff: {users: [ann]}   # some of basic_auth_user
            /api: {port: 9090, strip: true}
            /upload: {max_body: 10MiB}
            /old: {redirect: /new}
        lab-legacy:
          backends: [http://192.0.2.7:8080]  # a site that no charm runs
          backend_host: legacy.internal.test # its Host header and TLS name
        lab-grafana:
          tls_twins: false           # for a traefik-route requirer

  # TLS
  tls:
    type: string
    default: auto
    description: |
      "auto" serves TLS once there is a certificate, and keeps an authority's last
      certificates when its relation is removed. "none" turns TLS off. "external" is
      for a load balancer or CDN that ends TLS: https_port then takes plain HTTP.
  tls-cert:
    type: string
    description: |
      The certificates to serve, in PEM, with their chains, all in any order. Each
      needs its key in tls-key or tls-key-secret.
  tls-key:
    type: string
    description: The private keys of tls-cert, in PEM and in any order. Prefer tls-key-secret.
  tls-key-secret:
    type: secret
    description: |
      A Juju user secret, granted to this application, with the private keys of
      tls-cert in its field "private-key".
  tls-ca:
    type: string
    description: |
      The authority that signed tls-cert, in PEM. It completes the chain and is
      trusted for HTTPS backends. Optional.

  # Certificate requests
  tls_wildcard:
    type: boolean
    default: true
    description: |
      Whether subdomain mode asks for one wildcard certificate. False asks for each
      route's own name, for authorities that issue no wildcards.
  tls_key_type:
    type: string
    default: ecdsa
    description: |
      The type of a new key for certificate requests: "ecdsa" (P-256), or "rsa" for
      an authority that signs no other. A key that has a certificate stays.
  csr_subject:
    type: string
    description: |
      The subject of every certificate request, such as "O=Example, C=DE", for
      authorities that demand one. It takes C, ST, L, O, OU and emailAddress.

  # Authentication
  basic_auth_user:
    type: string
    description: |
      "name:hash" as htpasswd prints it (bcrypt, MD5 or SHA-1), one user to a
      line. Comments and a third field are ignored. Every HTTP route then asks
      for a password.
  enable_experimental_forward_auth:
    type: boolean
    default: true
    description: |
      Let the provider on experimental-forward-auth judge requests for the
      applications that it names. They are closed while it is away. False opens them.

  # Load balancer
  loadbalancer_enabled:
    type: boolean
    default: true
    description: |
      Whether to keep the <app>-lb Service. False deletes it and needs
      external_hostname; the charm then needs no trust, and a refresh does not
      wait for each new pod to serve. Set it before you take trust away.
  service_type:
    type: string
    default: LoadBalancer
    description: |
      The Service's type: LoadBalancer, NodePort or ClusterIP. A change from
      LoadBalancer gives up the external address. With the other two, the address
      is the Service's cluster IP unless external_hostname is set.
  loadbalancer_class:
    type: string
    description: |
      Which of the cluster's load balancers to use, such as example.com/internal.
      Kubernetes cannot change it in place, so set it when you deploy.
  loadbalancer_ip:
    type: string
    description: The address to ask the load balancer for, where it takes such a request.
  loadbalancer_source_ranges:
    type: string
    description: |
      Addresses or CIDR ranges, separated by commas, that the load balancer lets in.
      Unset, it lets in all.
  ip_families:
    type: string
    description: |
      "IPv4", "IPv6", or both with the primary first. Kubernetes cannot change the
      primary in place. Unset, the Service keeps what the cluster gave it.
  loadbalancer_annotations:
    type: string
    description: |
      Annotations for the Service, as "key=value,key=value" or as a YAML map,
      which may stand under "annotations:" or "metadata:". A value with commas goes
      in quotes: key="a,b".
  loadbalancer_external_traffic_policy:
    type: string
    description: |
      "Local", which keeps each client's address, or "Cluster". Unset, it is Local
      while routes has an "allow" or a "rate_limit", unless trusted_proxies or
      proxy_protocol is set.
  loadbalancer_traffic_distribution:
    type: string
    description: |
      "PreferClose", "PreferSameZone" or "PreferSameNode", as far as the cluster
      knows them.
  trusted_proxies:
    type: string
    description: |
      Addresses or CIDR ranges, separated by commas, whose Forwarded and
      X-Forwarded-* headers are believed.

  # Connections
  proxy_protocol:
    type: string
    description: |
      Addresses or CIDR ranges, separated by commas, that may name the real client
      by the PROXY protocol, on every TCP port. Have the load balancer send it:
      without the header, a protocol in which the server speaks first stalls.
  read_timeout:
    type: string
    description: |
      How long a client may take to send a whole request, such as 90s or 5m. It
      cuts longer uploads too. By default there is no limit. On Traefik 2 it covers
      only the HTTP and HTTPS ports.

  # Resources
  cpu:
    type: string
    description: |
      Processors for Traefik's container, such as 500m or 2, as both its request and
      its limit. A change replaces the pods, one at a time. Needs trust.
  memory:
    type: string
    description: |
      Memory for Traefik's container, such as 512Mi or 2Gi, as both its request and
      its limit. A change replaces the pods, one at a time. Needs trust.

  # Logging
  log_level:
    type: string
    default: info
    description: "Traefik's log level: debug, info, warn or error."
  access_log:
    type: boolean
    default: false
    description: Whether Traefik logs every request.
  access_log_format:
    type: string
    description: The access log's format, "json" (the default) or "common", which does not name the host.
