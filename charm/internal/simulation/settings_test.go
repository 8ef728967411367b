package simulation

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	keys "github.com/holdfast-ingress/holdfast/internal/pki"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
)

// simValue is a value of a group of options, or of a provider's bag, and what it
// asks for.
type simValue struct {
	config harness.Config
	bag    harness.Bag
	// fault is what the status must name while this is the value.
	fault string
	// silent is a provider's cleared bag, which neither blocks nor changes anything.
	silent bool

	hostname   string
	port       string // the web port that is not the usual one, if any
	subdomains bool
	spare      bool // a TCP unit whose port is taken gets another
	off        bool // no Service, or no TLS
	tls        bool
	user       string
	basic      bool
	forward    bool
	guarded    []string          // applications that forward-auth names
	allow      []string          // prefixes with an allow list
	base       string            // the URL that an upstream gives
	exempt     string            // a prefix that needs no password
	paths      map[string]string // the path of each prefix that has its own
	sites      map[string]string // the host of each prefix that has its own
	// An authority refuses each request with the one name, and never answers those with the other.
	refused, ignored string
}

// simSetting is something that is held: an invalid value leaves the last good one.
type simSetting struct {
	values []*simValue // the first is the default
	// recent is the value when the model last settled, and each one since.
	recent []*simValue
	// good is the valid values that may be in effect.
	good []*simValue
}

func newSimSetting(values ...*simValue) *simSetting {
	return &simSetting{values: values, recent: []*simValue{values[0]}, good: []*simValue{values[0]}}
}

func (g *simSetting) now() *simValue { return g.recent[len(g.recent)-1] }

func (v *simValue) valid() bool { return v.fault == "" && !v.silent }

func (g *simSetting) set(v *simValue) {
	if g.recent = append(g.recent, v); v.valid() {
		g.good = append(g.good, v)
	}
}

func (g *simSetting) settle() {
	if g.recent = []*simValue{g.now()}; g.now().valid() {
		g.good = []*simValue{g.now()}
	}
}

func simAll(values []*simValue, has func(*simValue) bool) bool {
	return !slices.ContainsFunc(values, func(v *simValue) bool { return !has(v) })
}

// surely reports whether every value that may be in effect has a trait.
func (g *simSetting) surely(has func(*simValue) bool) bool { return simAll(g.good, has) }

// demands also counts an invalid value, since what restricts access fails closed.
func (g *simSetting) demands(has func(*simValue) bool) bool {
	return g.surely(has) || simAll(g.recent, has)
}

const (
	// simFront is the host of the proxy in front of ours.
	simFront = "front.test"
	simAda   = "ada:{SHA}W6ph5Mm5Pz8GgiULbPgzG37mj9g="
	simGrace = "grace:{SHA}5en6G6MezRroT3XKqkdPOmY/BfQ="
	// simClearPassword is what an operator might type in place of a hash.
	simClearPassword = "hunter2"
)

// simPKI is made once, since keys are slow to make and nothing changes them.
var simPKI = sync.OnceValue(func() (pki struct {
	ca                  *fake.CA
	cert, key, otherKey string
},
) {
	pki.ca = fake.NewCA()
	// The operator's certificate outlasts every history, so that whether it is valid does not depend on time.
	key := testca.NewKey()
	pki.cert = pki.ca.Issue(testca.Leaf{
		Key: key.Public(), Names: []string{"edge.test", "*.edge.test"}, From: time.Until(fake.Epoch), Until: time.Until(fake.Epoch.AddDate(50, 0, 0)),
	})
	pki.key = fake.Must(keys.EncodeKey(key))
	_, pki.otherKey = pki.ca.Pair(fake.Epoch, "other.test")
	return pki
})

type simSettings struct {
	routing, routes, tls, mode, auth, balancer, logging *simSetting
	forwardAuth, issuer, upstream                       *simSetting
	answered                                            string // the requests that the issuer last ruled on
	answeredAt                                          time.Time
	// hadSubdomains says that routing_mode has validly been subdomain at some time.
	hadSubdomains bool
	// replaced says that the operator's certificate may have been served since the issuer last
	// ruled, and issuerLeft that its relation has been removed since.
	replaced, issuerLeft bool
	// keyLost says that the secret with the key of the issued certificate has been removed, and
	// that the authority has yet to answer for the new one.
	keyLost bool
	// stranded has the names whose latest certificate is for a lost key.
	stranded map[string]bool
}

