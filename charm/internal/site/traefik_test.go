package site_test

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/site"
	"github.com/holdfast-ingress/holdfast/internal/admission"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// These tests give a real Traefik what an option comes to, and send it requests.

const (
	plain  = "http://gw.test:8080"
	secure = "https://gw.test:8443"
)

// proxy has the routes lab-shop and lab-next, and the tenant lab-own at /own.
type proxy struct {
	*testing.T
	traefik *testbed.Traefik
	asked   traefikcfg.Config // before the option is applied
	ips     []string          // of lab-shop's units
	applied site.Applied
	trust   *tls.Config
	client  *http.Client
}

func onBothTraefiks(t *testing.T, test func(*proxy)) {
	t.Helper()
	t.Parallel()
	for _, major := range []int{2, 3} {
		t.Run(fmt.Sprint("traefik", major), func(t *testing.T) {
			t.Parallel()
			p := &proxy{T: t, trust: &tls.Config{RootCAs: x509.NewCertPool()}}
			p.traefik, p.asked = testbed.NewTraefik(t, major)
			p.asked.Placeholder.Chain, p.asked.Placeholder.Key = testca.New("nobody").Pair("placeholder.test")
			for _, name := range []string{"shop", "next"} {
				backend := testbed.StartHTTP(t, name, 0)
				p.asked.Routes = append(p.asked.Routes, traefikcfg.Route{Name: "lab-" + name, Backends: []string{backend.Host}, Port: backend.Port})
			}
			p.setTenant("PathPrefix(`/own`)")
			p.client = p.traefik.Client("", p.trust)
			test(p)
		})
	}
}

func (p *proxy) setTenant(rule string) {
	own, err := admission.Parse(state.TenantConfig{Dynamic: fmt.Sprintf(`{"http": {"routers": {"r": {"rule": %q, "entryPoints": ["web"], "service": "s"}},
		"services": {"s": {"loadBalancer": {"servers": [{"url": %q}]}}}}}`, rule, p.outside("own"))})
	require.NoError(p, err)
	own.Name = "own"
	p.asked.Tenants = []traefikcfg.Tenant{own.Tenant}
}

// outside starts a backend, and returns its URL.
func (p *proxy) outside(name string) string {
	backend := testbed.StartHTTP(p, name, 0)
	return fmt.Sprintf("http://%s:%d", backend.Host, backend.Port)
}

func (p *proxy) secure() {
	ca := testca.New("root")
	p.trust.RootCAs.AppendCertsFromPEM([]byte(ca.PEM))
	chain, key := ca.Pair("gw.test", "shop.test", "store.test", "www.shop.test", "next.test")
	p.asked.Certificates = []traefikcfg.Certificate{{Chain: chain, Key: key}}
}

// set does with an option what the charm does.
func (p *proxy) set(format string, args ...any) {
	p.Helper()
	routes, err := site.Parse(fmt.Sprintf(format, args...))
	require.NoError(p, err)
	option, c := site.Option{Routes: stored(p, routes), BasicAuth: len(p.asked.Users) > 0}, p.asked
	c.Routes, c.Tenants = slices.Clone(c.Routes), slices.Clone(c.Tenants)
	senders := make([]site.Sender, len(c.Routes))
	for i := range c.Routes {
		r := &c.Routes[i]
		r.Host, r.Path = option.Place(r.Name)
		senders[i].Key, r.Guard.BasicAuth = r.Name, option.BasicAuth
	}
	senders[0].IPs = p.ips
	p.applied = option.Apply(&c, senders, []site.Sender{{Key: "lab-own"}}, charmless(option))
	p.traefik.Load(&c)
	p.client.CloseIdleConnections()
}

func (p *proxy) get(url string, headers ...string) testbed.Reply {
	p.Helper()
	reply, err := testbed.Ask(p.client, http.MethodGet, url, "", headers...)
	require.NoError(p, err)
	return reply
}

// who returns the name of the backend that answers, or else the status, or "refused".
func (p *proxy) who(url string, headers ...string) string {
	reply, err := testbed.Ask(p.client, http.MethodGet, url, "", headers...)
	if err != nil {
		return "refused"
	}
	return cmp.Or(reply.Echo.Name, strconv.Itoa(reply.Status))
}

