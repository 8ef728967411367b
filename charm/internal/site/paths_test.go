package site_test

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// These tests too give a real Traefik what an option comes to.

const shopURL = "http://shop.test:8080"

// as returns the header of a user, whose password is "password".
func as(name string) string {
	return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(name+":password"))
}

func (p *proxy) addUsers(names ...string) {
	for _, name := range names {
		p.asked.Users = append(p.asked.Users, name+":{SHA}W6ph5Mm5Pz8GgiULbPgzG37mj9g=")
	}
}

// addMany adds enough routes for Traefik 3 to get them in groups.
func (p *proxy) addMany() {
	for i := range 70 {
		other := p.asked.Routes[1]
		p.asked.Routes = append(p.asked.Routes, traefikcfg.Route{Name: "lab-many" + strconv.Itoa(i), Backends: other.Backends, Port: other.Port})
	}
}

func TestAPathsGuardsHoldAsWellAsItsRoutes(t *testing.T) {
	const paths = `auth: false, allow: 127.0.0.0/8, paths: {/admin: {allow: 192.0.2.0/24}, /near: {allow: [127.0.0.0/9, 192.0.2.0/24]},
		/staff: {auth: true}, /staff/pay: {users: [ann, bob]}, /staff/pay/raise: {users: [bob, op]}}`
	onBothTraefiks(t, func(p *proxy) {
		p.addUsers("op", "ann", "bob")
		refused := map[int]string{2: "403", 3: "400"}[p.asked.Major]
		for _, many := range []bool{false, true} {
			if many {
				p.addMany()
			}
			for base, place := range map[string]string{shopURL: "host: shop.test, path: /, ", plain + "/lab-shop": ""} {
				p.set("lab-shop: {%s%s}", place, paths)
				for path, want := range map[string]string{
					"/": "shop", "/administrators": "shop", "/near/x": "shop", "/admin": "403", "/admin/": "403", "/%61dmin/users": "403", "/staff": "401",
					"//admin": refused, "/admin;x/users": refused, "/admin%2Fusers": refused, "/x/../admin": refused, "/staff//pay": refused, "/a//b": "shop",
				} {
					assert.Equal(p, want, p.who(base+path), base+path)
				}
				for user, want := range map[string]string{"op": "shop 401 401", "ann": "shop shop 401", "bob": "shop shop shop"} {
					got := p.who(base+"/staff", as(user)) + " " + p.who(base+"/staff/pay/x", as(user)) + " " + p.who(base+"/staff/pay/raise", as(user))
					assert.Equal(p, want, got, user)
				}
				assert.Equal(p, "401", p.who(base+"/staff/pay", as("op"), as("ann")))
				assert.Empty(p, p.get(base+"/", as("ann")).Echo.Header.Get("Authorization"), "a browser sends it unasked")
			}
		}
		p.set("lab-shop: {allow: 192.0.2.0/24, auth: false, paths: {/open: {allow: 127.0.0.0/8}}}")
		assert.Equal(p, "403", p.who(plain+"/lab-shop/open"))
	})
}

func TestAPathMayGoElsewhere(t *testing.T) {
	onBothTraefiks(t, func(p *proxy) {
		listener, err := net.Listen("tcp", p.asked.Routes[0].Backends[0]+":0")
		require.NoError(p, err)
		api := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { w.Header().Set("Api-Got", r.RequestURI) }))
		api.Listener.Close()
		api.Listener = listener
		api.Start()
		defer api.Close()
		p.set(`lab-shop: {paths: {/api: {port: %d, strip: true}, /old: {redirect: /new}, /gone: {redirect: "https://else.test/a$b/"},
			/docs: {backends: %s/Manual}, /down: {maintenance: true}}}
lab-next: {host: shop.test, path: /, paths: {/old: {redirect: /}}}`, listener.Addr().(*net.TCPAddr).Port, p.outside("docs"))

		const base = plain + "/lab-shop"
		assert.Equal(p, "/v1?a=b", p.get(base+"/api/v1?a=b").Header.Get("Api-Got"))
		assert.Equal(p, "/Manual/a", p.get(base+"/docs/a").Echo.Path)
		assert.Equal(p, "shop 503", p.who(base+"/apiary")+" "+p.who(base+"/down"))
		for url, want := range map[string]string{
			base + "/old/a?b=1": "/lab-shop/new/a?b=1", base + "/old?b": "/lab-shop/new?b", base + "/gone/x": "https://else.test/a$b/x",
			shopURL + "/old": "/", shopURL + "/old//else.test": "/else.test",
		} {
			assert.Equal(p, want, p.get(url).Header.Get("Location"), url)
		}

		units := p.asked.Routes[0].Backends
		p.asked.Routes[0].Backends = nil
		p.set("lab-shop: {split: {lab-next: 100}, paths: {/down: {maintenance: true}}}")
		assert.Equal(p, "next 503", p.who(base+"/up")+" "+p.who(base+"/down"))
		p.asked.Routes[0].Backends = units

		p.set("lab-shop: {paths: {/admin: {allow: 192.0.2.0/24}, /api: {strip: true}}}")
		assert.Equal(p, "403", p.who(base+"/api/admin"))
	})
}

