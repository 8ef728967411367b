package plan

import "github.com/holdfast-ingress/holdfast/internal/version"

// A Revision is one that Juju says nobody uses any more, of a secret that we own.
type Revision struct {
	Number int
	Latest int // the secret's newest
}

// removable reports whether this version of Juju can be trusted to remove the
// revision, and nothing else.
func (r *Revision) removable(jujuVersion string) bool {
	if r == nil || r.Number >= r.Latest {
		return false
	}
	juju, known := version.Parse(jujuVersion)
	switch {
	case !known:
		return false
	case !juju.Before(4, 0, 10) && juju.Before(4, 0, 12):
		return false // These fail the commit of the hook.
	case juju.Before(3, 6, 11):
		// These match the number as a prefix, so that 1 would take 10 to 19 with it.
		return r.Latest < r.Number*10
	}
	return true
}
