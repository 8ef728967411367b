# Holdfast with metrics, alerts, a dashboard, logs and a certificate authority.
# In a Kubernetes model, from the root of the repository:
#
#   make charm
#   juju deploy ./docs/bundles/cos.yaml --trust
#
# Of the observability charms only Grafana, which has a login, is published
# through Holdfast. Tempo is left out, since it needs an S3 bucket.
bundle: kubernetes

applications:
  holdfast:
    charm: ../../dist/holdfast_amd64.charm
    scale: 1
    trust: true
    resources:
      traefik-image: traefik:v3.7.23
  ca:
    charm: self-signed-certificates
    channel: 1/stable
    scale: 1
  prometheus:
    charm: prometheus-k8s
    channel: 1/stable
    scale: 1
    trust: true
  alertmanager:
    charm: alertmanager-k8s
    channel: 1/stable
    scale: 1
    trust: true
  loki:
    charm: loki-k8s
    channel: 1/stable
    scale: 1
    trust: true
  grafana:
    charm: grafana-k8s
    channel: 1/stable
    scale: 1
    trust: true

relations:
  - [holdfast:certificates, ca:certificates]
  - [holdfast:receive-ca-cert, ca:send-ca-cert]
  - [holdfast:metrics-endpoint, prometheus:metrics-endpoint]
  - [holdfast:grafana-dashboard, grafana:grafana-dashboard]
  - [holdfast:logging, loki:logging]
  - [holdfast:traefik-route, grafana:ingress]
  - [prometheus:alertmanager, alertmanager:alerting]
  - [grafana:grafana-source, prometheus:grafana-source]
  - [grafana:grafana-source, loki:grafana-source]
