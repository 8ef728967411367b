package state

import "strings"

// A Claim is something that only one sender can have, such as a port. It stays
// with its holder: a newcomer is blocked, and served once the holder lets go.
type Claim struct {
	Kind string // such as "TCP port"; it is shown to operators
	// Name is such as "5432". Its case is ignored if Kind has the word "host" in it.
	Name string
	// Share, unless empty, lets all who give the same value hold it together.
	Share string
	// Why, on a claim that the proxy reserves, ends the message of whoever asks for it.
	// The default is "is reserved for the proxy itself".
	Why string
}

// claimKey is what two claims have in common if they contest each other.
type claimKey struct{ kind, name string }

func (c Claim) key() claimKey {
	lower := strings.ToLower(c.Name)
	if lower != c.Name && strings.Contains(strings.ToLower(c.Kind), "host") {
		return claimKey{c.Kind, lower}
	}
	return claimKey{c.Kind, c.Name}
}
