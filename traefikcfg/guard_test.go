package traefikcfg_test

import (
	"crypto/tls"
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

const (
	user     = "op:{SHA}5en6G6MezRroT3XKqkdPOmY/BfQ=" // its password is "secret"
	password = "Authorization: Basic b3A6c2VjcmV0"

	// Connections come from these loopback addresses.
	trustedProxy = "127.0.8.1"
	stranger     = "127.0.9.1"
)

func TestAllowSeesTheClientBehindTrustedProxies(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		r.TrustedProxies = []string{"127.0.8.0/24", "198.51.100.0/25"}
		shop := r.route("lab-shop")
		shop.Guard.Allow = []string{"192.0.2.0/24", "198.51.100.0/28", trustedProxy + "/32"}
		r.serve(shop)
		for _, c := range []struct{ source, forwardedFor, want string }{
			{trustedProxy, "192.0.2.7", "lab-shop"},
			{trustedProxy, "203.0.113.7", "403"},
			{trustedProxy, "192.0.2.7, 203.0.113.7", "403"},
			{trustedProxy, "192.0.2.7, 198.51.100.99", "lab-shop"},
			{trustedProxy, "203.0.113.7, 198.51.100.7", "403"}, // by way of a proxy that is itself allowed
			{trustedProxy, "198.51.100.7, 203.0.113.7", "403"},
			{trustedProxy, "198.51.100.7, 198.51.100.200", "403"},
			{trustedProxy, "nonsense", "403"},
			{stranger, "192.0.2.7", "403"},
			// The client is itself in a trusted range.
			{trustedProxy, "", "lab-shop"},
			{"127.0.8.2", "", "403"},
			{trustedProxy, "198.51.100.7", "lab-shop"},
			{trustedProxy, "198.51.100.99", "403"},
			{trustedProxy, "198.51.100.7, 198.51.100.99", "lab-shop"},
			{trustedProxy, "198.51.100.99, 198.51.100.7", "403"},
			{trustedProxy, "198.51.100.7,127.0.8.9, 198.51.100.99", "lab-shop"},
		} {
			r.client = r.Client(c.source, nil)
			var headers []string
			if c.forwardedFor != "" {
				headers = []string{"X-Forwarded-For: " + c.forwardedFor}
			}
			assert.Equal(r, c.want, r.who(plainURL+"/lab-shop", headers...), "%+v", c)
		}
	})
}

func TestNoSpellingOfARuleGetsPastAllow(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		r.TrustedProxies = []string{trustedProxy + "/32"}
		own := r.tenant("own", `
			a: {service: s, entryPoints: [web], rule: "PathPrefix('/a')\n"},
			b: {service: s, entryPoints: [web], rule: "PathPrefix('/b') // a comment"},
			c: {service: s, entryPoints: [web], rule: "PathPrefix('/c') || // one\n PathPrefix(\"/d\") /* two */\r\n"}`)
		own.Guard.Allow = []string{trustedProxy + "/32", "192.0.2.0/24"}
		r.Tenants, r.client = []traefikcfg.Tenant{own}, r.Client(trustedProxy, nil)
		r.serve()
		for _, path := range []string{"/a", "/b", "/c", "/d"} {
			assert.Equal(r, "403", r.who(plainURL+path, "X-Forwarded-For: 203.0.113.7"), path)
			assert.Equal(r, "own", r.who(plainURL+path, "X-Forwarded-For: 192.0.2.7"), path)
		}
	})
}

func TestNoApplicationIsGivenThePassword(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		guarded, apart := r.route("lab-guarded"), r.route("lab-apart")
		guarded.Guard.BasicAuth, apart.Host, apart.Path = true, "apart.test", "/"
		r.Users = []string{user, "ada:{SHA}x", "gwen:{SHA}x"} // Their names end at each place in a group of base64.
		r.Tenants = []traefikcfg.Tenant{r.tenant("own", `r: {rule: "PathPrefix('/own')", service: s}`)}
		r.serve(guarded, apart, r.route("lab-open"))
		arrives := func(url, header string) bool {
			reply := r.get(url, header)
			require.NotEmpty(r, reply.Echo.Name, url)
			return reply.Echo.Header.Get("Authorization") != ""
		}
		basic := func(credentials string) string {
			return "Authorization: basic " + base64.StdEncoding.EncodeToString([]byte(credentials))
		}
		assert.False(r, arrives(plainURL+"/lab-guarded", password))
		for _, path := range []string{"/lab-open", "/own"} {
			for _, ours := range []string{"op:secret", "ada:\xff", "ada:", "gwen:\x00", "gwen:\xff"} {
				assert.False(r, arrives(plainURL+path, basic(ours)), ours)
			}
			for _, theirs := range []string{basic("opal:x"), basic("ad:a"), basic("gwen;:x"), "Authorization: Bearer b3A6"} {
				assert.True(r, arrives(plainURL+path, theirs), theirs)
			}
		}
		assert.True(r, arrives("http://apart.test:8080/", password), "nobody is asked for the password on that host")
	})
}

