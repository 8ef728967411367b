package plan

import (
	"fmt"
	"slices"
)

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
	version := make([]int, 3)
	if _, err := fmt.Sscanf(jujuVersion, "%d.%d.%d", &version[0], &version[1], &version[2]); err != nil {
		return false
	}
	switch {
	case slices.Equal(version, []int{4, 0, 10}), slices.Equal(version, []int{4, 0, 11}):
		return false // These fail the commit of the hook.
	case slices.Compare(version, []int{3, 6, 11}) < 0:
		// These match the number as a prefix, so that 1 would take 10 to 19 with it.
		return r.Latest < r.Number*10
	}
	return true
}
