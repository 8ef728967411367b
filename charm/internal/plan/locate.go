package plan

import (
	"cmp"
	"net"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// This file completes the addresses that another charm or an earlier version has left, of which
// only the URL, or only the host and the path, are known. They are those with no Scheme.

// locateTCP completes an address if it is a TCP route's, and returns any other as it is. It
// returns the zero Address for one that cannot be served.
func locateTCP(a state.Address) state.Address {
	switch {
	case a.Scheme != "" || a == (state.Address{}):
	case a.URL+a.Host+a.Path == "":
		return state.Address{Scheme: state.TCP, Port: a.Port, Name: a.Name}
	case a.URL != "" && !strings.Contains(a.URL, "://"):
		_, text, _ := net.SplitHostPort(a.URL)
		port, err := strconv.ParseUint(text, 10, 16)
		if err != nil || port == 0 {
			return state.Address{}
		}
		return state.Address{Scheme: state.TCP, Port: int(port), URL: a.URL}
	}
	return a
}

// locate is like [locateTCP], for an address of either kind.
func (t *terms) locate(label string, a state.Address) state.Address {
	a = locateTCP(a)
	switch {
	case a.Scheme != "" || a == (state.Address{}):
		return a
	case a.URL == "":
		usual := t.byMode(label)
		return state.Address{Scheme: state.HTTP, Host: cmp.Or(a.Host, usual.Host), Path: cmp.Or(a.Path, usual.Path)}
	}
	u, valid := netname.ParseURL(a.URL)
	if !valid || !netname.Only("/"+u.Path, "/-_.~") {
		return state.Address{}
	}
	located := state.Address{Scheme: state.Scheme(u.Scheme), Port: netname.PortOf(u), Path: cmp.Or(u.Path, "/"), URL: a.URL}
	switch host := hostIn(a); {
	case t.upstream != "" && strings.HasPrefix(a.URL, t.upstream+"/"):
		located.Scheme, located.Port, located.Path = state.HTTP, 0, strings.TrimPrefix(a.URL, t.upstream)
	case label == "" && host != t.Balancer.Address, host == t.Settings.Good.Routing.Hostname, host == t.leaving:
		located.Name = host
	case host != t.Balancer.Address && netname.IsDNS(host):
		located.Host = host
	}
	return located
}