func TestNoPasswordIsAskedForInTheClearOnceTLSIsMeant(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		shop, tenant := r.route("lab-shop"), r.tenantOn("own", `r: {rule: "PathPrefix('/')", service: s, entryPoints: [own]}`, "{}", "")
		shop.Guard.BasicAuth, tenant.Guard.BasicAuth = true, true
		r.Users, r.SecureOnly, r.TrustedProxies, r.Tenants = []string{user}, true, []string{trustedProxy + "/32"}, []traefikcfg.Tenant{tenant}
		r.serve(shop)
		assert.Equal(r, "403", r.who(plainURL+"/lab-shop"))
		assert.Equal(r, "403", r.who(plainURL+"/lab-shop", password, "X-Forwarded-Proto: https"))

		r.secure()
		r.serve(shop)
		assert.Equal(r, "301", r.who(plainURL+"/lab-shop"))
		assert.Equal(r, "403", r.who(tenantURL))
		assert.Equal(r, "401", r.who(strings.Replace(tenantURL, "http", "https", 1)))

		r.client = r.Client(trustedProxy, r.trust)
		assert.Equal(r, "own", r.who(tenantURL, password, "X-Forwarded-Proto: https"), "a trusted proxy has ended TLS")
	})
}

func TestAGuardComesBeforeATenantsEntryPoint(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		asked := make(chan http.Header, 1)
		spy := r.backend(func(_ http.ResponseWriter, request *http.Request) { asked <- request.Header })
		tenant := r.tenantOn("own", `r: {rule: "PathPrefix('/')", service: s, entryPoints: [web, own]}`,
			`{spy: {forwardAuth: {address: "http://`+spy+`:9000"}}}`,
			`http: {Middlewares: [spy@file]}, proxyProtocol: {insecure: true}, FORWARDEDHEADERS: {insecure: true}`)
		tenant.Guard.BasicAuth = true
		r.Users, r.Tenants = []string{user}, []traefikcfg.Tenant{tenant}
		r.serve()
		assert.Equal(r, "401", r.who(tenantURL))
		assert.Equal(r, "own", r.who(plainURL, password))
		require.Empty(r, asked, "the entry point's middleware ran before the guard, or on another port")

		assert.Equal(r, "own", r.who(tenantURL, password, "X-Forwarded-For: 192.0.2.7"))
		seen := <-asked
		assert.Empty(r, seen.Get("Authorization"))
		assert.NotContains(r, seen.Get("X-Forwarded-For"), "192.0.2.7")
		static, err := r.Static()
		require.NoError(r, err)
		assert.NotContains(r, string(static), "proxyProtocol")
	})
}

func TestAChildRouterIsReachedThroughEachCopyOfItsParent(t *testing.T) {
	t.Parallel()
	r := start(t, 3)
	tenant := r.tenant("own", `parent: {rule: "PathPrefix('/own')"}, child: {rule: "Method('GET')", service: s, parentRefs: [parent]}`)
	tenant.Guard.Allow, r.TrustedProxies = []string{"192.0.2.0/24"}, []string{trustedProxy + "/32"}
	r.Tenants, r.client = []traefikcfg.Tenant{tenant}, r.Client(trustedProxy, r.trust)
	r.serve()
	assert.Equal(r, "own", r.who(plainURL+"/own", "X-Forwarded-For: 192.0.2.7"))
	assert.Equal(r, "403", r.who(plainURL+"/own", "X-Forwarded-For: 203.0.113.7"))
}

func TestForwardAuthIsToldTheTruth(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		asked := make(chan http.Header, 1)
		r.ForwardAuth = traefikcfg.ForwardAuth{Headers: []string{"X-Auth-User", "X-Auth-Role"}, Address: "http://" + r.backend(func(w http.ResponseWriter, request *http.Request) {
			asked <- request.Header
			w.Header().Set("X-Auth-User", "real")
		}) + ":9000"}
		shop := r.route("lab-shop")
		shop.Guard.ForwardAuth = true
		told := func(source string) (said []string) {
			r.client = r.Client(source, nil)
			reply := r.get(plainURL+"/lab-shop/admin", "X-Forwarded-Proto: https", "X-Forwarded-For: 192.0.2.7",
				"X-Forwarded-Uri: /public", "X-Forwarded-Method: OPTIONS", "X_Auth_User: forged", "x-auth_role: forged", "X-Auth-Role: forged", "X_Other: kept")
			require.Equal(r, "lab-shop", reply.Echo.Name)
			for name, values := range reply.Echo.Header {
				assert.NotContains(r, values, "forged", name)
			}
			assert.Equal(r, "real", reply.Echo.Header.Get("X-Auth-User"))
			assert.Equal(r, "kept", reply.Echo.Header.Get("X_Other"))
			header := <-asked
			for name := range strings.FieldsSeq("Proto For Uri Method") {
				said = append(said, header.Get("X-Forwarded-"+name))
			}
			return said
		}
		r.serve(shop)
		assert.Equal(r, []string{"http", trustedProxy, "/lab-shop/admin", "GET"}, told(trustedProxy))
		r.TrustedProxies = []string{trustedProxy + "/32"}
		r.serve(shop)
		assert.Equal(r, []string{"https", "192.0.2.7, " + trustedProxy, "/lab-shop/admin", "GET"}, told(trustedProxy))
		assert.Equal(r, []string{"http", stranger, "/lab-shop/admin", "GET"}, told(stranger))
	})
}

func TestNoCBCCipherSuiteIsOffered(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		r.secure()
		r.serve(r.route("lab-shop"))
		shakes := func(suite uint16) error {
			conn, err := tls.Dial("tcp", r.IP+":8443", &tls.Config{
				RootCAs: r.trust.RootCAs, ServerName: r.Host, MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{suite},
			})
			if err == nil {
				conn.Close()
			}
			return err
		}
		assert.NoError(r, shakes(tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256))
		assert.Error(r, shakes(tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA))
		assert.Error(r, shakes(tls.TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA))
	})
}
