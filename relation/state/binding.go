package state

import "cmp"

// A Binding ties a route to its address. Every kind of move, be it of a port, a host, a
// path or a scheme, is a Next address that becomes the Published one.
type Binding struct {
	// Published is what the requirer's bag says.
	Published *Address `json:"published,omitempty"`
	// Next is what is being prepared, and Since is the revision that brought it.
	Next  *Address `json:"next,omitempty"`
	Since uint64   `json:"since,omitempty"`
	// Ceded says that Published has gone to another route, and is not served for this one.
	Ceded bool `json:"ceded,omitempty"`

	// cancelled is a Next of the committed table that this hook has given up. If the hook
	// is killed, that table stands, so this replica goes on serving the address.
	cancelled *Address
	// traded says that this hook has the route swap addresses with others.
	traded bool
}

// Target returns where the route is to end up, or nil if it has no address.
func (b *Binding) Target() *Address {
	if b.Ceded {
		return b.Next
	}
	return cmp.Or(b.Next, b.Published)
}

// Former returns the addresses to serve besides the target.
func (b *Binding) Former() (addresses []Address) {
	if b.Next != nil && b.Published != nil && !b.Ceded {
		addresses = append(addresses, *b.Published)
	}
	if b.cancelled != nil {
		addresses = append(addresses, *b.cancelled)
	}
	return addresses
}

// Aim makes an address the target, in the revision rev. If the address has no URL and is
// otherwise the target already, nothing changes.
func (b *Binding) Aim(want Address, rev uint64) {
	target := b.Target()
	if target != nil && want.URL == "" && want.at(target.URL) == *target {
		return
	}
	switch {
	case b.Published != nil && want.URL != "" && want.URL == b.Published.URL && !b.Ceded:
		b.cancel(rev) // Clients need not move, so nothing has to be prepared.
		if want != *b.Published {
			b.Published = new(want)
		}
	case b.Next == nil || want != *b.Next:
		b.cancel(rev)
		b.Next, b.Since = new(want), rev
	}
}

// at returns the address with another URL.
func (a Address) at(url string) Address {
	a.URL = url
	return a
}

// cancel gives up the Next address while the table is being taken to the revision rev.
func (b *Binding) cancel(rev uint64) {
	if b.Next != nil && b.Since < rev {
		b.cancelled = b.Next
	}
	b.Next, b.Since = nil, 0
}

// Awaited returns the revision that replicas must serve for a URL to move, or 0.
func (b *Binding) Awaited() uint64 {
	if b.Next == nil || b.Next.URL == "" {
		return 0
	}
	return b.Since
}

// Found corrects the binding to the URL that the requirer's bag turns out to have, which
// may be none. Nothing else is known of that address. The target stays as it was.
func (b *Binding) Found(url string, rev uint64) {
	if b.Published == nil && url == "" || b.Published != nil && b.Published.URL == url {
		return
	}
	target := b.Target()
	if b.Next == nil && target != nil {
		b.Next, b.Since = target, rev
	}
	b.Published, b.Ceded = nil, false
	if url != "" {
		b.Published = &Address{URL: url}
	}
}
