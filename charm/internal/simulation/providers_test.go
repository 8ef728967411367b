package simulation

import (
	"crypto/x509"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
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
		s.noteAnswer()
	}
	s.tell("the issuer writes %.20v", bag)
	rel.ReplaceAppBag(app, bag)
	s.issuer.set(v)
}

// noteAnswer records that the authority has ruled on the requests as they are now.
func (s *simulation) noteAnswer() {
	s.answered, s.answeredAt = s.certificateRequest(), s.proxy.Now
	s.keyStranded = s.keyStranded && s.anyRefused()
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

// loseKey removes the secret that has the key of the issued certificate, and one
// unit's dynamic file, which has it too.
func (s *simulation) loseKey(d *simDice) {
	secret, r := s.proxy.Secret("tls-key"), s.anyReplica(d)
	if secret == nil || !s.issuer.surely(simHasTLS) || s.authority() == nil {
		return
	}
	s.tell("lose the key, and the file of %s", r.Unit.Name())
	secret.Remove()
	r.Tamper(fake.DynamicFile, nil)
	s.keyLost, s.keyReplaced, r.damaged, r.fileLost = true, true, true, true
	r.ready, s.keyStranded = false, s.anyRefused()
	s.wakeAll()
	s.model.Settle()
	s.passTime(5 * time.Minute)
	s.model.Settle()
	if r.Serving() && !r.Absent && !r.fileLost && r.keyless() {
		s.saw(simSawLostKey, true)
		s.expect(strings.Contains(r.Unit.Status().Message, "private key"), "%s does not say that it has no key: %v", r.Unit.Name(), r.Unit.Status())
	}
	// The authority answers the request that the new key has made.
	for rounds := 0; s.keyLost; rounds++ {
		s.expect(rounds < 20, "the proxy never makes a new key: %v", r.Unit.Status())
		s.reissue(rounds == 2)
		s.keyLost = s.catchUp() || s.proxy.Secret("tls-key") == nil && s.certificateRequest() != ""
	}
}

// reissue lets the proxy ask for what it lacks, and has the authority answer. A proxy with no
// address asks for nothing, and says why.
func (s *simulation) reissue(giveAddress bool) {
	if giveAddress {
		s.mendKubernetes()
		if !s.balancer.now().valid() { // There is no Service until its options have been valid.
			s.setOptions(s.balancer, s.balancer.values[0])
		}
	}
	s.model.Settle()
	s.passTime(5 * time.Minute)
	s.model.Settle()
	s.answer()
	s.model.Settle()
}

// reissueStranded does so, and reports it, if a name is wanted again whose key was lost while
// only a URL that Juju refuses had it. Each replica that is out of service for that says so.
func (s *simulation) reissueStranded() bool {
	if !s.excusedByLostKey() || !slices.ContainsFunc(s.staying(), func(r *simReplica) bool {
		return strings.Contains(r.Unit.Status().Message, "is no longer in Juju's secrets")
	}) {
		return false
	}
	s.provider(plan.CertificatesEndpoint, s.issuer, s.issuer.values[1])
	s.keyLost = true
	s.reissue(true)
	s.keyLost = false
	return true
}

// answer has the authority issue what it is asked for.
func (s *simulation) answer() {
	for _, rel := range s.proxy.Relations(plan.CertificatesEndpoint) {
		if bag := simPKI().ca.Answer(rel.AppBag(s.proxy.App), s.proxy.Now); bag != nil && rel.Life() == harness.Alive {
			s.tell("the issuer answers")
			rel.ReplaceAppBag(s.app(plan.CertificatesEndpoint), bag)
			s.noteAnswer()
			s.issuer.set(s.issuer.values[1])
		}
	}
}

// keyless reports whether a unit serves its placeholder for want of a key.
func (r *simReplica) keyless() bool {
	certificates := r.Serves().Certificates
	return len(certificates) > 0 && strings.HasSuffix(simLeaf(certificates[0]).Subject.CommonName, "placeholder")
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
