package supervisor

import (
	"net/netip"
	"slices"
	"time"
)

// This file judges a Traefik's connections by what the kernel says of them.

// A door is what Traefik does with the connections of one TCP port.
type door struct {
	// raw is set if Traefik joins a client to its backend at once, as for a database.
	// Otherwise it waits for the client's first bytes.
	raw bool
	// balancers are the peers that open with a PROXY header.
	balancers []netip.Prefix
}

// A census sorts a Traefik's connections.
type census struct {
	// The clients are in one of these four.
	raw      []connection // on a raw port
	mute     []connection // Traefik is waiting for their first bytes.
	waiting  []connection // They have spoken, and have had no answer yet.
	answered []connection

	backends int
}

// longestProxyHeader is that of version 1 of the PROXY protocol, and more than balancers send in version 2.
const longestProxyHeader = 107

// takeCensus sorts connections, given the doors by port.
func takeCensus(connections []connection, doors map[int]door) (all census) {
	for _, c := range connections {
		d, isClient := doors[c.port]
		switch {
		case !isClient:
			all.backends++
		case d.raw:
			all.raw = append(all.raw, c)
		case c.answered:
			all.answered = append(all.answered, c)
		case c.read == 0 || d.announcedOnly(c):
			all.mute = append(all.mute, c)
		default:
			all.waiting = append(all.waiting, c)
		}
	}
	return all
}

// streams counts the clients that would lose something if Traefik were killed.
func (all census) streams() int { return len(all.raw) + len(all.waiting) + len(all.answered) }

// hasWebClients reports whether any client may be speaking HTTP, or be about to.
func (all census) hasWebClients() bool { return len(all.mute)+len(all.waiting)+len(all.answered) > 0 }

// announcedOnly reports whether all that has come on a connection is a balancer's PROXY header.
func (d door) announcedOnly(c connection) bool {
	return c.segments == 1 && c.read <= longestProxyHeader &&
		slices.ContainsFunc(d.balancers, func(p netip.Prefix) bool { return p.Contains(c.peer) })
}

// silentFor returns the connections on which nothing has come for this long.
func silentFor(limit time.Duration, connections []connection) []connection {
	return slices.DeleteFunc(slices.Clone(connections), func(c connection) bool { return c.sinceReceived < limit })
}

// stalled returns a low estimate of the clients that are stuck in a request's headers or
// in a TLS handshake. They are among those that have waited for patience and had no
// answer, or have had nothing for longer than Traefik keeps an idle connection. So are
// uploads, long polls and quiet streams, but each of those has a connection to a backend.
func (all census) stalled(patience, idleLimit time.Duration) int {
	suspects := 0
	for _, c := range slices.Concat(all.raw, all.mute, all.waiting, all.answered) {
		if c.sinceSent >= idleLimit || !c.answered && c.sinceSent >= patience {
			suspects++
		}
	}
	return max(suspects-all.backends, 0)
}

// anyWaited reports whether Traefik has written nothing to some connection for this long.
func anyWaited(connections []connection, limit time.Duration) bool {
	return slices.ContainsFunc(connections, func(c connection) bool { return c.sinceSent >= limit })
}
