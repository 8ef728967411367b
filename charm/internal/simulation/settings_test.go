package simulation

import (
	"maps"
	"slices"
	"strings"
	"sync"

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

	hostname string
	port     string // for HTTP, as URLs have it
	spare    bool   // a TCP unit whose port is taken gets another
	off      bool   // no Service
	tls      bool
	user     string
	basic    bool
	forward  bool
	guarded  []string // applications that forward-auth names
	allow    []string // prefixes with an allow list
	exempt   string   // a prefix that needs no password
}

// simSetting is something that is held: an invalid value leaves the last good one.
type simSetting struct {
	values []*simValue // the first is the default
	// recent is the value when the model last settled, and each one since.
	recent []*simValue
	// good is the valid values that may be in effect.
	good []*simValue
	// raced says that the value is not valid, and that one before it came and went
	// so fast that some replicas may never have seen it.
	raced bool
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
	g.raced = !g.now().valid() && (g.raced || len(g.recent) > 2)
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
	pki.cert, pki.key = pki.ca.Pair(fake.Epoch, "edge.test", "*.edge.test")
	_, pki.otherKey = pki.ca.Pair(fake.Epoch, "other.test")
	return pki
})

type simSettings struct {
	routing, routes, tls, auth, balancer, logging *simSetting
	forwardAuth, issuer                           *simSetting
	answered                                      string // the request that the issuer last answered
}

