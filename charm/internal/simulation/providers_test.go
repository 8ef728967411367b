package simulation

import (
	"crypto/x509"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/internal/pki"
)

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
		if g != s.upstream { // A provider's absence lifts no guard, and does not turn TLS off.
			v = &simValue{silent: true}
		}
		g.set(v)
		s.issuerLeft = s.issuerLeft || g == s.issuer
		s.noteLifted()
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
		if bag = simPKI().ca.Rule(rel.AppBag(s.proxy.App), s.proxy.Now, v.refused, v.ignored); bag == nil || bag["certificates"] == "[]" {
			return // The value stands for an authority that has issued something.
		}
		s.noteAnswer(v)
	}
	s.tell("the issuer writes %.20v", bag)
	rel.ReplaceAppBag(app, bag)
	s.issuer.set(v)
}

// noteAnswer records that the authority has ruled on the requests as they are now.
func (s *simulation) noteAnswer(ruling *simValue) {
	s.answered, s.answeredAt = s.certificateRequest(), s.proxy.Now
	for _, request := range testca.Requests(harness.Bag{"certificate_signing_requests": s.answered}) {
		if names := testca.Names(request); !slices.Contains(names, ruling.refused) && !slices.Contains(names, ruling.ignored) {
			maps.DeleteFunc(s.stranded, func(name string, _ bool) bool { return slices.Contains(names, name) })
		}
	}
	s.replaced, s.issuerLeft = slices.ContainsFunc(s.tls.good, simHasTLS), false
}

// certificateRequest returns what the proxy is asking the issuer for, if anything.
func (s *simulation) certificateRequest() string {
	for _, rel := range s.proxy.Relations(plan.CertificatesEndpoint) {
		return rel.AppBag(s.proxy.App)["certificate_signing_requests"]
	}
	return ""
}

// age lets a third of a certificate's life pass, and more, in which every unit has run its hooks.
func (s *simulation) age(d *simDice) {
	s.wakeAll()
	s.model.Settle()
	s.passTime(simPick(d, 35*24*time.Hour, 65*24*time.Hour))
	s.model.Settle()
}

// answer has the authority issue what it is asked for.
func (s *simulation) answer() {
	for _, rel := range s.proxy.Relations(plan.CertificatesEndpoint) {
		if bag := simPKI().ca.Answer(rel.AppBag(s.proxy.App), s.proxy.Now); bag != nil && rel.Life() == harness.Alive {
			s.tell("the issuer answers")
			rel.ReplaceAppBag(s.app(plan.CertificatesEndpoint), bag)
			s.noteAnswer(s.issuer.values[1])
			s.issuer.set(s.issuer.values[1])
		}
	}
}

func simLeaf(chain string) *x509.Certificate { return fake.Must(pki.ParseCertificates(chain))[0] }

func (s *simulation) provideUpstream(d *simDice) {
	// Under an authority, URLs may stay on subdomains after the option has changed.
	if slices.ContainsFunc(s.routing.good, func(v *simValue) bool { return v.subdomains }) || s.hadSubdomains && s.apps[plan.CertificatesEndpoint] != nil {
		return
	}
	v := simPick(d, s.upstream.values...)
	if rel, app := s.provider(plan.UpstreamEndpoint, s.upstream, v); rel != nil && v != s.upstream.values[0] {
		s.tell("the upstream writes %v", v.bag)
		rel.ReplaceAppBag(app, v.bag)
		s.upstream.set(v)
	}
}
