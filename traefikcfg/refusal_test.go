package traefikcfg_test

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/internal/dev/traefiktest"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

func TestAPathAndAQueryArriveAsTheyWereSent(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		store, stripped := r.route("lab-store"), r.route("lab-stripped")
		stripped.StripPrefix, store.Guard.Allow = true, []string{"127.0.0.0/8"}
		r.Tenants = []traefikcfg.Tenant{r.tenantOn("own", `r: {service: s, entryPoints: [web, own], rule: "PathPrefix('/')"}`, "{}", "")}
		r.serve(store, stripped)
		for _, rest := range []string{"/", "/a//b", "//a/", "/a%2Fb", "/fetch/https://x.test/y", "/a;v=1/.b/c../...", "/a%20b?c=d&&e"} {
			assert.Equal(r, "/lab-store"+rest, r.get(plainURL+"/lab-store"+rest).Echo.Path)
			assert.Equal(r, "/bucket"+rest, r.get(plainURL+"/bucket"+rest).Echo.Path)
			assert.Equal(r, "/bucket"+rest, r.get(tenantURL+"bucket"+rest).Echo.Path)
			seen := r.get(plainURL + "/lab-stripped" + rest).Echo
			assert.Equal(r, []any{rest, []string{"/lab-stripped"}, ""}, []any{seen.Path, seen.Header["X-Forwarded-Prefix"], seen.Header.Get("X-Replaced-Path")})
		}
		assert.Equal(r, "/?a", r.get(plainURL+"/lab-stripped?a").Echo.Path)
		assert.Equal(r, "/lab-store?q=a%3Badmin=1", r.get(plainURL+"/lab-store?q=a;admin=1").Echo.Path)
	})
}

func TestNoSpellingOfAPathPassesAGuard(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		r.secure("site.test")
		r.Plain = []string{r.Host, "site.test"}
		office := traefikcfg.Guard{Allow: []string{"192.0.2.0/24"}}
		routes := []traefikcfg.Route{r.route("lab-shop"), r.route("lab-till"), r.route("lab-site"), r.route("lab-desk")}
		routes[1].Path, routes[1].Guard = "/lab-shop/admin", office
		routes[2].Host, routes[2].Path = "site.test", "/"
		routes[3].Host, routes[3].Path, routes[3].Guard = "site.test", "/ui/admin", office
		for i := range 70 { // so that on Traefik 3 they have parents
			routes = append(routes, traefikcfg.Route{Name: fmt.Sprint("lab-other", i)})
		}
		pattern := map[int]string{2: "PathPrefix('/pattern/{p:admin}')", 3: "PathRegexp('^/pattern/admin')"}[r.Major]
		r.Tenants = []traefikcfg.Tenant{r.tenantOn("own", `
  all: {service: s, priority: 2, entryPoints: [web, own], rule: "PathPrefix('/') && !PathPrefix('/except/admin')"},
  prefix: {service: s, middlewares: [m], entryPoints: [web, own], rule: "PathPrefix('/ui/admin') || Path('/exact/admin') || Path('/@admin')"},
  pattern: {service: s, middlewares: [m], entryPoints: [web], rule: "`+pattern+`"}`, `{m: {ipAllowList: {sourceRange: [192.0.2.0/24]}}}`, "")}
		r.serve(routes...)

		refused := map[int]string{2: "403", 3: "400"}[r.Major]
		for _, at := range [][2]string{
			{plainURL, "lab-shop"}, {secureURL, "lab-shop"}, {"https://site.test:8443", "ui"}, {plainURL, "ui"}, {secureURL, "ui"},
			{"http://gw.test:9100", "ui"}, {plainURL, "exact"}, {plainURL, "except"}, {plainURL, "pattern"},
		} {
			origin, first := at[0], at[1]
			assert.Equal(r, 200, r.get(origin+"/"+first+"/home").Status, at)
			for _, spelling := range []string{"//%s/admin", "/%s///admin", "/%s/./admin", "/x/../%s/admin", "/%s/%%2e/admin", "/x/..%%2f%s/admin", "/x/..;/%s/admin"} {
				address := origin + fmt.Sprintf(spelling, first)
				assert.Equal(r, refused, r.who(address), address)
			}
			if first == "pattern" {
				continue
			}
			assert.Equal(r, 200, r.get(origin+"/"+first+"/a//b").Status, at)
			for _, spelling := range []string{"/%s%%2Fadmin", "/%s%%5cadmin", "/%s;a/admin", "/%s/admin;a", "/%s/%%61dmin"} {
				address := origin + fmt.Sprintf(spelling, first)
				assert.Contains(r, []string{"400", "403", "404"}, strconv.Itoa(r.get(address).Status), address)
			}
		}
		assert.Empty(r, r.get(plainURL+"/%40admin").Echo.Name)
	})
}

func TestMatchKnowsARefusedPath(t *testing.T) {
	c := traefiktest.Proxy(traefiktest.Shop(), traefikcfg.Route{Name: "lab-till", Path: "/lab-shop/admin", Guard: traefikcfg.Guard{BasicAuth: true}})
	for path, want := range map[string]bool{"/lab-shop/a//b": false, "/lab-shop//admin": true, "/lab-shop%2fadmin": true, "/lab-shop/../x": true} {
		u, err := url.Parse("http://gw.test" + path)
		require.NoError(t, err)
		assert.Equal(t, want, c.Match(u)[0].Refused, path)
	}
}

func TestATenantsRuleCannotSpoilTheRefusals(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		var hosts, paths []string
		for i := range 150 {
			hosts, paths = append(hosts, fmt.Sprintf("Host('h%d.test')", i)), append(paths, fmt.Sprintf("Path('/big/p%d')", i))
		}
		r.Tenants = []traefikcfg.Tenant{r.tenant("own", `all: {service: s, entryPoints: [web], rule: "PathPrefix('/')"},
  odd: {service: s, entryPoints: [web], rule: "PathPrefix('/ui/admin') || Path(\"/\\x60)\\ufeff[\\xff\")"},
  big: {service: s, entryPoints: [web], rule: "(`+strings.Join(hosts, " || ")+") && ("+strings.Join(paths, " || ")+`)"}`)}
		r.serve(r.route("lab-shop"))
		assert.Equal(r, "lab-shop", r.who(plainURL+"/lab-shop//x"))
		assert.Equal(r, "own", r.who(plainURL+"/ui/home"))
		assert.Empty(r, r.get(plainURL+"/ui;a/admin").Echo.Name)
		assert.Empty(r, r.get("http://h7.test:8080/big//p9").Echo.Name)
		file, _, err := r.Dynamic()
		require.NoError(r, err)
		assert.Less(r, len(file), 20_000)
	})
}
