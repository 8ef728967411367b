package simulation

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/internal/pki"
)

// This file loses the key of the issued certificates, and follows each name until it has another.

// loseKey removes the secret that has the key of the issued certificate, and one
// unit's dynamic file, which has it too.
func (s *simulation) loseKey(d *simDice) {
	secret, r := s.proxy.Secret("tls-key"), s.anyReplica(d)
	if secret == nil || !s.issuer.surely(simHasTLS) || s.authority() == nil {
		return
	}
	s.tell("lose the key, and the file of %s", r.Unit.Name())
	for _, name := range s.servedNames() {
		s.stranded[name] = true
	}
	secret.Remove()
	r.Tamper(fake.DynamicFile, nil)
	s.keyLost, r.damaged, r.fileLost, r.ready = true, true, true, false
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

// reissueStranded does so, and reports it, if a stranded name is wanted again. Each replica
// that lacks its key says so.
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

// keyless reports whether a unit serves its placeholder for want of a key.
func (r *simReplica) keyless() bool {
	certificates := r.Serves().Certificates
	return len(certificates) > 0 && strings.HasSuffix(simLeaf(certificates[0]).Subject.CommonName, "placeholder")
}

// servedNames returns those of every issued certificate that any replica serves.
func (s *simulation) servedNames() (names []string) {
	for _, r := range s.staying() {
		for _, chain := range r.Serves().Certificates {
			if !simIsOperators(chain) {
				names = append(names, pki.Names(simLeaf(chain))...)
			}
		}
	}
	return names
}

func (s *simulation) isStranded(host string) bool {
	return s.stranded[host] || s.stranded[pki.Wildcard(host)]
}

// forgetStranded drops the names that a settled proxy has left, once nothing holds up a move.
func (s *simulation) forgetStranded() {
	if len(s.stranded) == 0 || !s.serviceWorks() {
		return
	}
	inUse := s.servedNames()
	for sender := range s.senders() {
		if url := s.url(sender); strings.HasPrefix(url, "https://") {
			host := fake.ParseURL(url).Hostname()
			inUse = append(inUse, host, pki.Wildcard(host))
		}
	}
	maps.DeleteFunc(s.stranded, func(name string, _ bool) bool { return !slices.Contains(inUse, name) })
}