func newSimSettings() simSettings {
	type config = harness.Config
	const forward = "enable_experimental_forward_auth"
	pki, shop := simPKI(), []string{"lab-shop", "lab-shop-0"}
	provider := func(address, apps string) harness.Bag {
		return harness.Bag{"decisions_address": address, "app_names": apps, "headers": `["X-User"]`}
	}
	return simSettings{
		routing: newSimSetting(
			&simValue{},
			&simValue{config: config{"external_hostname": "edge.test", "tcp_port_range": "20000-20009"}, hostname: "edge.test", spare: true},
			&simValue{config: config{"external_hostname": "edge.test", "routing_mode": "subdomain"}, hostname: "edge.test"},
			&simValue{config: config{"external_hostname": "door.test", "http_port": 8080}, hostname: "door.test", port: "8080"},
			&simValue{config: config{"external_hostname": "http://edge.test"}, fault: "external_hostname"},
			&simValue{config: config{"routing_mode": "subdomain"}, fault: "routing_mode"},
		),
		routes: newSimSetting(
			&simValue{},
			&simValue{config: config{"routes": "lab-shop: {allow: [192.0.2.0/24]}\nlab-shop-0: {allow: [192.0.2.0/24]}"}, allow: shop},
			&simValue{config: config{"routes": "lab-blog: {auth: false, path: /front}\nlab-shop: {allow: [192.0.2.0/24]}"}, allow: shop[:1], exempt: "lab-blog"},
			&simValue{config: config{"routes": "lab-shop: {allow: [everyone]}"}, fault: "option routes", allow: shop[:1]},
			&simValue{config: config{"routes": "["}, fault: "option routes"},
		),
		tls: newSimSetting(
			&simValue{},
			&simValue{config: config{"tls-cert": pki.cert, "tls-key": pki.key}, tls: true},
			&simValue{config: config{"tls-cert": pki.cert, "tls-key": pki.otherKey}, fault: "tls-cert"},
			&simValue{config: config{"tls-key": pki.key}, fault: "tls-cert"},
		),
		auth: newSimSetting(
			&simValue{},
			&simValue{config: config{"basic_auth_user": simAda}, basic: true, user: simAda},
			&simValue{config: config{"basic_auth_user": simGrace, forward: true}, basic: true, user: simGrace, forward: true},
			&simValue{config: config{forward: true}, forward: true},
			&simValue{config: config{"basic_auth_user": "ada:" + simClearPassword}, fault: "basic_auth_user", basic: true},
			&simValue{config: config{"basic_auth_user": simAda + ",grace", forward: true}, fault: "basic_auth_user", basic: true, forward: true},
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
		issuer: newSimSetting(
			&simValue{},
			&simValue{tls: true},
			&simValue{tls: true},
			&simValue{bag: harness.Bag{"certificates": "["}, fault: plan.CertificatesEndpoint},
			&simValue{silent: true},
		),
	}
}

func (s *simSettings) options() []*simSetting {
	return []*simSetting{s.routing, s.routes, s.tls, s.auth, s.balancer, s.logging}
}

func (s *simSettings) settings() []*simSetting { return append(s.options(), s.forwardAuth, s.issuer) }

// forgetSettings allows for the loss of each last good value.
func (s *simSettings) forgetSettings() {
	for _, g := range s.settings() {
		g.good = append(g.good, g.values[0])
	}
}

func simIsOff(v *simValue) bool       { return v.off }
func simHasHostname(v *simValue) bool { return v.hostname != "" }
func simHasTLS(v *simValue) bool      { return v.tls }

func (s *simulation) configure(d *simDice) {
	g := simPick(d, append(s.options(), s.auth, s.auth, s.routes, s.routes, s.routing)...)
	v := simPick(d, g.values...)
	// Turning the Service off is valid only with a hostname. The history keeps to
	// that, so that whether a value is valid never depends on the order of hooks.
	if v.off && !s.routing.surely(simHasHostname) || g == s.routing && v.valid() && v.hostname == "" && slices.ContainsFunc(s.balancer.good, simIsOff) {
		return
	}
	s.setOptions(g, v)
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
	g.set(v)
}

// provider returns the relation on which a provider is to give a value. The default
// value is to have none, and then it returns nil.
func (s *simulation) provider(endpoint string, g *simSetting, v *simValue) (*harness.Relation, *harness.App) {
	app := s.app(strings.TrimPrefix(endpoint, "experimental-"))
	switch relations := app.Relations(endpoint); {
	case len(relations) == 0:
		s.tell("relate %s", endpoint)
		return s.model.Relate(s.proxy.Name()+":"+endpoint, app.Name()+":"+endpoint), app
	case relations[0].Life() != harness.Alive:
	case v == g.values[0]:
		s.tell("remove %s", endpoint)
		relations[0].Remove()
		g.set(v)
	default:
		return relations[0], app
	}
	return nil, nil
}

func (s *simulation) provideForwardAuth(d *simDice) {
	v := simPick(d, s.forwardAuth.values...)
	if rel, app := s.provider(plan.ForwardAuthEndpoint, s.forwardAuth, v); rel != nil && v != s.forwardAuth.values[0] {
		s.tell("forward-auth writes %v", v.bag)
		rel.ReplaceAppBag(app, v.bag)
		s.forwardAuth.set(v)
		if s.auth.now() == s.auth.values[0] {
			s.setOptions(s.auth, s.auth.values[3])
		}
	}
}

func (s *simulation) provideCertificate(d *simDice) {
	v := simPick(d, s.issuer.values...)
	rel, app := s.provider(plan.CertificatesEndpoint, s.issuer, v)
	if rel == nil || v == s.issuer.values[0] {
		return
	}
	bag := v.bag
	if v.tls {
		if len(rel.AppBag(s.proxy.App)) == 0 {
			s.model.Settle()
		}
		if bag = simPKI().ca.Answer(rel.AppBag(s.proxy.App), s.proxy.Now); bag == nil {
			return
		}
		s.answered = s.certificateRequest()
	}
	s.tell("the issuer writes %.20v", bag)
	rel.ReplaceAppBag(app, bag)
	s.issuer.set(v)
}

// certificateRequest returns what the proxy is asking the issuer for, if anything.
func (s *simulation) certificateRequest() string {
	for _, rel := range s.proxy.Relations(plan.CertificatesEndpoint) {
		return rel.AppBag(s.proxy.App)["certificate_signing_requests"]
	}
	return ""
}
