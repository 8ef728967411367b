package traefikcfg_test

import (
	"crypto/tls"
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

func TestThePasswordIsRemovedOnlyWhereWeAskForIt(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		guarded := r.route("lab-guarded")
		guarded.Guard.BasicAuth, r.Users = true, []string{user}
		r.serve(guarded, r.route("lab-open"))
		reply := r.get(plainURL+"/lab-guarded", password)
		assert.Equal(r, "lab-guarded", reply.Echo.Name)
		assert.NotContains(r, reply.Echo.Header, "Authorization")
		assert.Contains(r, r.get(plainURL+"/lab-open", password).Echo.Header, "Authorization")
	})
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