func newSimSettings() simSettings {
	type config = harness.Config
	const forward = "enable_experimental_forward_auth"
	pki, shop := simPKI(), []string{"lab-shop", "lab-shop-0"}
	provider := func(address, apps string) harness.Bag {
		return harness.Bag{"decisions_address": address, "app_names": apps, "headers": `["X-User"]`}
	}
	// All valid values have the same keys, so that none is taken for a slip that lifts a guard.
	routes := func(settings ...any) config {
		return config{"routes": fmt.Sprintf("lab-shop: %s\nlab-shop-0: %s\nlab-blog: %s\nfar-wiki: %s", settings...)}
	}
	return simSettings{
		stranded: map[string]bool{},
		routing: newSimSetting(
			&simValue{},
			&simValue{config: config{"external_hostname": "edge.test", "tcp_port_range": "20000-20009"}, hostname: "edge.test", spare: true},
			&simValue{config: config{"external_hostname": "edge.test", "routing_mode": "subdomain"}, hostname: "edge.test", subdomains: true},
			&simValue{config: config{"external_hostname": "door.test", "http_port": 8080}, hostname: "door.test", port: "8080"},
			&simValue{config: config{"external_hostname": "door.test", "https_port": 8443}, hostname: "door.test", port: "8443"},
			&simValue{config: config{"external_hostname": "http://edge.test"}, fault: "external_hostname"},
			&simValue{config: config{"routing_mode": "subdomain"}, fault: "routing_mode"},
		),
		routes: newSimSetting(
			&simValue{},
			&simValue{config: routes("{allow: [192.0.2.0/24]}", "{allow: [192.0.2.0/24]}", "{}", "{allow: [192.0.2.0/24]}"), allow: append(shop, "far-wiki")},
			&simValue{
				config: routes("{allow: [192.0.2.0/24]}", "{}", "{auth: false, path: /front}", "{}"),
				allow:  shop[:1], exempt: "lab-blog", paths: map[string]string{"lab-blog": "/front"},
			},
			&simValue{
				config: routes("{host: shop.test, allow: [192.0.2.0/24]}", "{}", "{host: blog.test}", "{}"),
				allow:  shop[:1], sites: map[string]string{"lab-shop": "shop.test", "lab-blog": "blog.test"},
			},
			&simValue{config: routes("{host: mall.test}", "{}", "{}", "{host: blog.test}"), sites: map[string]string{"lab-shop": "mall.test", "far-wiki": "blog.test"}},
			&simValue{
				config: routes("{path: /front}", "{path: /first}", "{}", "{path: /far}"),
				paths:  map[string]string{"lab-shop": "/front", "lab-shop-0": "/first", "far-wiki": "/far"},
			},
			&simValue{config: config{"routes": "lab-shop: {allow: [everyone]}"}, fault: "option routes", allow: shop[:1]},
			&simValue{config: config{"routes": "["}, fault: "option routes"},
		),
		tls: newSimSetting(
			&simValue{},
			&simValue{config: config{"tls-cert": pki.cert, "tls-key": pki.key}, tls: true},
			&simValue{config: config{"tls-cert": pki.cert, "tls-key": pki.otherKey}, fault: "tls-cert"},
			&simValue{config: config{"tls-key": pki.key}, fault: "tls-cert"},
		),
		mode: newSimSetting(&simValue{}, &simValue{config: config{"tls": "none"}, off: true}),
		auth: newSimSetting(
			&simValue{forward: true},
			&simValue{config: config{"basic_auth_user": simAda, forward: false}, basic: true, user: simAda},
			&simValue{config: config{"basic_auth_user": simGrace}, basic: true, user: simGrace, forward: true},
			&simValue{config: config{forward: false}},
			&simValue{config: config{"basic_auth_user": "ada:" + simClearPassword, forward: false}, fault: "basic_auth_user", basic: true},
			&simValue{config: config{"basic_auth_user": simAda + ",grace"}, fault: "basic_auth_user", basic: true, forward: true},
		),
		balancer: newSimSetting(
			&simValue{},
			&simValue{config: config{"loadbalancer_annotations": "cloud.test/internal=true"}},
			&simValue{config: config{"loadbalancer_enabled": false}, off: true},
			&simValue{config: config{"loadbalancer_annotations": "no such key"}, fault: "loadbalancer_annotations"},
		),
		logging: newSimSetting(
			&simValue{},
			&simValue{config: config{"log_level": "warn", "access_log": true}},
			&simValue{config: config{"log_level": "loud"}, fault: "log_level"},
		),
		forwardAuth: newSimSetting(
			&simValue{},
			&simValue{bag: provider("http://auth.test/check", `["shop", "blog", "wiki"]`), guarded: simRequirers},
			&simValue{bag: provider("http://auth.test/check", `["shop"]`), guarded: simRequirers[:1]},
			&simValue{bag: provider("nowhere", `["shop", "blog"]`), fault: plan.ForwardAuthEndpoint, guarded: simRequirers[:2]},
			&simValue{bag: provider("http://auth.test/check", "["), fault: plan.ForwardAuthEndpoint},
			&simValue{silent: true},
		),
		upstream: newSimSetting(
			&simValue{},
			&simValue{bag: harness.Bag{"ingress": `{"url": "http://` + simFront + `/lab-proxy"}`}, base: "http://" + simFront + "/lab-proxy"},
			&simValue{bag: harness.Bag{"ingress": `{"url": "https://` + simFront + `/other/"}`}, base: "https://" + simFront + "/other"},
			&simValue{bag: harness.Bag{"ingress": `{"url": "nowhere"}`}, fault: plan.UpstreamEndpoint},
			&simValue{bag: harness.Bag{}},
		),
		issuer: newSimSetting(
			&simValue{},
			&simValue{tls: true},
			&simValue{tls: true},
			&simValue{tls: true, refused: "blog.test"},
			&simValue{tls: true, ignored: "shop.test"},
			&simValue{bag: harness.Bag{"certificates": "["}, fault: plan.CertificatesEndpoint},
			&simValue{silent: true},
		),
	}
}

