# The Prometheus charm narrows each selector to this application, and each rule
# is sent with the labels that name it. So aggregations need not keep them.
groups:
  - name: holdfast
    rules:
      # A unit has two targets: Traefik, and the relation metrics beside it.
      - alert: HoldfastUnitDown
        expr: min by (juju_unit) (up) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.juju_unit }} does not answer"
          description: Prometheus cannot scrape this unit. See "juju status" and the pod's events.

      # Traefik reports a removed server once more, which "for" outlasts. The
      # average bridges reloads, each of which marks every server as up. A URL
      # of ours that ends in a slash has no health check, and its series may be stale.
      - alert: HoldfastBackendDown
        expr: |
          max by (service, url) (
            avg_over_time(traefik_service_server_up[2m]) < 0.5 and traefik_service_server_up
              unless traefik_service_server_up{service=~"(juju|holdfast)-.*", url=~".*/"}
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.url }} of {{ $labels.service }} fails its health check"
          description: Traefik sends it no requests while another backend of its route is healthy.

      # Without a health check, a dead backend shows only in the replies that
      # Traefik gives for it. One dead unit of twenty fails 5% of requests.
      - alert: HoldfastBackendUnreachable
        expr: |
          sum by (service) (rate(traefik_service_requests_total{code=~"502|504"}[5m]))
            / sum by (service) (rate(traefik_service_requests_total[5m]))
            > 0.02
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "A backend of {{ $labels.service }} refuses connections or times out"
          description: '{{ $value | humanizePercentage }} of requests get 502 or 504. The "explain" action lists the backends.'

      # 502 and 504 are counted by the rule above too, which names their cause.
      - alert: HoldfastRouteErrorRateHigh
        expr: |
          sum by (service) (rate(traefik_service_requests_total{code=~"5.."}[5m]))
            / sum by (service) (rate(traefik_service_requests_total[5m]))
            > 0.05
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service }} fails many requests"
          description: "{{ $value | humanizePercentage }} of its replies are 5xx."

      # Traefik counts the 503 of a route with no usable backend under the entry
      # point alone, where the rule above cannot see it.
      - alert: HoldfastErrorRateHigh
        expr: |
          sum by (entrypoint) (rate(traefik_entrypoint_requests_total{code=~"5..",entrypoint!~"diagnostics|traefik"}[5m]))
            / sum by (entrypoint) (rate(traefik_entrypoint_requests_total[5m]))
            > 0.05
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "Entry point {{ $labels.entrypoint }} fails many requests"
          description: "{{ $value | humanizePercentage }} of the replies of all its routes together are 5xx."

      # The watcher knows what is served now. Traefik stands in for a watcher that
      # is not scraped, but reports a replaced certificate until it restarts, so
      # of its series only the longest-lived counts.
      - alert: HoldfastCertificateExpiring
        expr: |
          min(
            holdfast_certificate_expiry_timestamp_seconds
              or (
                max by (juju_unit) (traefik_tls_certs_not_after{cn!="holdfast-placeholder"})
                  unless on (juju_unit) holdfast_relations
              )
          ) - time() < 7 * 24 * 3600
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: The served certificate expires within 7 days, or has expired
          description: Look at the authority on the "certificates" relation, or renew tls-cert.

      - alert: HoldfastRelationBlocked
        expr: max by (endpoint, relation, remote_app) (holdfast_relation_blocked) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Relation {{ $labels.endpoint }}:{{ $labels.relation }} with {{ $labels.remote_app }} is blocked"
          description: What was last accepted from it stays in force. The "explain" action says what is wrong.
