package charm

import (
	"errors"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// status is the one place where the unit's status is worked out. Its name is
// that of the gravest reason, and its message has them all.
// docs/troubleshooting.md lists every message.
func (p *pass) status() hooks.Status {
	var blocked []string
	for _, problem := range p.memory.Settings.Problems {
		blocked = append(blocked, problem.String())
	}
	expired, awaited := p.certificateTroubles()
	blocked, waiting := slices.Concat(blocked, p.blocked, expired), slices.Concat(p.waiting, awaited)
	if m := &p.memory.Balancer; m.TroubleKind == hooks.StatusBlocked {
		blocked = append(blocked, m.Trouble)
	} else if m.Trouble != "" {
		waiting = append(waiting, m.Trouble)
	}
	if p.config.Subdomains && p.related(upstreamEndpoint) {
		blocked = append(blocked, "upstream-ingress needs routing_mode=path, and is not used")
	}
	if !p.book.Informed() {
		waiting = append(waiting, "waiting for the leader's routes")
	}
	relations := p.ledger.Status()
	if relations.Name == hooks.StatusBlocked {
		blocked = append(blocked, relations.Message)
	}
	switch {
	case len(blocked) > 0:
		return hooks.Blocked(strings.Join(append(blocked, waiting...), "; "))
	case len(waiting) > 0:
		return hooks.Waiting(strings.Join(waiting, "; "))
	case p.base() == "":
		return hooks.Waiting("there is no address yet")
	}
	remarks := slices.DeleteFunc(append([]string{relations.Message}, p.remarks()...), func(s string) bool { return s == "" })
	// It starts as that of traefik-k8s does, for whatever reads it.
	return hooks.Active(strings.Join(append([]string{"Serving at " + p.base()}, remarks...), "; "))
}

// remarks are the things with no effect that could leave a route more open than
// the operator believes. The explain action has these and the lesser ones.
func (p *pass) remarks() []string {
	var remarks []string
	if p.related(certificatesEndpoint) && len(p.served) == 0 {
		remarks = append(remarks, "no certificate yet")
	}
	if p.related(forwardAuthEndpoint) && !p.memory.Settings.ForwardAuth() {
		remarks = append(remarks, "forward-auth is related but not enabled")
	}
	if unused := p.applied.Unused(); len(unused) > 0 {
		remarks = append(remarks, "routes has settings for "+unused[0]+", which is not served")
	}
	return remarks
}

// setStatus sets it even if it seems unchanged: a hook that was killed may have set
// another, and left no record of that.
func (p *pass) setStatus(status hooks.Status, appToo bool) error {
	if appToo {
		if err := p.hook.SetAppStatus(status); err != nil && !errors.Is(err, hooks.ErrNotLeader) {
			return err
		}
	}
	return p.hook.SetStatus(status)
}