func (p *proxy) tally(url string, headers ...string) map[string]int {
	count := map[string]int{}
	for range 20 {
		count[p.who(url, headers...)]++
	}
	return count
}

func (p *proxy) notes() string { return strings.Join(p.applied.Route(0).NotInEffect, "\n") }

func TestHostsAndRedirects(t *testing.T) {
	onBothTraefiks(t, func(p *proxy) {
		const option = `lab-shop: {host: [shop.test, store.test, gw.test], path: /, redirect_from: www.shop.test}`
		p.set(option)
		assert.Equal(p, "shop", p.who("http://store.test:8080/cart"))
		assert.Equal(p, "http://shop.test:8080/a", p.get("http://www.shop.test:8080/a").Header.Get("Location"))
		assert.Equal(p, "404", p.who(plain+"/cart"))
		assert.Contains(p, p.notes(), "gw.test is the proxy's own host")

		p.secure()
		p.set(option)
		assert.Equal(p, "shop", p.who("https://shop.test:8443/"))
		assert.Equal(p, "shop", p.who("https://store.test:8443/"))
		for _, rest := range []string{"/", "/cart?item=1&b=%2F$1", "/a%20b/@c.test"} {
			moved := p.get("https://WWW.shop.test:8443" + rest)
			assert.Equal(p, http.StatusMovedPermanently, moved.Status)
			assert.Equal(p, "https://shop.test:8443"+rest, moved.Header.Get("Location"))
		}
	})
}

func TestHeadersHSTSAndCompression(t *testing.T) {
	onBothTraefiks(t, func(p *proxy) {
		p.secure()
		p.set(`
"*": {hsts: true, compress: true, headers: {x-frame-options: DENY, X-Text: '{{ env "HOME" }} "a": é', X-Number: 010, Content-Type: ""}}
lab-next: {hsts: false, compress: no, headers: {X-Own: yes}}
lab-own: {allow: 192.0.2.0/24}`)
		big := []string{"Accept-Encoding: gzip", "X-Padding: " + strings.Repeat("a", 4000)}
		header := p.get(secure+"/lab-shop", big...).Header
		for name, want := range map[string]string{
			"Strict-Transport-Security": "max-age=31536000", "Content-Encoding": "gzip",
			"X-Frame-Options": "DENY", "X-Text": `{{ env "HOME" }} "a": é`, "X-Number": "010",
		} {
			assert.Equal(p, want, header.Get(name), name)
		}
		assert.NotEqual(p, "application/json", header.Get("Content-Type"))

		header = p.get(secure+"/lab-next", big...).Header
		assert.Equal(p, "yes", header.Get("X-Own"))
		for _, name := range []string{"Strict-Transport-Security", "Content-Encoding", "X-Frame-Options"} {
			assert.NotContains(p, header, name)
		}

		refusal := p.get(secure + "/own")
		assert.Equal(p, http.StatusForbidden, refusal.Status)
		assert.Equal(p, "DENY", refusal.Header.Get("X-Frame-Options"))
	})
}

func TestARouteMayOptInToThePassword(t *testing.T) {
	onBothTraefiks(t, func(p *proxy) {
		p.asked.Users = []string{"op:{SHA}5en6G6MezRroT3XKqkdPOmY/BfQ="}
		p.set(`{"*": {auth: false, allow: 192.0.2.0/24}, lab-shop: {auth: true, allow: any}, lab-next: {allow: 127.0.0.0/8}}`)
		assert.Equal(p, "401", p.who(plain+"/lab-shop"))
		assert.Equal(p, "shop", p.who(plain+"/lab-shop", "Authorization: Basic b3A6c2VjcmV0"))
		assert.Equal(p, "next", p.who(plain+"/lab-next"))
		assert.Equal(p, "403", p.who(plain+"/own"))
	})
}

