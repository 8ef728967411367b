package tests_test

import (
	"encoding/base64"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/ulikunitz/xz"

	"github.com/holdfast-ingress/holdfast/harness"
)

// alerts returns the expression of each rule that Prometheus was sent.
func (r *remote) alerts() map[string]string {
	type ruleFile struct {
		Groups []struct {
			Rules []struct{ Alert, Expr string }
		}
	}
	expressions := map[string]string{}
	for _, group := range decoded[ruleFile](r.site, r.received("alert_rules")).Groups {
		for _, rule := range group.Rules {
			expressions[rule.Alert] = rule.Expr
		}
	}
	return expressions
}

// queries returns those of the dashboard that Grafana was sent.
func (r *remote) queries() (queries []string) {
	type bag struct {
		Templates map[string]struct{ Content string }
	}
	type dashboard struct {
		Panels []struct {
			Targets []struct{ Expr string }
		}
	}
	for _, template := range decoded[bag](r.site, r.received("dashboards")).Templates {
		unpacked, err := xz.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(template.Content)))
		require.NoError(r.site, err)
		text, err := io.ReadAll(unpacked)
		require.NoError(r.site, err)
		for _, panel := range decoded[dashboard](r.site, string(text)).Panels {
			for _, target := range panel.Targets {
				queries = append(queries, strings.ReplaceAll(target.Expr, "$__rate_interval", "5m"))
			}
		}
	}
	return queries
}

func TestPrometheusSeesWhatGoesWrong(t *testing.T) {
	onBothTraefiks(t, func(st *story, traefik int) {
		s := deploy(st, traefik, harness.Units(2))
		v, ca := s.visitor(), s.trustedAuthority("Site CA")
		lasting, _ := ca.options(fresh, hostname)
		s.configure(lasting)
		scraper, grafana := s.relate("metrics-endpoint", "prometheus"), s.relate("grafana-dashboard", "grafana")
		shop := s.ingress("shop", 2)
		p, alerts := s.startPrometheus(scraper.scrapeJobs(), scraper.received("alert_rules")), scraper.alerts()
		defer v.keepsGetting(shop.url(), http.StatusOK)()

		// Each rule's "for" is minutes long, and promtool's tests cover that.
		untried := maps.Clone(alerts)
		fires := func(alert string, labels ...string) {
			s.Helper()
			require.Contains(s, alerts, alert)
			p.gives(alerts[alert], labels...)
			delete(untried, alert)
		}

		s.step("every unit is scraped, and a healthy proxy is silent", func() {
			p.gives("count by (juju_unit) (up == 1) == 2", "edge/0", "edge/1")
			p.gives("rate(traefik_service_requests_total[5m]) > 0", "juju-lab-shop-service@file")
			for _, expr := range alerts {
				p.givesNothing(expr)
			}
		})

		s.step("a relation is blocked", func() {
			shop.send(harness.Bag{"port": "0"})
			fires("HoldfastRelationBlocked", "ingress", "shop")
		})

		s.step("a backend fails its health check", func() {
			api := s.offerIngress("api", 1)
			backend := s.serve(sick("api/0"))
			api.serveFrom(0, backend)
			api.send(harness.Bag{"healthcheck_params": eagerHealthCheck})
			fires("HoldfastBackendDown", "juju-lab-api-service@file", "http://"+address(backend))
		})

		s.step("a route has no backend left", func() {
			wiki := s.ingress("wiki", 1)
			wiki.Scale(0)
			s.settle()
			defer v.keepsGetting(wiki.url(), http.StatusServiceUnavailable)()
			fires("HoldfastErrorRateHigh", "websecure")
		})

		s.step("a backend with no health check is dead", func() {
			blog := s.ingress("blog", 1)
			blog.backends[0].Stop()
			defer v.keepsGetting(blog.url(), http.StatusBadGateway)()
			fires("HoldfastBackendUnreachable", "juju-lab-blog-service@file")
			fires("HoldfastRouteErrorRateHigh", "juju-lab-blog-service@file")
		})

		s.step("each query of the dashboard gets data", func() {
			require.NotEmpty(s, grafana.queries())
			for _, query := range grafana.queries() {
				p.gives(query)
			}
		})

		s.step("a certificate is near its end, although the one before it was not", func() {
			brief, _ := ca.options(ageing, hostname)
			s.configure(brief)
			fires("HoldfastCertificateExpiring")
			s.configure(lasting)
			p.givesNothing(alerts["HoldfastCertificateExpiring"])
		})

		s.step("the relation is mended", func() {
			shop.send(harness.Bag{"port": "9000"})
			p.givesNothing(alerts["HoldfastRelationBlocked"])
		})

		s.step("a unit is down", func() {
			s.edge.Pod(1).KillPebble()
			fires("HoldfastUnitDown", "edge/1")
		})

		assert.Empty(s, slices.Collect(maps.Keys(untried)), "alerts that no step made true")
	})
}

func TestTraefikStandsInForTheWatchersCertificateMetric(t *testing.T) {
	onBothTraefiks(t, func(st *story, traefik int) {
		s := deploy(st, traefik)
		scraper := s.relate("metrics-endpoint", "prometheus")
		brief, _ := s.trustedAuthority("Site CA").options(ageing, hostname)
		s.configure(brief)
		s.stopWatcher()

		p := s.startPrometheus(scraper.scrapeJobs(), scraper.received("alert_rules"))
		p.gives(scraper.alerts()["HoldfastCertificateExpiring"])
		p.givesNothing("holdfast_certificate_expiry_timestamp_seconds")
	})
}
