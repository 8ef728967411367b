package tests_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/harness"
)

// report is the explain action's JSON, as an operator's script would read it.
type report struct {
	Unit, Status string
	URL          struct{ Route, Reason string }
	Relations    []struct {
		ID, Application, State, Why string
		Since                       time.Time
		Routes                      []struct {
			URL         string
			Backends    []backendHealth
			NotInEffect []string `json:"not-in-effect"`
		}
		Problems []struct {
			Field, Cause, Holder, Remedy string
			Held                         bool
		}
	}
	NotInEffect []string `json:"not-in-effect"`
	Balancer    struct {
		Address, Trouble string
		Ports, Warnings  []string
	} `json:"load-balancer"`
	Certificates []struct {
		Names   []string
		Issuer  string
		Expires time.Time
	}
}

type backendHealth struct{ Address, Health string }

func (s *site) explain(params harness.Params) report {
	s.Helper()
	params["format"] = "json"
	return decoded[report](s, s.act("explain", params)["report"])
}

// explainOnly asks about an application that has one relation.
func (s *site) explainOnly(app string) report {
	s.Helper()
	r := s.explain(harness.Params{"application": app})
	require.Len(s, r.Relations, 1)
	return r
}

func TestExplainSaysWhy(t *testing.T) {
	onBothTraefiks(t, func(st *story, traefik int) {
		start := time.Now().Truncate(time.Second)
		s := deploy(st, traefik, harness.Units(2))
		shop, rival := s.offerIngress("shop", 2), s.relate("ingress", "rival")
		ill := s.serve(sick("shop/1"))
		shop.serveFrom(1, ill)
		shop.send(harness.Bag{"healthcheck_params": eagerHealthCheck, "redirect-https": "true"})
		held, grafana := s.heldRoute("held"), s.tenant("grafana")

		s.step("each backend's health, from Traefik", func() {
			want := []backendHealth{{"http://" + address(shop.backends[0]), "up"}, {"http://" + address(ill), "down"}}
			s.eventually(func() error {
				got := s.explainOnly("shop").Relations[0].Routes[0].Backends
				return unless(len(got) == 2 && slices.Contains(got, want[0]) && slices.Contains(got, want[1]), "the backends are %v", got)
			})
			assert.Equal(s, []backendHealth{{"http://" + address(grafana.backends[0]), "unchecked"}},
				s.explainOnly("grafana").Relations[0].Routes[0].Backends)
		})

		s.step("what is held, the field at fault and the remedy", func() {
			for _, relation := range []any{held.rel.ID(), fmt.Sprint("ingress:", held.rel.ID())} {
				r := s.explain(harness.Params{"relation": relation})
				require.Len(s, r.Relations, 1)
				got := r.Relations[0]
				assert.Equal(s, "blocked", got.State)
				assert.WithinRange(s, got.Since, start, time.Now())
				assert.Equal(s, held.url(), got.Routes[0].URL)
				assert.Equal(s, "port", got.Problems[0].Field)
				assert.True(s, got.Problems[0].Held)
				assert.Contains(s, got.Problems[0].Remedy, "have held send a valid port")
			}
		})

		s.step("who is awaited, and who holds a claim", func() {
			assert.Contains(s, s.explainOnly("rival").Relations[0].Why, "needs a request")
			s.setRoutes("lab-rival: {path: /lab-shop}")
			rival.serveFrom(0, shop.backends[0])
			rival.send(s.request("rival"))
			problem := s.explainOnly("rival").Relations[0].Problems[0]
			assert.Equal(s, fmt.Sprintf("ingress:%d shop", shop.rel.ID()), problem.Holder)
			assert.False(s, problem.Held)
			rival.leave()
			s.configure(harness.Config{"routes": nil})
		})

		s.step("what was asked for and is not in effect", func() {
			s.setRoutes("lab-shpo: {sticky: true}")
			r := s.explainOnly("shop")
			assert.Contains(s, fmt.Sprint(r.NotInEffect), "lab-shpo: no application of that name is related and served; the nearest is lab-shop")
			assert.Contains(s, fmt.Sprint(r.Relations[0].Routes[0].NotInEffect), "redirect-https: TLS is off")
		})

		s.step("its verdict on a URL is what Traefik does", func() {
			for path, route := range map[string]string{
				"/lab-shop/cart?id=7": "lab-shop", "/lab-held": "lab-held", "/lab-shopping": "", "/": "",
				"/grafana-too": fmt.Sprint("traefik-route:", grafana.rel.ID()),
			} {
				verdict, status := s.explain(harness.Params{"url": plain + path}).URL, http.StatusOK
				assert.Equal(s, route, verdict.Route, path)
				if route == "" {
					status = http.StatusNotFound
					assert.Contains(s, verdict.Reason, "404")
				}
				s.visitor().gets(plain+path, status)
			}
		})

		options, leaf := s.trustedAuthority("Company CA").options(fresh, hostname, "www.example.test")
		s.step("certificates", func() {
			s.configure(options)
			r := s.explain(harness.Params{"url": plain + "/lab-shop"})
			assert.Contains(s, r.URL.Reason, "redirected to "+secure)
			require.Len(s, r.Certificates, 1)
			assert.Equal(s, leaf.DNSNames, r.Certificates[0].Names)
			assert.Equal(s, "Company CA", r.Certificates[0].Issuer)
			assert.True(s, leaf.NotAfter.Equal(r.Certificates[0].Expires))
		})

		s.step("a follower gives the same as a table", func() {
			table := s.edge.Unit(1).RunAction("explain", nil).Results["report"]
			for _, row := range []string{
				`edge/1 +blocked +` + s.edge.WorkloadVersion(),
				`ingress:\d+ +held +blocked`,
				`lab-held +` + held.url() + ` +http://` + address(held.backends[0]) + ` +unchecked`,
				`remedy +have held send a valid port`,
				hostname + `,www.example.test +Company CA`,
			} {
				assert.Regexp(s, row, table)
			}
		})

		s.step("a question about nothing fails, and says what to ask", func() {
			assert.ErrorContains(s, s.edge.Unit(0).RunAction("explain", harness.Params{"application": "nobody"}).Err, "no parameters")
		})

		s.step("show-config gives both files, without their secrets", func() {
			s.configure(harness.Config{"basic_auth_user": users})
			results := s.act("show-config", nil)
			var static struct {
				EntryPoints map[string]struct{ Address string } `yaml:"entryPoints"`
			}
			require.NoError(s, yaml.Unmarshal([]byte(results["static"]), &static))
			assert.Equal(s, s.edge.Pod(0).Addr(httpPort), static.EntryPoints["web"].Address)
			var dynamic struct {
				HTTP struct {
					Routers map[string]struct{ Service string }
				}
			}
			require.NoError(s, yaml.Unmarshal([]byte(results["dynamic"]), &dynamic))
			assert.Contains(s, dynamic.HTTP.Routers["juju-lab-shop-router-tls"].Service, "juju-lab-shop-service")
			assert.Contains(s, results["dynamic"], "basicAuth")
			assert.NotContains(s, results["dynamic"], md5Hash)
		})

		s.step("it still answers while the container is dead", func() {
			s.edge.Pod(0).KillPebble()
			r := s.explainOnly("held")
			assert.Contains(s, fmt.Sprint(r.NotInEffect), "waiting for Pebble")
			assert.Equal(s, "unknown", r.Relations[0].Routes[0].Backends[0].Health)
		})
	})
}