func TestAddSlash(t *testing.T) {
	onBothTraefiks(t, func(p *proxy) {
		p.asked.Routes[0].StripPrefix = true
		p.set(`"*": {add_slash: true}`)
		assert.Equal(p, "/lab-shop/?a=1", p.get(plain+"/lab-shop?a=1").Header.Get("Location"))
		assert.Equal(p, "shop", p.who(plain+"/lab-shop/"))
		assert.Equal(p, "shop", p.who(plain+"/lab-shop/lab-shop"))
		p.asked.UpstreamPrefix = "/lab-edge"
		p.set(`{"*": {add_slash: true}, lab-next: {host: next.test, path: /a.b}}`)
		assert.Equal(p, "/lab-edge/lab-shop/", p.get(plain+"/lab-shop").Header.Get("Location"))
		assert.Equal(p, "/a.b/", p.get("http://next.test:8080/a.b").Header.Get("Location"))
	})
}

func TestASplitIsGuardedAsTheRouteThatWasAskedFor(t *testing.T) {
	onBothTraefiks(t, func(p *proxy) {
		p.set(`{lab-shop: {split: {lab-next: 10}}, lab-next: {allow: 192.0.2.0/24}}`)
		assert.Equal(p, map[string]int{"shop": 18, "next": 2}, p.tally(plain+"/lab-shop"))
		p.set(`lab-shop: {split: {lab-next: 100%%}, allow: 192.0.2.0/24}`)
		assert.Equal(p, map[string]int{"403": 20}, p.tally(plain+"/lab-shop"))
		p.set(`{lab-shop: {split: {lab-next: 50, lab-old: 50}}, lab-old: {backends: %s, health_check: /}}`, p.outside("old"))
		assert.Equal(p, map[string]int{"old": 10, "next": 10}, p.tally(plain+"/lab-shop"))

		p.set(`lab-shop: {split: {lab-next: 50}, sticky: true}`)
		var cookies []string
		first := p.get(plain + "/lab-shop")
		for _, set := range first.Header.Values("Set-Cookie") {
			cookies = append(cookies, strings.Split(set, ";")[0])
		}
		assert.Equal(p, map[string]int{first.Echo.Name: 20}, p.tally(plain+"/lab-shop", "Cookie: "+strings.Join(cookies, "; ")))
	})
}

func TestASplitFallsBackWhenItsTargetGoes(t *testing.T) {
	onBothTraefiks(t, func(p *proxy) {
		own := map[string]int{"shop": 20}
		p.set(`lab-shop: {split: {lab-gone: 100}}`)
		assert.Equal(p, own, p.tally(plain+"/lab-shop"))
		assert.Contains(p, p.notes(), "lab-gone is not an HTTP route that is served")
		p.set(`{lab-shop: {split: {lab-next: 100}}, lab-next: {maintenance: true}}`)
		assert.Equal(p, own, p.tally(plain+"/lab-shop"))
		p.asked.Routes[1].Backends = []string{testbed.Address(p)} // which refuses
		p.set(`lab-shop: {split: {lab-next: 50}}`)
		assert.Equal(p, own, p.tally(plain+"/lab-shop"))
		p.asked.Routes[1].Backends = nil
		p.set(`lab-shop: {split: {lab-next: 100}}`)
		assert.Equal(p, own, p.tally(plain+"/lab-shop"))
		assert.Contains(p, p.notes(), "lab-next has no backend in service")
	})
}

func TestTimeoutAndMaintenance(t *testing.T) {
	onBothTraefiks(t, func(p *proxy) {
		slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/stream") {
				w.(http.Flusher).Flush()
				time.Sleep(time.Second)
				fmt.Fprint(w, `{"name": "stream"}`)
				return
			}
			<-r.Context().Done()
		}))
		defer slow.Close()
		p.set(`{lab-slow: {backends: %[1]s, timeout: 500ms}, lab-shop: {split: {lab-old: 100}, timeout: 0.1}, lab-old: {backends: %[1]s}}`, slow.URL)
		assert.Equal(p, "504", p.who(plain+"/lab-slow"))
		assert.Equal(p, "504", p.who(plain+"/lab-shop"))
		assert.Equal(p, "stream", p.who(plain+"/lab-slow/stream"), "it is for the first byte alone")

		p.set(`{"*": {maintenance: true}, lab-shop: {split: {lab-next: 50}, health_check: /}, lab-next: {maintenance: false}}`)
		assert.Equal(p, map[string]int{"503": 20}, p.tally(plain+"/lab-shop"))
		assert.Equal(p, "next", p.who(plain+"/lab-next"))
	})
}

