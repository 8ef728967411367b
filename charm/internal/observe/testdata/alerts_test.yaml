# For "promtool test rules". Series have the names and labels that Traefik 2.11.2
# and 3.7.1 both export. ALERTS shows every rule at once, so each case also
# proves that no other rule fires.
rule_files: [../alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a healthy proxy is silent
    interval: 1m
    input_series:
      - {series: 'up{juju_unit="edge/0",job="traefik"}', values: 1x30}
      - {series: 'traefik_service_server_up{service="a@file",url="http://a:80"}', values: 1x30}
      - {series: 'traefik_service_requests_total{service="a@file",code="200"}', values: 0+1000x30}
      - {series: 'traefik_service_requests_total{service="a@file",code="404"}', values: 0+1000x30}
      - {series: 'traefik_service_requests_total{service="a@file",code="502"}', values: 0+1x30}
      - {series: 'traefik_service_requests_total{service="idle@file",code="500"}', values: 7x30}
      - {series: 'traefik_entrypoint_requests_total{entrypoint="web",code="200"}', values: 0+1000x30}
      - {series: 'traefik_entrypoint_requests_total{entrypoint="web",code="502"}', values: 0+1x30}
      - {series: 'traefik_entrypoint_requests_total{entrypoint="diagnostics",code="503"}', values: 0+9x30}
      - {series: 'traefik_tls_certs_not_after{juju_unit="edge/0",cn="holdfast-placeholder"}', values: 60x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}

  - name: a unit with either target down alerts once
    interval: 1m
    input_series:
      - {series: 'up{juju_unit="edge/0",job="traefik"}', values: 0x10}
      - {series: 'up{juju_unit="edge/0",job="relations"}', values: 0x10}
      - {series: 'up{juju_unit="edge/1",job="traefik"}', values: 0x10}
      - {series: 'up{juju_unit="edge/1",job="relations"}', values: 1x10}
      - {series: 'up{juju_unit="edge/2",job="traefik"}', values: 1x6 0 0 1 1}
    promql_expr_test:
      - expr: count by (alertname, alertstate, juju_unit) (ALERTS)
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="HoldfastUnitDown",alertstate="firing",juju_unit="edge/0"}', value: 1}
          - {labels: '{alertname="HoldfastUnitDown",alertstate="firing",juju_unit="edge/1"}', value: 1}

  - name: a failing health check alerts across a reload, and a removed server does not
    interval: 30s
    input_series:
      - {series: 'traefik_service_server_up{service="a@file",url="http://sick:80"}', values: 0x15 1 0x4}
      - {series: 'traefik_service_server_up{service="a@file",url="http://well:80"}', values: 1x20}
      - {series: 'traefik_service_server_up{service="a@file",url="http://gone:80"}', values: 0x18 stale}
      - {series: 'traefik_service_server_up{service="juju-b-service@file",url="http://rested:80/"}', values: 0x20}
    promql_expr_test:
      - expr: count by (alertname, alertstate, url) (ALERTS)
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="HoldfastBackendDown",alertstate="firing",url="http://sick:80"}', value: 1}

  - name: one dead backend among many, with no health check
    interval: 1m
    input_series:
      - {series: 'traefik_service_requests_total{service="a@file",code="200"}', values: 0+96x20}
      - {series: 'traefik_service_requests_total{service="a@file",code="502"}', values: 0+4x20}
    promql_expr_test:
      - expr: count by (alertname, alertstate, service) (ALERTS)
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="HoldfastBackendUnreachable",alertstate="firing",service="a@file"}', value: 1}

  - name: a failing route alerts beside a busy healthy one, and a short burst does not
    interval: 1m
    input_series:
      - {series: 'traefik_service_requests_total{service="busy@file",code="200"}', values: 0+9000x20}
      - {series: 'traefik_service_requests_total{service="a@file",code="200"}', values: 0+9x20}
      - {series: 'traefik_service_requests_total{service="a@file",code="500"}', values: 0+1x20}
      - {series: 'traefik_service_requests_total{service="burst@file",code="502"}', values: 0x8 50x12}
    promql_expr_test:
      - expr: count by (alertname, alertstate, service) (ALERTS)
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="HoldfastRouteErrorRateHigh",alertstate="firing",service="a@file"}', value: 1}

  - name: the 503s of a route with no backend
    interval: 1m
    input_series:
      - {series: 'traefik_entrypoint_requests_total{entrypoint="web",code="200"}', values: 0+80x20}
      - {series: 'traefik_entrypoint_requests_total{entrypoint="web",code="503"}', values: 0+20x20}
    promql_expr_test:
      - expr: count by (alertname, alertstate, entrypoint) (ALERTS)
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="HoldfastErrorRateHigh",alertstate="firing",entrypoint="web"}', value: 1}

  # The test's clock starts at zero, so 86400 is a day away.
  - name: a certificate alerts although the one it replaced lives longer, until TLS is off
    interval: 1m
    input_series:
      - {series: 'holdfast_relations{juju_unit="edge/0",state="ready"}', values: 1x40}
      - {series: 'holdfast_certificate_expiry_timestamp_seconds{juju_unit="edge/0"}', values: 86400x30 stale}
      - {series: 'traefik_tls_certs_not_after{juju_unit="edge/0",cn="old.test"}', values: 7776000x40}
      - {series: 'traefik_tls_certs_not_after{juju_unit="edge/0",cn="new.test"}', values: 86400x40}
    promql_expr_test:
      - expr: count by (alertname, alertstate) (ALERTS)
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="HoldfastCertificateExpiring",alertstate="firing"}', value: 1}
      - {expr: ALERTS, eval_time: 35m, exp_samples: []}

  - name: a certificate that only Traefik remembers is silent while the watcher is scraped
    interval: 1m
    input_series:
      - {series: 'holdfast_relations{juju_unit="edge/0",state="ready"}', values: 1x20}
      - {series: 'traefik_tls_certs_not_after{juju_unit="edge/0",cn="old.test"}', values: 86400x20}
      - {series: 'holdfast_relations{juju_unit="edge/1",state="ready"}', values: 1x20}
      - {series: 'holdfast_certificate_expiry_timestamp_seconds{juju_unit="edge/1"}', values: 7776000x20}
      - {series: 'traefik_tls_certs_not_after{juju_unit="edge/1",cn="old.test"}', values: 86400x20}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 20m, exp_samples: []}

  - name: where the watcher is not scraped, a certificate alerts until Traefik has a new one, whatever its name
    interval: 1m
    input_series:
      - {series: 'traefik_tls_certs_not_after{juju_unit="edge/0",cn="holdfast-placeholder"}', values: 999999999x40}
      - {series: 'traefik_tls_certs_not_after{juju_unit="edge/0",cn="old.test"}', values: 86400x40}
      - {series: 'traefik_tls_certs_not_after{juju_unit="edge/0",cn="new.test"}', values: _x30 7776000x10}
      - {series: 'traefik_tls_certs_not_after{juju_unit="edge/1",cn="old.test"}', values: 86400x40}
      - {series: 'traefik_tls_certs_not_after{juju_unit="edge/1",cn="new.test"}', values: _x5 7776000x35}
      - {series: 'holdfast_relations{juju_unit="edge/2",state="ready"}', values: 1x40}
      - {series: 'holdfast_certificate_expiry_timestamp_seconds{juju_unit="edge/2"}', values: 7776000x40}
    promql_expr_test:
      - expr: count by (alertname, alertstate) (ALERTS)
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="HoldfastCertificateExpiring",alertstate="firing"}', value: 1}
      - {expr: ALERTS, eval_time: 35m, exp_samples: []}

  - name: a blocked relation alerts once for all units, until it is mended
    interval: 1m
    input_series:
      - {series: 'holdfast_relation_blocked{juju_unit="edge/0",endpoint="ingress",relation="3",remote_app="shop"}', values: 1x10 stale}
      - {series: 'holdfast_relation_blocked{juju_unit="edge/1",endpoint="ingress",relation="3",remote_app="shop"}', values: 1x10 stale}
    alert_rule_test:
      - alertname: HoldfastRelationBlocked
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, endpoint: ingress, relation: "3", remote_app: shop}
            exp_annotations:
              summary: Relation ingress:3 with shop is blocked
              description: What was last accepted from it stays in force. The "explain" action says what is wrong.
      - {alertname: HoldfastRelationBlocked, eval_time: 12m, exp_alerts: []}