func (s *simSettings) options() []*simSetting {
	return []*simSetting{s.routing, s.routes, s.tls, s.mode, s.auth, s.balancer, s.logging}
}

func (s *simSettings) settings() []*simSetting {
	return append(s.options(), s.forwardAuth, s.issuer, s.upstream)
}

func simIsOff(v *simValue) bool       { return v.off }
func simIsOn(v *simValue) bool        { return !v.off }
func simForwards(v *simValue) bool    { return v.forward }
func simHasHostname(v *simValue) bool { return v.hostname != "" }
func simHasTLS(v *simValue) bool      { return v.tls }

func (s *simulation) configure(d *simDice) {
	g := simPick(d, append(s.options(), s.auth, s.auth, s.routes, s.routes, s.routing)...)
	s.trySetOptions(g, simPick(d, g.values...))
}

// trySetOptions sets a value, unless its validity would depend on the order of hooks.
func (s *simulation) trySetOptions(g *simSetting, v *simValue) {
	// Turning the Service off is valid only with a hostname.
	if v.off && !s.routing.surely(simHasHostname) || g == s.routing && v.valid() && v.hostname == "" && slices.ContainsFunc(s.balancer.good, simIsOff) {
		return
	}
	// So is lifting the password beside keys that are new.
	if v.exempt != "" && slices.Contains(s.routes.good, s.routes.values[0]) && !s.auth.surely(func(v *simValue) bool { return v == s.auth.values[0] }) ||
		v.exempt != "" && !s.auth.now().valid() {
		return
	}
	// The same goes for subdomains, which an upstream rules out.
	if !v.subdomains || s.apps[plan.UpstreamEndpoint] == nil {
		s.setOptions(g, v)
	}
}

func (s *simulation) setOptions(g *simSetting, v *simValue) {
	changes := harness.Config{}
	for option := range g.now().config {
		changes[option] = nil
	}
	maps.Copy(changes, v.config)
	s.tell("configure %.60v", changes)
	s.proxy.Configure(changes)
	// Juju sends no config-changed to a unit whose options end as they began, even
	// if another of its hooks has read them in between.
	s.behind = s.behind || v != g.now() && slices.Contains(g.recent, v)
	s.hadSubdomains = s.hadSubdomains || v.subdomains
	s.tampered = s.tampered || g == s.balancer && (v.off || slices.ContainsFunc(g.good, simIsOff))
	g.set(v)
	s.noteLifted()
}

// noteLifted allows for the operator's word. While forward auth or TLS may be turned off, what a
// provider left may be forgotten, as if there had been no provider. The same goes for the certificates
// of an authority that has gone, once the operator's have replaced them: to unset those ends TLS.
func (s *simulation) noteLifted() {
	s.replaced = s.replaced || slices.ContainsFunc(s.tls.good, simHasTLS)
	if !simAll(slices.Concat(s.auth.good, s.auth.recent), simForwards) {
		s.forwardAuth.good = append(s.forwardAuth.good, s.forwardAuth.values[0])
	}
	if !s.mode.surely(simIsOn) || s.replaced && s.issuerLeft {
		s.issuer.good = append(s.issuer.good, s.issuer.values[0])
	}
}
