// Package plan holds every decision of the charm. It does no I/O, and imports no
// hook tools, Pebble or Kubernetes.
//
// A hook gathers [Facts], and [Make] turns them into a [Plan]. The charm applies
// that to Traefik, asks [Plan.Fleet] and then [Plan.Service] what the pods and the
// Service may be in the light of that, and applies each answer. [Plan.Conclude] takes
// the [Outcome] of all three and returns the [Settlement]: the evidence by which the table
// publishes, and what to remember and show.
//
// Only a unit that decides judges the options and says where routes are wanted. A follower's
// plan takes both from the table, and from there on the two are the same.
//
// The scripts in testdata tell what is decided, case by case.
package plan

import "cmp"

// A Plan is what a hook sets out to do.
type Plan struct {
	// Needs lists the facts that are missing. While there are any, the rest of the
	// plan is incomplete, and the caller gathers them and plans again.
	Needs Needs

	// Hold, if set, replaces the secret that keeps the last good options.
	Hold *HeldChange
	// Traefik is what the workload is to run.
	Traefik TraefikOrder
	// InUse, unless nil, has the only names that a withdrawn certificate is kept for.
	InUse []string

	facts    *Facts
	terms    terms
	accepted Accepted
	order    *CertificateOrder // nil unless certificates may be asked for
	// solver is the authority, while the first request waits for its route.
	solver      string
	served      served
	credentials credentials
}

// Make decides what a hook does. Equal facts give equal plans.
func Make(f *Facts) *Plan {
	q, p := &inquiry{Facts: f}, &Plan{facts: f}
	p.decide(q)
	p.Needs = q.needs
	return p
}

// decide fills in the plan, and stops at the first step that lacks a fact.
func (p *Plan) decide(q *inquiry) {
	p.terms = judgeTerms(q)
	if q.open() {
		return
	}
	p.accepted = admit(q, &p.terms)
	// An option that waits for a relation's port, or for an application that a key
	// names, applies in the hook that brings it.
	if q.Role.Decides && p.terms.mayBeMended(q, &p.accepted) {
		p.terms = judge(q, &p.accepted).terms(q)
		if q.open() {
			return
		}
		p.accepted = admit(q, &p.terms)
	}
	p.chooseCertificates(q.Facts)
	p.Hold = heldChange(q, &p.terms)
	p.credentials.find(q, &p.terms, &p.accepted)
	if q.open() {
		return
	}
	p.served = serve(q.Facts, &p.terms, &p.accepted, &p.credentials)
	if p.terms.serviceChanged(q.Facts, p.served.config.Ports()) {
		q.service()
	}
	p.terms.learnFleet(q)
	p.askForEvidence(q)
	q.needs.Health = q.Health == nil && p.wantsHealth()
	if !q.open() {
		p.Traefik = p.orderTraefik()
	}
}

// base returns the URL that ours are to be built on, or "" while there is none.
func (p *Plan) base() string { return cmp.Or(p.terms.upstream, p.terms.gateway.URL) }

// related reports whether an endpoint has a relation.
func (p *Plan) related(endpoint string) bool { return p.accepted.Related(endpoint) }
