package traefikcfg_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
	"github.com/holdfast-ingress/holdfast/internal/dev/traefiktest"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

func TestASitesHostLeadsToNoOtherRoute(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		shop, admin, blog := r.route("lab-shop"), r.route("lab-admin"), r.route("lab-blog")
		shop.Host, shop.Aliases, admin.Host = "shop.test", []string{"store.test"}, "shop.test"
		r.Tenants = []traefikcfg.Tenant{r.tenant("own", `r: {service: s, entryPoints: [web], rule: "PathPrefix('/own')"}`)}
		r.serve(shop, admin, blog)
		for url, want := range map[string]string{
			"shop.test:8080/lab-shop": "lab-shop", "store.test:8080/lab-shop": "lab-shop", "shop.test:8080/lab-admin": "lab-admin",
			"shop.test:8080/lab-blog": "404", "SHOP.test.:8080/lab-blog": "404", "store.test:8080/lab-blog": "404", "shop.test:8080/own": "404",
			"shop.test:8080/api/rawdata": "404", "shop.test:8080/": "404", "gw.test:8080/lab-blog": "lab-blog",
		} {
			assert.Equal(r, want, r.who("http://"+url), url)
		}
		assert.Equal(r, "nobody", traefiktest.Owner(r.T, &r.Config, "http://shop.test:8080/lab-blog"))

		shop.Shared = true
		r.serve(shop, admin, blog)
		assert.Equal(r, "lab-blog", r.who("http://store.test:8080/lab-blog"))
		assert.Equal(r, "own", r.who("http://store.test:8080/own"))
		assert.Equal(r, "404", r.who("http://shop.test:8080/lab-blog"), "lab-admin does not share it")
	})
}

func TestAnACMEChallengeIsNotRedirected(t *testing.T) {
	const challenge = "/.well-known/acme-challenge/a_B-9"
	onBothTraefiks(t, func(r *running) {
		r.secure()
		r.Users = []string{user}
		shop, office, solver := r.route("lab-shop"), r.route("lab-office"), r.route("lab-solver")
		shop.Host, shop.Path, solver.Solves = "shop.test", "/", traefikcfg.SolvesAll
		office.Host, office.Path, office.Guard.BasicAuth = "office.test", "/", true
		r.Tenants = []traefikcfg.Tenant{r.tenant("own", `r: {service: s, entryPoints: [web], rule: "PathPrefix('/.well-known/acme-challenge/')"}`)}
		r.serve(shop, office)
		refused := map[int]string{2: "403", 3: "400"}[r.Major]
		for url, want := range map[string]string{
			plainURL + challenge: "own", "http://shop.test:8080" + challenge: "lab-shop",
			"http://office.test:8080" + challenge:     "301", // or the password would be asked for in the clear
			"http://shop.test:8080/.well-known/other": "301", "http://shop.test:8080" + challenge + "/../../../admin": refused,
			"http://shop.test:8080/.well-known/acme-challenge/..": refused, "http://shop.test:8080/.well-known/acme-challenge/a%2F..%2F..": refused,
		} {
			assert.Equal(r, want, r.who(url), url)
		}

		r.Tenants = nil
		r.serve(shop, office, solver)
		for _, host := range []string{"gw.test", "shop.test", "office.test"} {
			assert.Equal(r, "lab-solver", r.who("http://"+host+":8080"+challenge), host)
		}
	})
}

func TestABackendIsToldItsWholePrefix(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		r.UpstreamPrefix, r.TrustedProxies = "/lab-edge", []string{trustedProxy + "/32"}
		shop := r.route("lab-shop")
		shop.StripPrefix = true
		r.serve(shop, r.route("lab-blog"))
		for _, source := range []string{trustedProxy, stranger} {
			r.client = r.Client(source, nil)
			for path, want := range map[string]string{"/lab-shop/cart": "/lab-edge/lab-shop", "/lab-blog/post": "/lab-edge"} {
				assert.Equal(r, []string{want}, r.get(plainURL+path, "X-Forwarded-Prefix: /lab-edge").Echo.Header["X-Forwarded-Prefix"])
			}
		}
	})
}

func TestAHostStaysPlainUntilItsCertificateComes(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		live := r.backend(func(http.ResponseWriter, *http.Request) {})
		r.secure()
		r.Plain = []string{"late.test"}
		late := traefikcfg.Route{Name: "lab-late", Host: "late.test", Path: "/", Backends: []string{live}, Port: backendPort}
		other := late
		other.Name, other.Host = "lab-other", "other.test"
		r.serve(late, other)
		for _, c := range []struct {
			route  *traefikcfg.Route
			scheme string
			status int
		}{{&late, "http:", http.StatusOK}, {&other, "https:", http.StatusMovedPermanently}} {
			assert.Contains(r, r.URL(c.route, r.BaseURL()), c.scheme)
			reply, err := testbed.Ask(r.client, http.MethodGet, strings.Replace(plainURL, r.Host, c.route.Host, 1), "")
			require.NoError(r, err)
			assert.Equal(r, c.status, reply.Status)
		}
	})
}
