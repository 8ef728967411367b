package plan_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
)

func TestClientCAIsClosedOnlyOnATraefikThatCanBeMadeNotToAsk(t *testing.T) {
	ca, _ := fake.NewCA().Pair(fake.Epoch, "ca.test")
	for release, closed := range map[string]bool{"2.11.40": true, "2.11.41": false, "3.6.10": true, "3.6.11": false} {
		t.Run(release, func(t *testing.T) {
			s := storyOn(t, release, harness.Config{"routes": "lab-shop: {host: shop.test, client_ca: " + strconv.Quote(ca) + "}"})
			s.Ask("shop", nil)
			assert.Equal(t, closed, strings.Contains(s.Status(), "lets clients past client_ca"), s.Status())
		})
	}
}

func TestTheStatusNamesOnlyTheTenantsThatAProvidersAbsenceCloses(t *testing.T) {
	s := fake.NewStory(t, 1, gateway)
	auth := s.Join(plan.ForwardAuthEndpoint, "auth")
	auth.Send(harness.Bag{"decisions_address": "http://auth.test", "app_names": `["docs", "forge"]`})
	tenant(s, "docs", prefixes("/docs"))
	tenant(s, "forge", harness.Bag{
		"static": "entryPoints: {ssh: {address: ':2222'}}",
		"config": "tcp: {routers: {r: {entryPoints: [ssh], rule: 'HostSNI(`*`)', service: s}}, services: {s: {loadBalancer: {servers: [{address: 'forge.test:22'}]}}}}",
	})
	s.RunsOf(auth.Remove)
	assert.Contains(t, s.Status(), "blocked: closed docs: the forward-auth provider")
}

// Its routers may take paths below its application's route, and there is no telling which.
func TestATenantIsClosedWhileItsApplicationHasAGuardedPath(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"external_hostname": "gw.test", "routes": "lab-shop: {paths: {/admin: {allow: 192.0.2.0/24}}}"})
	shop := s.Ask("shop", nil)
	own := fake.Neighbour{Relation: s.Relate("edge:traefik-route", "shop:traefik-route"), App: shop.App}
	s.RunsOf(func() { own.Send(prefixes("/lab-shop/admin/users")) })

	route := takes(t, s, "http://gw.test/lab-shop/admin/users")
	assert.True(t, route.Mark == "tenant" && route.Closed, "%+v", route)
}

func TestNoTenantHasTheCertificateOfAHostThatRoutesKeeps(t *testing.T) {
	cert, key := fake.NewCA().Pair(fake.Epoch, "www.test")
	config := "tls: {certificates: [{certFile: " + strconv.Quote(cert) + ", keyFile: " + strconv.Quote(key) + "}]}"
	for _, routes := range []string{"lab-away: {host: www.test}", "lab-shop: {host: shop.test, redirect_from: www.test}"} {
		t.Run(routes, func(t *testing.T) {
			s := fake.NewStory(t, 1, harness.Config{"routes": routes})
			s.Ask("shop", nil)
			tenant(s, "docs", harness.Bag{"config": prefixes("/docs")["config"] + config})
			assert.Regexp(t, "blocked: traefik-route:2 docs: .*www.test", s.Status())
		})
	}
}
