package state

import "strings"

// A Claim is something that only one sender can have, such as a port. It stays
// with its holder: a newcomer is blocked, and served once the holder lets go.
type Claim struct {
	Kind string // such as "TCP port"; it is shown to operators
	// Name is such as "5432" or "shop.test/cart". As in a URL, its case counts only from its first slash.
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
	host, _, _ := strings.Cut(c.Name, "/")
	lower := strings.ToLower(host)
	if lower == host {
		return claimKey{c.Kind, c.Name}
	}
	return claimKey{c.Kind, lower + c.Name[len(host):]}
}
