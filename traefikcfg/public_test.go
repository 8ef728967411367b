package traefikcfg_test

import (
	"net/http"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

func TestChallengesAloneReachTheSolverPastEveryGuard(t *testing.T) {
	const challenge = traefikcfg.ChallengePath + "/a_B-9"
	onBothTraefiks(t, func(r *running) {
		r.secure()
		r.Users = []string{user}
		shop, lego := r.route("lab-shop"), r.route("lab-lego")
		shop.Host, shop.Path, shop.RedirectFrom = "shop.test", "/", []string{"www.shop.test"}
		shop.Guard = traefikcfg.Guard{BasicAuth: true, ForwardAuth: true, Allow: []string{"192.0.2.0/24"}, ClientCA: testca.New("staff").PEM}
		lego.Guard, lego.StripPrefix, lego.Solves = shop.Guard, true, traefikcfg.SolvesOurs
		lego.Suspend()
		r.Tenants = []traefikcfg.Tenant{r.tenant("own", "a: {service: s, rule: \"PathPrefix(`/.well-known`)\"}, b: {service: s, rule: \"Host(`git.test`)\"}")}
		r.serve(shop, lego)

		for host, want := range map[string]string{"gw.test": "lab-lego", "shop.test": "lab-lego", "www.shop.test": "lab-lego", "git.test": "own"} {
			assert.Equal(r, want, r.who("http://"+host+":8080"+challenge), host)
		}
		echo := r.get("http://shop.test:8080" + challenge).Echo
		assert.Equal(r, "shop.test:8080"+challenge, echo.Host+echo.Path)
		for _, path := range []string{challenge + "/x", challenge + "/../../../admin", challenge + "%2F..%2Fx", "/lab-lego" + challenge} {
			assert.NotEqual(r, "lab-lego", r.who("http://shop.test:8080"+path), path)
		}
		posted, err := testbed.Ask(r.client, http.MethodPost, "http://shop.test:8080"+challenge, "")
		require.NoError(r, err)
		assert.Empty(r, posted.Echo.Name)
	})
}

func TestTheHTTPSPortTakesPlainHTTPWhenTLSEndsInFront(t *testing.T) {
	const ended = "http://gw.test:8443"
	onBothTraefiks(t, func(r *running) {
		r.External, r.SecureOnly, r.Users = true, true, []string{user}
		shop, office, staff := r.route("lab-shop"), r.route("lab-office"), r.route("lab-staff")
		shop.Guard.Before = []traefikcfg.Middleware{{Name: "hsts", Definition: map[string]any{
			"headers": map[string]any{"stsSeconds": 9, "sslProxyHeaders": map[string]string{"X-Forwarded-Proto": "https"}},
		}}}
		office.Guard.BasicAuth = true
		staff.Host, staff.Guard.ClientCA = "staff.test", testca.New("staff").PEM
		r.Tenants = []traefikcfg.Tenant{r.tenant("own", "a: {service: s, rule: \"PathPrefix(`/own`)\"}")}
		few := []traefikcfg.Route{shop, office, staff}
		many := few
		for i := range 70 {
			many = append(many, traefikcfg.Route{Name: "lab-" + strconv.Itoa(i), Backends: shop.Backends, Port: shop.Port})
		}
		for _, routes := range [][]traefikcfg.Route{few, many} {
			r.serve(routes...)
			reply := r.get(ended+"/lab-shop", "X-Forwarded-Proto: ftp")
			assert.Equal(r, "https 8443", reply.Echo.Header.Get("X-Forwarded-Proto")+" "+reply.Echo.Header.Get("X-Forwarded-Port"))
			assert.Equal(r, "max-age=9", reply.Header.Get("Strict-Transport-Security"))
			assert.Equal(r, "own 401 404", r.who(ended+"/own")+" "+r.who(ended+"/lab-office")+" "+r.who("http://staff.test:8443/lab-staff"))
			assert.Equal(r, secureURL+"/lab-shop", r.get(plainURL+"/lab-shop").Header.Get("Location"))
		}
	})
}

func TestATenantWithNoRouterForHTTPSIsNotRedirected(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		r.secure()
		r.Users, r.SecureOnly = []string{user}, true
		forge := r.tenant("forge", "a: {service: s, entryPoints: [web], rule: \"Host(`gw.test`)\"}")
		forge.Vetted.Raw = true
		r.Tenants = []traefikcfg.Tenant{forge, r.tenant("own", "a: {service: s, rule: \"PathPrefix(`/own`)\"}")}
		shop := r.route("lab-shop")
		r.serve(shop)
		for url, want := range map[string]string{
			plainURL + "/repo": "forge", plainURL + "/lab-shop": "301", plainURL + "/own": "301", "http://other.test:8080/": "301",
			secureURL + "/lab-shop": "lab-shop", secureURL + "/own": "own",
		} {
			assert.Equal(r, want, r.who(url), url)
		}

		r.Tenants[0].Guard.BasicAuth = true
		r.serve(shop)
		assert.Equal(r, "301 401", r.who(plainURL+"/repo")+" "+r.who(secureURL+"/repo"))
	})
}