func TestABodyPastItsLimitIsRefused(t *testing.T) {
	onBothTraefiks(t, func(p *proxy) {
		p.set("lab-shop: {max_body: 1KiB, paths: {/upload: {max_body: 4 kB}}}")
		post := func(path string, body io.Reader) int {
			response, err := p.client.Post(plain+"/lab-shop"+path, "text/plain", body)
			require.NoError(p, err)
			response.Body.Close()
			return response.StatusCode
		}
		of := func(size int) io.Reader { return strings.NewReader(strings.Repeat("x", size)) }
		assert.Equal(p, []int{200, 413, 413, 200, 413}, []int{
			post("/", of(1024)), post("/", of(1025)), post("/", io.MultiReader(of(2000))), post("/upload", of(2000)), post("/upload", of(5000)),
		})
		assert.Equal(p, "shop", p.who(plain+"/lab-shop/upload"))
	})
}

func TestPreflightsAreAnsweredAheadOfThePassword(t *testing.T) {
	onBothTraefiks(t, func(p *proxy) {
		p.addUsers("op")
		p.set(`lab-shop: {cors: "https://Front.test:443/", request_headers: {X-Site: shop, X-Debug: ""}, headers: {X-A: site},
			paths: {/own: {cors: none, request_headers: {X-Site: own}, headers: {X-A: own}}}}`)
		preflight := func(path, origin string) string {
			reply, err := testbed.Ask(p.client, http.MethodOptions, plain+"/lab-shop"+path, "", "Origin: "+origin, "Access-Control-Request-Method: PUT")
			require.NoError(p, err)
			return fmt.Sprint(reply.Status, " ", reply.Header.Get("Access-Control-Allow-Origin"))
		}
		assert.Equal(p, "200 https://front.test", preflight("/", "https://front.test"))
		assert.Equal(p, "200 ", preflight("/", "https://else.test"))
		assert.Equal(p, "401 ", preflight("/own", "https://front.test"))
		for path, want := range map[string]string{"/": "[shop] [] site", "/own": "[own] [] own"} {
			reply := p.get(plain+"/lab-shop"+path, as("op"), "X-Site: mine", "X-Debug: 1")
			assert.Equal(p, want, fmt.Sprint(reply.Echo.Header["X-Site"], reply.Echo.Header["X-Debug"], " ", reply.Header.Get("X-A")))
		}
	})
}

func TestAnotherRouteGivesTheErrorPages(t *testing.T) {
	onBothTraefiks(t, func(p *proxy) {
		p.set(`{"*": {error_page: lab-next}, lab-shop: {maintenance: true}, lab-dead: {backends: "http://%s:9"}}`, p.asked.Routes[0].Backends[0])
		for path, want := range map[string]string{"/lab-shop/cart": "503 /lab-next/503.html 300", "/lab-dead": "502 /lab-next/502.html "} {
			reply := p.get(plain + path)
			assert.Equal(p, want, fmt.Sprint(reply.Status, " ", reply.Echo.Path, " ", reply.Header.Get("Retry-After")))
		}
		assert.Equal(p, []string{"lab-shop"}, p.applied.InMaintenance())
	})
}

func TestABackendMayHaveItsOwnNameAuthorityAndPath(t *testing.T) {
	onBothTraefiks(t, func(p *proxy) {
		ca := testca.New("legacy")
		chain, key := ca.Pair("legacy.internal.test")
		pair, err := tls.X509KeyPair([]byte(chain), []byte(key))
		require.NoError(p, err)
		legacy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { w.Header().Set("Got", r.Host+r.RequestURI) }))
		legacy.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
		legacy.StartTLS()
		defer legacy.Close()
		const option = "lab-legacy: {backends: %s/App/, backend_host: Legacy.internal.test, backend_ca: %q}"

		p.set(option, legacy.URL, ca.PEM)
		assert.Equal(p, "legacy.internal.test/App/a?b", p.get(plain+"/lab-legacy/a?b").Header.Get("Got"))
		p.set(option, legacy.URL, testca.New("other").PEM)
		assert.GreaterOrEqual(p, p.get(plain+"/lab-legacy/a").Status, 500)
	})
}

func TestAWildcardTakesOneLabelAndNoOthersHost(t *testing.T) {
	onBothTraefiks(t, func(p *proxy) {
		p.asked.Host = "gw.shop.test"
		p.addMany()
		p.set(`{lab-shop: {host: [shop.test, "*.shop.test"], path: /, paths: {/admin: {allow: 192.0.2.0/24}}}, lab-next: {host: next.shop.test, path: /}}`)
		for url, want := range map[string]string{
			"a.shop.test:8080/x": "shop", "A.Shop.test.:8080/own": "shop", "a.shop.test:8080/admin": "403", "a.b.shop.test:8080/x": "404",
			"ashop.test:8080/x": "404", "next.shop.test:8080/x": "next", "gw.shop.test:8080/own": "own", "gw.shop.test:8080/x": "404",
		} {
			assert.Equal(p, want, p.who("http://"+url), url)
		}
	})
}
