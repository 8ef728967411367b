package options

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/charm/internal/site"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/internal/pki"
)

const sha1User = "op:{SHA}GpHWL3ymc5liWkNopqtdSjuqYHM="

func around() Context {
	return Context{
		Now:        time.Now(),
		PortHolder: func(port int) string { return map[int]string{5432: "ingress-per-unit:3 db/0"}[port] },
		Secret:     func(string) (map[string]string, error) { return nil, ErrNoSecret },
	}
}

func judged(change func(*Raw)) (Settings, Secrets) {
	raw := Unset()
	change(&raw)
	return Defaults().Judge(raw, around())
}

func TestUnsetIsConfigYAML(t *testing.T) {
	text, err := os.ReadFile("../../../config.yaml")
	require.NoError(t, err)
	var config struct {
		Options map[string]struct {
			Default any
		}
	}
	require.NoError(t, yaml.Unmarshal(text, &config))
	defaults := map[string]any{}
	for name, option := range config.Options {
		if defaults[name] = option.Default; option.Default == nil {
			defaults[name] = ""
		}
	}
	want, _ := json.Marshal(defaults)
	got, _ := json.Marshal(Unset())
	assert.JSONEq(t, string(want), string(got))
}

func TestEachMistakeNamesItsOptionAndWhatIsValid(t *testing.T) {
	for want, change := range map[string]func(*Raw){
		`external_hostname: expected a DNS name or IP address with no scheme, port or path, got "http://gw.test"`: func(r *Raw) { r.ExternalHostname = "http://gw.test" },
		`external_hostname: expected a DNS name or IP address with no scheme, port or path, got "gw.test:80"`:     func(r *Raw) { r.ExternalHostname = "gw.test:80" },
		`routing_mode: expected path or subdomain, got "paths"`:                                                   func(r *Raw) { r.RoutingMode = "paths" },
		`routing_mode: subdomain needs a DNS name`:                                                                func(r *Raw) { r.RoutingMode, r.ExternalHostname = "subdomain", "192.0.2.1" },
		`http_port: expected a port from 1 to 65534, got "0"`:                                                     func(r *Raw) { r.HTTPPort = 0 },
		`http_port: port 5432 is held by ingress-per-unit:3 db/0`:                                                 func(r *Raw) { r.HTTPPort = 5432 },
		`https_port: must differ`:                                    func(r *Raw) { r.HTTPSPort = 80 },
		`tcp_port_range: expected a range`:                           func(r *Raw) { r.TCPPortRange = "20099-20000" },
		`route_static_sections: api is the charm's own`:              func(r *Raw) { r.StaticSections = "core, API" },
		`basic_auth_user: user 2 is not name:hash`:                   func(r *Raw) { r.BasicAuthUser = sha1User + "\nme:hunter2" },
		`basic_auth_user: user 1 has each $ doubled`:                 func(r *Raw) { r.BasicAuthUser = "op:$$apr1$$hunter2$$x" },
		`basic_auth_user: holds no user`:                             func(r *Raw) { r.BasicAuthUser = "," },
		`loadbalancer_enabled: false needs external_hostname`:        func(r *Raw) { r.BalancerEnabled = false },
		`loadbalancer_annotations: expected key=value pairs`:         func(r *Raw) { r.Annotations = "ports=443,8443" },
		`loadbalancer_annotations: expected keys such as`:            func(r *Raw) { r.Annotations = "a b=c" },
		`loadbalancer_annotations: the quotes of "a" do not enclose`: func(r *Raw) { r.Annotations = `a="b,c` },
		`loadbalancer_annotations: "a" is given twice`:               func(r *Raw) { r.Annotations = "a=b,a=c" },
		`loadbalancer_annotations: longer than the limit of 64 KiB`:  func(r *Raw) { r.Annotations = strings.Repeat("a=b,", 20_000) },
		`loadbalancer_external_traffic_policy: expected Cluster or`:  func(r *Raw) { r.TrafficPolicy = "node" },
		`trusted_proxies: expected IP addresses or ranges`:           func(r *Raw) { r.TrustedProxies = "192.0.2.0/33" },
		`log_level: expected debug, info, warn or error`:             func(r *Raw) { r.LogLevel = "verbose" },
		`tls-key: missing`:                            func(r *Raw) { r.TLSCert = "x" },
		`tls-cert: missing`:                           func(r *Raw) { r.TLSCA = "x" },
		`tls-key: expected PEM text`:                  func(r *Raw) { r.TLSCert, r.TLSKey = "x", "hunter2" },
		`tls-key-secret: cannot read secret:abc: run`: func(r *Raw) { r.TLSCert, r.TLSKeySecret = "x", "secret:abc" },
	} {
		s, _ := judged(change)
		if assert.Len(t, s.Problems, 1, want) {
			assert.Contains(t, s.Problems[0].String(), "option "+want)
			assert.NotContains(t, s.Problems[0].String(), "hunter2")
		}
	}
}

