package plan_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/harness"
)

// Each remedy is followed, to show that the option does mend it.
func TestARemedyNamesTheOptionThatMendsIt(t *testing.T) {
	const blogApart = shopSite + "\nlab-blog: {host: shop.test, path: /blog}"
	longName := strings.Repeat("a", 60)
	for name, c := range map[string]struct {
		config, mend harness.Config
		relate       func(*fake.Story)
		want         string
	}{
		"two keys with one host": {
			config: harness.Config{"routes": shopSite + "\nlab-blog: {host: shop.test, path: /}"},
			relate: func(s *fake.Story) { s.Ask("shop", nil); s.Ask("blog", nil) },
			want:   "give blog another host or path in the option routes",
			mend:   harness.Config{"routes": blogApart},
		},
		"an address that is kept": {
			config: harness.Config{"routes": "lab-shop: {path: /lab-blog}"},
			relate: func(s *fake.Story) { s.Ask("blog", nil) },
			want:   "give blog another host or path in the option routes",
			mend:   harness.Config{"routes": "lab-shop: {path: /lab-blog}\nlab-blog: {path: /blog}"},
		},
		"a tenant below a route": {
			relate: func(s *fake.Story) { s.Ask("shop", nil); tenant(s, "api", prefixes("/lab-shop/api")) },
			want:   "have api ask for another address; or in the option routes, give ingress:1 shop another host or path, or shared: true to let others below it",
			mend:   harness.Config{"routes": "lab-shop: {shared: true}"},
		},
		"a port of the proxy": {
			relate: func(s *fake.Story) { s.AskTCP("db", 1, "8082") },
			want:   "set or widen tcp_port_range, or have db/0 use another port",
			mend:   harness.Config{"tcp_port_range": "20000-20001"},
		},
		"a static section": {
			relate: func(s *fake.Story) {
				tenant(s, "api", harness.Bag{"config": prefixes("/api")["config"], "static": "experimental: {abortOnPluginFailure: true}"})
			},
			want: "if you trust api with that section, add it to route_static_sections",
			mend: harness.Config{"route_static_sections": "experimental"},
		},
		"a host that a tenant passes through": {
			relate: func(s *fake.Story) {
				tenant(s, "vault", harness.Bag{"config": "tcp: {routers: {r: {entryPoints: [websecure], rule: 'HostSNI(`shop.test`)', tls: {passthrough: true}, service: s}}," +
					" services: {s: {loadBalancer: {servers: [{address: 'vault.test:8200'}]}}}}"})
				s.Ask("shop", nil)
				s.Configure(harness.Config{"routes": shopSite})
			},
			want: "give shop another host in the option routes",
			mend: harness.Config{"routes": "lab-shop: {host: store.test}"},
		},
		"a name that is no subdomain": {
			config: harness.Config{"routing_mode": "subdomain", "external_hostname": "gw.test"},
			relate: func(s *fake.Story) { s.Ask(longName, nil) },
			want:   "give " + longName + " a host in the option routes",
			mend:   harness.Config{"routes": "lab-" + longName + ": {host: long.test}"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := fake.NewStory(t, 1, c.config)
			c.relate(s)
			require.Equal(t, []string{c.want}, remedies(t, s))
			s.Configure(c.mend)
			assert.Empty(t, remedies(t, s))
		})
	}
}

func TestNoRemedyRemovesARouteThatIsHeld(t *testing.T) {
	s := fake.NewStory(t, 1, nil)
	s.Ask("shop", nil).Send(harness.Bag{"port": "0"})
	s.Settle()
	assert.Equal(t, []string{"have shop send a valid port, by mending its configuration or its charm"}, remedies(t, s))
}

func remedies(t *testing.T, s *fake.Story) (all []string) {
	for _, relation := range report(t, s, 0, harness.Params{}).Relations {
		for _, problem := range relation.Problems {
			all = append(all, problem.Remedy)
		}
	}
	return all
}

func TestAHostWhoseRootIsNotServedGetsAHint(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"routes": "lab-shop: {host: [shop.test, store.test, lab-shop.test]}"})
	s.Ask("shop", nil)
	reason := func(url string) string { return report(t, s, 0, harness.Params{"url": url}).URL.Reason }
	for _, url := range []string{"http://shop.test/", "Store.test", "shop.test/cart", "lab-shop.test"} {
		assert.Contains(t, reason(url), "; to serve all of that host, give lab-shop path: / in the option routes", url)
	}
	assert.NotContains(t, reason("other.test"), "path: /")
	assert.NotContains(t, reason("shop.test:81"), "path: /")
	s.Configure(harness.Config{"routes": shopSite})
	assert.Contains(t, reason("shop.test"), "taken by lab-shop")
}
