package traefikcfg_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

func TestBetweenApplicationsTheMoreSpecificPathWins(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		r.Tenants = []traefikcfg.Tenant{
			r.tenant("idp", `r: {rule: "PathPrefix('/oauth2')", service: s, priority: 1}, keys: {rule: "Path('/keys')", service: s, priority: 1}`),
			r.tenantOn("greedy", `r: {rule: "PathPrefix('/') || PathPrefix('/oauth2/consent')", service: s, priority: 999},
				same: {rule: "Host('gw.test') && PathPrefix('/oauth2')", service: s, entryPoints: [web], priority: 999}`, "{}", ""),
			r.tenant("forge", `r: {rule: "Host('forge.test')", service: s, priority: 2}`),
			r.tenant("ordered", `wide: {rule: "PathPrefix('/app')", service: noop@internal, priority: 3}, narrow: {rule: "PathPrefix('/app/x')", service: s, priority: 2}`),
		}
		r.serve()
		for url, want := range map[string]string{
			plainURL + "/oauth2/token":         "idp",
			plainURL + "/oauth2/consent":       "greedy",
			plainURL + "/keys":                 "idp",
			plainURL + "/keys/more":            "greedy",
			plainURL + "/else":                 "greedy",
			plainURL + "/app/x":                "418", // A tenant's priorities still order its own routers.
			tenantURL + "oauth2/token":         "greedy",
			"http://forge.test:8080/":          "forge",
			"http://forge.test:8080/oauth2/me": "idp",
		} {
			assert.Equal(r, want, r.who(url), url)
		}
		assert.Contains(r, r.Tenancies()[1].Notes, "router r leaves /oauth2 to idp, whatever its priority")
	})
}

func TestAReservedAddressLeadsToNobody(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		r.Tenants = []traefikcfg.Tenant{r.tenant("wide", `r: {rule: "PathPrefix('/')", service: s, priority: 999}`)}
		r.Reserved = []traefikcfg.Route{{Name: "lab-shop", Host: "shop.test", Path: "/store"}, {Name: "lab-shop"}, {Name: "lab-blog"}}
		r.serve(r.route("lab-blog"))
		for url, want := range map[string]string{
			"http://shop.test:8080/store/cart": "503", "http://shop.test:8080/else": "404",
			plainURL + "/lab-shop": "503", plainURL + "/lab-blog": "lab-blog", plainURL + "/else": "wide",
		} {
			assert.Equal(r, want, r.who(url), url)
		}
	})
}