func TestOptionsAsPeopleTypeThem(t *testing.T) {
	s, secrets := judged(func(r *Raw) {
		r.ExternalHostname, r.RoutingMode, r.TCPPortRange = " GW.Test.\r\n", "Subdomain ", " 20000 - 20099,"
		r.BasicAuthUser = " " + sha1User + ",\r\nme : $2y$05$" + strings.Repeat("a", 53) + "\n\n"
		r.TrafficPolicy, r.TrafficDistribution, r.LogLevel = "local", " preferclose", "WARNING"
		r.TrustedProxies = `["192.0.2.9/24", "2001:DB8::1",]`
	})
	require.Empty(t, s.Problems)
	assert.Equal(t, Values{
		Routing: Routing{Hostname: "gw.test", Subdomains: true, HTTPPort: 80, HTTPSPort: 443, FirstSpare: 20000, LastSpare: 20099, StaticSections: []string{}},
		Routes:  site.Routes{},
		Auth:    Auth{Basic: true, Forward: true},
		Balancer: &Balancer{
			Annotations: map[string]string{}, TrafficPolicy: "Local", Distribution: "PreferClose", TrustedProxies: []string{"192.0.2.0/24", "2001:db8::1/128"},
		},
		Logging: Logging{Level: "warn"},
	}, s.Good)
	assert.Equal(t, []string{sha1User, "me:$2y$05$" + strings.Repeat("a", 53)}, secrets.Users)
}

func TestAnnotations(t *testing.T) {
	want := map[string]string{"example.com/ports": "443,8443", "url": "http://a.test/?x=1", "empty": ""}
	for _, text := range []string{
		`example.com/ports="443,8443",url=http://a.test/?x=1,empty=`,
		"\ufeff example.com/ports = '443,8443' ,\r\n url = http://a.test/?x=1\r\nempty=,",
		"example.com/ports: 443,8443\nurl: http://a.test/?x=1\nempty: ''",
		`{"example.com/ports": "443,8443", "url": "http://a.test/?x=1", "empty": ""}`,
	} {
		got, problem := parseAnnotations(text)
		assert.Nil(t, problem, text)
		assert.Equal(t, want, got, text)
	}
}

func TestAnInvalidGroupKeepsItsValuesWhileOthersApply(t *testing.T) {
	good, _ := judged(func(r *Raw) { r.ExternalHostname, r.BasicAuthUser, r.ForwardAuth = "gw.test", sha1User, true })
	raw := Unset()
	raw.ExternalHostname, raw.RoutingMode, raw.BasicAuthUser, raw.LogLevel = "other.test", "typo", "typo", "debug"
	next, secrets := good.Judge(raw, around())
	assert.Equal(t, "gw.test", next.Good.Routing.Hostname)
	assert.Equal(t, "debug", next.Good.Logging.Level)
	assert.True(t, next.BasicAuth() && next.ForwardAuth())
	assert.Empty(t, secrets.Users)

	first, _ := judged(func(r *Raw) { r.BasicAuthUser = "typo" })
	assert.True(t, first.BasicAuth(), "authentication that is asked for fails closed")
}

