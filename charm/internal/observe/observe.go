// Package observe holds what the charm gives to Prometheus and Grafana: alert
// rules, a dashboard, and metrics about its relations.
package observe

import _ "embed" // for the files below

// AlertRules is a Prometheus rule file that suits Traefik 2.11 and 3.
//
//go:embed alerts.yaml
var AlertRules []byte

// Dashboard is a Grafana dashboard. It has the uid of traefik-k8s's, so that
// links to that one survive a refresh.
//
//go:embed dashboard.json
var Dashboard []byte
