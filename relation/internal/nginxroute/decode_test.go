package nginxroute

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/relation/internal/ingress"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

func bagWith(more hooks.Bag) hooks.Bag {
	bag := hooks.Bag{"service-hostname": "blog.test", "service-name": "blog", "service-namespace": "lab", "service-port": "80"}
	maps.Copy(bag, more)
	return bag
}

func TestEachKeyIsHonouredOrNamed(t *testing.T) {
	for want, more := range map[string]hooks.Bag{
		`"port":80,"site":{"hosts":["blog.test"],"path":"/"}`: {"tls-secret-name": "", "owasp-modsecurity-crs": "False", "limit-rps": "0"},
		`"hosts":["blog.test","www.test"]`:                    {"additional-hostnames": "WWW.test, blog.test"},
		`"scheme":"h2c"`:                                      {"backend-protocol": "grpc"},
		`"path":"/"}`:                                         {"path-routes": "/api,/"},
		`"path":"/a","unmet":["path-routes: `:                 {"path-routes": "/a/,/b"},
		`"strip-prefix":true`:                                 {"path-routes": "/a(/|$)(.*)", "rewrite-enabled": "True", "rewrite-target": "/$2"},
		`"unmet":["rewrite-enabled: `:                         {"path-routes": "/a", "rewrite-enabled": "True"},
		`"max-body":20971520`:                                 {"max-body-size": "20"},
		`"sticky":true`:                                       {"session-cookie-max-age": "3600"},
		`"allow":["192.0.2.0/24"]`:                            {"whitelist-source-range": "192.0.2.1/24"},
		`"rate-limit":5,"unmet":["limit-whitelist: `:          {"limit-rps": "5", "limit-whitelist": "192.0.2.0/24"},
		`"unmet":["tls-secret-name: `:                         {"tls-secret-name": "blog-tls"},
		`"closed":["owasp-modsecurity-crs: `:                  {"owasp-modsecurity-crs": "True"},
		`"closed":["limit-rps: `:                              {"limit-rps": "few"},
		`"closed":["whitelist-source-range: `:                 {"whitelist-source-range": "192.0.2.0/24,office"},
		`"closed":["auth-url: `:                               {"auth-url": "http://auth.test"},
	} {
		r, err := DecodeApp(bagWith(more))
		require.NoError(t, err, more)
		text, err := json.Marshal(r)
		require.NoError(t, err)
		assert.Contains(t, string(text), want)
	}
}

func TestAFaultNamesItsKey(t *testing.T) {
	for key, values := range map[string][]string{
		"service-hostname":     {"", "a.test`) || Host(`b.test", "*.test", "192.0.2.1"},
		"additional-hostnames": {"a.test,b_c"},
		"service-port":         {"", "0", "65536", "http"},
		"backend-protocol":     {"FCGI"},
		"path-routes":          {"api", "/a/../b", "/a.*", "/{{x}}", "(/|$)(.*)", "/" + strings.Repeat("a", maxPath)},
	} {
		for _, value := range values {
			_, err := DecodeApp(bagWith(hooks.Bag{key: value}))
			assert.ErrorContains(t, err, key+": ", value)
		}
	}
}

func TestOnlyAnotherModelsApplicationNamesItself(t *testing.T) {
	identify := func(origin string, more hooks.Bag) (*ingress.Request, error) {
		r, err := DecodeApp(bagWith(more))
		require.NoError(t, err)
		return r, Identify("lab", &state.Record[ingress.Request]{App: "news", Origin: origin}, "", r)
	}
	r, err := identify(state.Here, hooks.Bag{"service-namespace": "vault"})
	require.NoError(t, err)
	assert.Equal(t, "lab-news", r.Prefix())
	assert.Len(t, r.Site.Unmet, 1)

	r, err = identify("uuid", hooks.Bag{"service-namespace": "west"})
	require.NoError(t, err)
	assert.Equal(t, "west-blog", r.Prefix())
	for _, more := range []hooks.Bag{nil, {"service-namespace": "a.b"}, {"service-namespace": "west", "service-name": ""}} {
		_, err = identify("uuid", more)
		assert.Error(t, err, more)
	}
}

func FuzzDecodeApp(f *testing.F) {
	f.Add("path-routes", "/a(/|$)(.*)")
	f.Add("additional-hostnames", "a.test, b.test")
	f.Add("auth\xff", "\xff")
	f.Fuzz(func(t *testing.T, key, value string) {
		r, err := DecodeApp(bagWith(hooks.Bag{key: value}))
		if err != nil {
			return
		}
		assert.True(t, netname.Only(r.Site.Path+strings.Join(r.Site.Hosts, ""), "/-_.~"))
		text, err := json.Marshal(r.Site)
		require.NoError(t, err)
		var stored state.Site
		require.NoError(t, json.Unmarshal(text, &stored))
		assert.Equal(t, *r.Site, stored)
	})
}
