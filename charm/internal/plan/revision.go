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
	return r != nil && version.CanRemoveRevision(jujuVersion, r.Number, r.Latest)
}
