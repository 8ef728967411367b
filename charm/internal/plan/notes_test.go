package plan_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
)

// The whole list is compared, so that a note where none is due fails too.
func TestExplainNotesWhatIsNotInEffectAndNothingElse(t *testing.T) {
	const allow, policy = "lab-shop: {allow: 192.0.2.0/24}", "loadbalancer_external_traffic_policy"
	ask := func(bag harness.Bag) func(*fake.Story) { return func(s *fake.Story) { s.Ask("shop", bag) } }
	shop, stripped := ask(nil), ask(harness.Bag{"strip-prefix": "true"})
	webTenant := func(s *fake.Story) { tenant(s, "shop", prefixes("/a")) }
	udpTenant := func(s *fake.Story) {
		tenant(s, "shop", harness.Bag{
			"static": "entryPoints: {dns: {address: ':53/udp'}}",
			"config": "udp: {routers: {r: {entryPoints: [dns], service: s}}, services: {s: {loadBalancer: {servers: [{address: 'dns.test:53'}]}}}}",
		})
	}
	for name, c := range map[string]struct {
		release string
		config  harness.Config
		relate  func(*fake.Story)
		want    []string // These are the starts of the notes.
	}{
		"a plain route":              {relate: stripped},
		"a plain tenant":             {relate: udpTenant},
		"a plain TCP route":          {relate: func(s *fake.Story) { s.AskTCP("db", 1, "5432") }},
		"a spare port":               {config: harness.Config{"tcp_port_range": "20000-20000"}, relate: func(s *fake.Story) { s.AskTCP("db", 2, "5432") }, want: []string{"port 5432: it was taken, so this unit has 20000"}},
		"a key with no route":        {config: harness.Config{"routes": allow}, want: []string{"routes: lab-shop: no application"}},
		"allow":                      {config: harness.Config{"routes": allow}, relate: shop},
		"allow, with Cluster":        {config: harness.Config{"routes": allow, policy: "Cluster"}, relate: shop, want: []string{"allow and rate_limit"}},
		"allow on a path":            {config: harness.Config{"routes": "lab-shop: {paths: {/a: {allow: 192.0.2.0/24}}}", policy: "Cluster"}, relate: shop, want: []string{"allow and rate_limit"}},
		"a log with no format":       {config: harness.Config{"access_log": true}},
		"a rate limit":               {config: harness.Config{"routes": "lab-shop: {rate_limit: 1}", policy: "Cluster"}, relate: shop, want: []string{"allow and rate_limit"}},
		"no guard, with Cluster":     {config: harness.Config{policy: "Cluster"}, relate: shop},
		"no timeout on Traefik 2":    {release: "2.11.2", relate: webTenant, want: []string{"handover"}},
		"a certificate with TLS off": {config: harness.Config{"tls": "none"}, relate: func(s *fake.Story) { s.Configure(operatorsPair(s, "gw.test")) }, want: []string{"certificates: the option tls is none"}},
		"TLS off and no certificate": {config: harness.Config{"tls": "none"}},
		"a password over TLS":        {config: harness.Config{"basic_auth_user": fake.User}, relate: (*fake.Story).Certify},
		"and a tenant beside it": {config: harness.Config{"basic_auth_user": fake.User}, relate: func(s *fake.Story) {
			webTenant(s)
			s.Certify()
		}, want: []string{"plain HTTP on a requirer's own port"}},
		"allow, with Local":        {config: harness.Config{"routes": allow, policy: "Local"}, relate: shop},
		"allow, behind a proxy":    {config: harness.Config{"routes": allow, "trusted_proxies": "10.0.0.0/8"}, relate: shop},
		"allow, with PROXY":        {config: harness.Config{"routes": allow, "proxy_protocol": "10.0.0.0/8"}, relate: shop},
		"allow on UDP":             {config: harness.Config{"routes": allow, "proxy_protocol": "10.0.0.0/8"}, relate: udpTenant, want: []string{"UDP routers: closed"}},
		"a password on UDP":        {config: harness.Config{"basic_auth_user": fake.User}, relate: udpTenant, want: []string{"authentication: it does not cover"}},
		"no prefix at the root":    {config: harness.Config{"routes": "lab-shop: {path: /}"}, relate: stripped, want: []string{"strip-prefix: at the path /"}},
		"a path on a subdomain":    {config: harness.Config{"routing_mode": "subdomain", "external_hostname": "gw.test", "routes": "lab-shop: {path: /a}"}, relate: stripped},
		"a format with no log":     {config: harness.Config{"access_log_format": "json"}, want: []string{"access_log_format"}},
		"a timeout on Traefik 3":   {config: harness.Config{"read_timeout": "1m"}, relate: webTenant},
		"forward-auth alone":       {config: harness.Config{"enable_experimental_forward_auth": true}},
		"a timeout on Traefik 2":   {release: "2.11.2", config: harness.Config{"read_timeout": "1m"}, relate: webTenant, want: []string{"handover", "read_timeout"}},
		"and with no tenant there": {release: "2.11.2", config: harness.Config{"read_timeout": "1m"}, want: []string{"handover"}},
		"a cluster IP":             {config: harness.Config{"service_type": "ClusterIP"}},
		"a class for a cluster IP": {config: harness.Config{"service_type": "ClusterIP", "loadbalancer_class": "cloud.test/a"}, want: []string{"loadbalancer_class"}},
		"an IP for a cluster IP":   {config: harness.Config{"service_type": "ClusterIP", "loadbalancer_ip": "192.0.2.9"}, want: []string{"loadbalancer_class"}},
		"ranges for a cluster IP":  {config: harness.Config{"service_type": "ClusterIP", "loadbalancer_source_ranges": "192.0.2.0/24"}, want: []string{"loadbalancer_class"}},
		"no host behind an upstream": {relate: func(s *fake.Story) {
			s.Join(plan.UpstreamEndpoint, "outer").Send(harness.Bag{"ingress": `{"url": "http://outer.test/lab-edge"}`})
			s.Ask("blog", nil)
		}},
		"forward-auth for TCP": {config: harness.Config{"enable_experimental_forward_auth": true}, relate: func(s *fake.Story) {
			s.Join(plan.ForwardAuthEndpoint, "auth").Send(harness.Bag{"decisions_address": "http://auth.test", "app_names": `["db", "shop", "quiet"]`})
			s.Join(plan.IngressEndpoint, "quiet")
			s.Ask("shop", nil)
			s.AskTCP("db", 1, "5432")
		}, want: []string{`forward-auth: it names "db"`, "authentication: it does not cover a TCP route"}},
		"a host behind an upstream": {config: harness.Config{"routes": "lab-shop: {host: shop.test}"}, relate: func(s *fake.Story) {
			s.Join(plan.UpstreamEndpoint, "outer").Send(harness.Bag{"ingress": `{"url": "http://outer.test/lab-edge"}`})
			s.Ask("shop", nil)
			s.Ask("blog", nil)
		}, want: []string{"upstream-ingress: a route with its own host"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := storyOn(t, cmp.Or(c.release, "3.7.23"), c.config)
			if c.relate != nil {
				c.relate(s)
			}
			found := report(t, s, 0, harness.Params{})
			notes := found.NotInEffect
			for _, relation := range found.Relations {
				for _, route := range relation.Routes {
					notes = append(notes, route.NotInEffect...)
				}
			}
			for i := range min(len(notes), len(c.want)) {
				notes[i] = notes[i][:min(len(notes[i]), len(c.want[i]))]
			}
			assert.Equal(t, strings.Join(c.want, "\n"), strings.Join(notes, "\n"))
		})
	}
}
