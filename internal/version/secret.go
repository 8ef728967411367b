package version

// CanRemoveRevision reports whether a version of Juju safely removes one unused revision of a
// secret whose newest is latest.
func CanRemoveRevision(jujuVersion string, number, latest int) bool {
	juju, known := Parse(jujuVersion)
	switch {
	case !known, number >= latest:
		return false
	case !juju.Before(4, 0, 10) && juju.Before(4, 0, 12):
		return false // These fail the commit of the hook.
	case juju.Before(3, 6, 11):
		// These match the number as a prefix, so that 1 would take 10 to 19 with it.
		return latest < number*10
	}
	return true
}
