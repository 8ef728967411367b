package plan_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
)

func TestExplainShowsHowEachRouteHasFared(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"external_hostname": "gw.test", "routes": "lab-old: {backends: [http://192.0.2.7]}"})
	s.Ask("shop", nil)
	s.Ask("quiet", nil)
	count := func(service string, status, requests int) {
		s.Edge.Container(0).Metrics += fmt.Sprintf("%[1]scount{%[2]s} %[3]d\n%[1]ssum{%[2]s} %[4]v\n%[1]sbucket{%[2]s,le=\"0.1\"} %[3]d\n%[1]sbucket{%[2]s,le=\"+Inf\"} %[3]d\n",
			"traefik_service_request_duration_seconds_", fmt.Sprintf(`code="%d",protocol="http",service="%s@file"`, status, service), requests, 0.02*float64(requests))
	}
	count("juju-lab-shop-service", 200, 6)
	count("holdfast-unchecked-juju-lab-shop-service", 500, 1)
	count("holdfast-split-lab-shop+lab-quiet", 200, 1)
	count("juju-lab-old-service", 502, 4)

	text := explained(s)
	assert.Regexp(t, `lab-shop +8 +12.5% \(mostly 500\) +20.0 ms +100ms\n`, text)
	assert.Regexp(t, `lab-old +4 +100% \(mostly 502\)`, text)
	assert.NotRegexp(t, `lab-quiet +\d`, text)
}

func TestRequestsAreCountedByEntryPointWhilePrometheusIsRelated(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"external_hostname": "gw.test"})
	assert.Contains(t, string(s.Edge.Container(0).Static), "addEntryPointsLabels: false")
	s.Join(plan.MetricsEndpoint, "prometheus")
	s.Settle()
	assert.Contains(t, string(s.Edge.Container(0).Static), "addEntryPointsLabels: true")
}

func TestExplainSaysWhatBecomesOfAProbe(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"external_hostname": "gw.test", "routes": `
lab-cart: {sticky: true, backends: ["http://a.test:81", "http://b.test:81"]}
lab-slow: {health_check: {path: /up, interval: 1m}, backends: ["http://a.test:81", "http://b.test:81"]}`})
	assert.NotContains(t, explained(s), "sticky: no backend")
	assert.Regexp(t, `lab-slow +health check interval: a healthy backend is probed every 1.5s`, explained(s))

	s.Edge.Container(0).RawData = `{"services": {"juju-lab-cart-service@file": {"loadBalancer": {"healthCheck": {"path": "/lab-cart/"}},
		"serverStatus": {"http://a.test:81/": "DOWN", "http://b.test:81/": "DOWN"}}}}`
	assert.Contains(t, explained(s), "sticky: no backend answers /lab-cart/ with 2xx or 3xx")
}

func TestExplainSaysThatAPathIsRefused(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"external_hostname": "gw.test"})
	s.Ask("shop", nil)
	assert.Contains(t, report(t, s, 0, harness.Params{"url": "/lab-shop/../x"}).URL.Reason, "refused with 400")
}