func TestExplainShowsTheLoadBalancer(t *testing.T) {
	s := deployOnKubernetes(newStory(t))
	s.ingress("shop", 1)

	s.step("why it has no address", func() {
		s.kube.Warn(serviceName, "AllocationFailed", "the pool is empty")
		got := s.explain(harness.Params{}).Balancer
		assert.Equal(s, "it has no address yet", got.Trouble)
		assert.Equal(s, []string{"AllocationFailed: the pool is empty"}, got.Warnings)
	})

	s.step("its address, ports and warnings, the latest first", func() {
		s.assign(firstIP)
		s.kube.Warn(serviceName, "TopologyAwareHintsDisabled", "too few endpoints")
		got := s.explain(harness.Params{}).Balancer
		assert.Equal(s, firstIP, got.Address)
		assert.Equal(s, webPorts, got.Ports)
		assert.Equal(s, []string{"TopologyAwareHintsDisabled: too few endpoints", "AllocationFailed: the pool is empty"}, got.Warnings)
		assert.Regexp(s, `edge-lb +192.0.2.10 +8080/TCP,8443/TCP +Cluster(?s:.*)too few endpoints`, s.act("explain", nil)["report"])
	})

	s.step("that allow brings the traffic policy Local, unless another is set", func() {
		notes := func() []string { return s.explainOnly("shop").Relations[0].Routes[0].NotInEffect }
		s.setRoutes("%s: {allow: [192.0.2.0/24]}", s.key("shop"))
		assert.EqualValues(s, "Local", s.service().Spec.ExternalTrafficPolicy)
		assert.Empty(s, notes())
		s.configure(harness.Config{"loadbalancer_external_traffic_policy": "Cluster"})
		assert.Contains(s, fmt.Sprint(notes()), "loadbalancer_external_traffic_policy is Cluster")
	})
}