func TestTLS(t *testing.T) {
	root := testca.New("root")
	issuer, key := root.Intermediate("issuer"), testca.NewKey()
	keyPEM, err := pki.EncodeKey(key)
	require.NoError(t, err)
	leaf := issuer.Issue(testca.Leaf{Key: key.Public(), Names: []string{"gw.test"}})
	pasted := func(text string) string { return "  " + strings.ReplaceAll(text, "\n", "\r\n  ") }

	s, secrets := judged(func(r *Raw) { r.TLSCert, r.TLSKey, r.TLSCA = pasted(issuer.PEM+leaf), pasted(keyPEM), root.PEM })
	require.Empty(t, s.Problems)
	assert.Equal(t, &TLS{Chain: leaf + issuer.PEM + root.PEM, CA: root.PEM}, s.Good.TLS)
	assert.Equal(t, keyPEM, secrets.Key)

	ctx := around()
	ctx.Secret = func(string) (map[string]string, error) { return map[string]string{"note": "x", "key": keyPEM}, nil }
	for _, raw := range []Raw{{TLSCert: leaf, TLSKeySecret: "secret:abc"}, {TLSCert: leaf, TLSKey: " secret:abc"}} {
		_, got, problem := parseTLS(raw, ctx, nil)
		assert.Nil(t, problem)
		assert.Equal(t, keyPEM, got)
	}
	for want, cert := range map[string]string{
		"does not match":  issuer.Issue(testca.Leaf{Key: testca.NewKey().Public()}),
		"expired on":      issuer.Issue(testca.Leaf{Key: key.Public(), Until: -time.Minute}),
		"not valid until": issuer.Issue(testca.Leaf{Key: key.Public(), From: time.Hour}),
		"line breaks":     strings.ReplaceAll(leaf, "\n", " "),
	} {
		_, _, problem := parseTLS(Raw{TLSCert: cert, TLSKey: keyPEM}, ctx, nil)
		if assert.NotNil(t, problem, want) {
			assert.Contains(t, problem.Cause, want)
		}
	}
}

// No text in any option gets past as something that unit state cannot hold, or
// makes a message that is not one short line.
func FuzzJudge(f *testing.F) {
	for _, seed := range []string{
		"", "gw.test", `a="b,c",d=e`, "a: b", sha1User, "1-2", "192.0.2.0/24", "lab-shop: {host: shop.test, path: /, allow: [192.0.2.7], health_check: /up}",
		"-----BEGIN CERTIFICATE-----\nAA==\n-----END CERTIFICATE-----", "a-b: &x {<<: *x}", "\x00\xff",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, field := range []func(*Raw) *string{
			func(r *Raw) *string { return &r.ExternalHostname }, func(r *Raw) *string { return &r.TCPPortRange },
			func(r *Raw) *string { return &r.Routes }, func(r *Raw) *string { return &r.BasicAuthUser },
			func(r *Raw) *string { return &r.Annotations }, func(r *Raw) *string { return &r.TrustedProxies },
			func(r *Raw) *string { r.TLSCert = text; return &r.TLSKey },
		} {
			s, _ := judged(func(r *Raw) { *field(r) = text })
			for _, problem := range s.Problems {
				assert.Less(t, len(problem.Cause), 320)
				assert.NotContains(t, problem.Cause, "\n")
			}
			for _, route := range s.Good.Routes {
				assert.NotContains(t, route.Host.String()+route.Path.String()+route.HealthCheck.Path, "`")
			}
			_, err := json.Marshal(s)
			require.NoError(t, err)
		}
	})
}