func TestASiteThatNoCharmRuns(t *testing.T) {
	onBothTraefiks(t, func(p *proxy) {
		p.set(`
lab-old: {backends: [%[1]s, %[2]s/], host: old.test, path: /}
lab-thief: {backends: %[1]s, path: /lab-next}
lab-shop: {backends: %[2]s}`, p.outside("one"), p.outside("two"))
		assert.Equal(p, map[string]int{"one": 10, "two": 10}, p.tally("http://old.test:8080/"))
		assert.Equal(p, "next", p.who(plain+"/lab-next"))
		assert.Equal(p, "two", p.who(plain+"/lab-shop"))
		assert.Contains(p, p.notes(), "the application's own units are not")
		assert.Equal(p, []string{"lab-thief"}, p.applied.Unused())
		assert.Contains(p, p.applied.Sites()[1].NotInEffect[0], "lab-next has its address")

		p.asked.Users = []string{"op:{SHA}"}
		p.set(`lab-old: {backends: %s}`, p.outside("one"))
		assert.Equal(p, "401", p.who(plain+"/lab-old"))
	})
}

func TestUseIP(t *testing.T) {
	onBothTraefiks(t, func(p *proxy) {
		shop := &p.asked.Routes[0]
		p.ips, shop.Backends = shop.Backends, []string{testbed.Address(p)}
		p.set(``)
		assert.Equal(p, "502", p.who(plain+"/lab-shop"))
		p.set(`"*": {use_ip: true}`)
		assert.Equal(p, "shop", p.who(plain+"/lab-shop"))
		assert.Equal(p, "next", p.who(plain+"/lab-next"))
	})
}

func TestTLSTwins(t *testing.T) {
	onBothTraefiks(t, func(p *proxy) {
		p.secure()
		p.set(``)
		assert.Equal(p, "own", p.who(secure+"/own"))
		p.set(`lab-own: {tls_twins: false}`)
		assert.Equal(p, "404", p.who(secure+"/own"))
	})
}

func TestNoNameInTheHandshakeIsAWayAroundClientCA(t *testing.T) {
	onBothTraefiks(t, func(p *proxy) {
		clients, others := testca.New("clients"), testca.New("others")
		set := func() {
			p.set(`{lab-shop: {host: [shop.test, store.test], path: /, client_ca: %q}, lab-next: {host: next.test, client_ca: %q}}`, clients.PEM, others.PEM)
		}
		p.asked.TrustedProxies = []string{"127.0.0.0/8"}
		set()
		assert.Equal(p, "403", p.who("http://shop.test:8080/"))
		assert.Contains(p, p.notes(), "closed to all: client_ca needs TLS")

		p.secure()
		p.setTenant("Host(`shop.test`) && PathPrefix(`/own`)") // whose twin has the default options
		set()
		assert.Equal(p, "403", p.who("http://shop.test:8080/", "X-Forwarded-Proto: https"))
		assert.Equal(p, "403", p.who("http://shop.test:8080/.well-known/acme-challenge/a"))
		show := func(ca *testca.Authority, serverName string) {
			config := &tls.Config{ServerName: serverName, InsecureSkipVerify: true} //nolint:gosec // the client is not what is tested
			if ca != nil {
				cert, key := ca.Pair("client.test")
				pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
				require.NoError(p, err)
				config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
			}
			p.client = p.traefik.Client("", config)
		}
		for _, host := range []string{"shop.test", "store.test"} {
			show(clients, host)
			assert.Equal(p, "shop", p.who("https://"+host+":8443/"))
		}
		for _, ca := range []*testca.Authority{nil, others} {
			for _, serverName := range []string{"shop.test", "SHOP.test", "store.test", "gw.test", "next.test", "unknown.test", "192.0.2.1"} {
				show(ca, serverName)
				for _, host := range []string{"shop.test", "Shop.Test", "shop.test.", "SHOP.TEST.:8443", "store.test"} {
					assert.Contains(p, []string{"refused", "421"}, p.who(secure+"/", "Host: "+host), "%s as %s", host, serverName)
				}
			}
		}
	})
}
