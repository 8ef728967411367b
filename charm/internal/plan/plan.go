// Package plan holds every decision of the charm. It does no I/O, and imports no
// hook tools, Pebble or Kubernetes.
//
// A hook gathers [Facts], and [Make] turns them into a [Plan]. The charm applies
// that to Traefik, asks [Plan.Fleet] and then [Plan.Service] what the pods and the
// Service may be in the light of that, and applies each answer. [Plan.Conclude] takes
// the [Outcome] of all three and returns the [Settlement]: what to publish, remember
// and show.
//
// The scripts in testdata tell what is decided, case by case.
package plan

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
	// Backup goes into Traefik's file, for a unit that loses its state.
	Backup Shared

	facts       *Facts
	terms       terms
	accepted    Accepted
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
	if p.terms = judgeTerms(q); q.open() {
		return
	}
	p.accepted = admit(q, &p.terms)
	// An option that waits for a relation's port, or for an application that a key
	// names, applies in the hook that brings it.
	if p.terms.freedBy(q, &p.accepted) || p.terms.misjudgedKeys(q.Facts, &p.accepted) {
		if p.terms = rejudgeTerms(q, &p.accepted); q.open() {
			return
		}
		p.accepted = admit(q, &p.terms)
	}
	p.credentials = findCredentials(q, &p.terms, &p.accepted)
	p.Hold = heldChange(q, &p.terms)
	if q.open() {
		return
	}
	p.served = serve(q.Facts, &p.terms, &p.accepted, &p.credentials)
	p.terms.keepPlain(q.Facts, &p.served, p.credentials.certificates)
	if p.terms.serviceChanged(q.Facts, p.served.config.Ports()) {
		q.service()
	}
	p.terms.learnFleet(q)
	q.needs.Health = q.Health == nil && p.wantsHealth()
	if p.terms.mayOrder(q.Facts) {
		p.InUse = p.credentials.names
	}
	p.Backup = p.terms.backup()
	// With no host to build on, no URL leaves its former port, though the Service has the new one.
	if p.base(&p.served.config) == "" {
		p.Backup.Named = p.served.namedPorts(func(Sender, int) bool { return false })
	}
	p.Traefik = p.orderTraefik()
}

// related reports whether an endpoint has a relation.
func (p *Plan) related(endpoint string) bool { return p.accepted.Related(endpoint) }
