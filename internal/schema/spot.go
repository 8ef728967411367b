package schema

import (
	"go/token"
	"slices"
	"strings"
)

// A Spot is a path and all below it, on one host. The host is empty for any, and
// the path is empty for the root.
type Spot struct{ Host, Path string }

const (
	// maxSpots bounds what one && may make of the hosts and paths on its two sides.
	maxSpots = 64
	// maxSegments is the depth of the deepest route that a router is told it is below.
	maxSegments = 8
)

// Spots returns places that together cover all that r matches.
func (r *Rule) Spots() (found []Spot) {
	switch r.op {
	case token.LOR:
		return append(r.operands[0].Spots(), r.operands[1].Spots()...)
	case token.LAND:
		left, right := r.operands[0].Spots(), r.operands[1].Spots()
		if len(left) > 1 && len(right) > 1 && len(left)*len(right) > maxSpots {
			return left
		}
		for _, a := range left {
			for _, b := range right {
				found = append(found, a.narrowedBy(b))
			}
		}
		return found
	}
	for _, arg := range r.args {
		switch r.matcher {
		case "host", "hostheader":
			found = append(found, Spot{Host: arg})
		case "path", "pathprefix":
			found = append(found, Spot{Path: strings.TrimRight(arg, "/")})
		}
	}
	if len(found) == 0 {
		return []Spot{{}}
	}
	return found
}

func (s Spot) narrowedBy(other Spot) Spot {
	if s.Host == "" {
		s.Host = other.Host
	}
	if len(other.Path) > len(s.Path) {
		s.Path = other.Path
	}
	return s
}

// Enclosing returns the spot and those around it on the same host, the narrowest
// first. The root of any host is not among them: a route there gets only what is left.
func (s Spot) Enclosing() (around []Spot) {
	if s.Host != "" {
		around = append(around, Spot{Host: s.Host})
	}
	for end := 1; end <= len(s.Path) && len(around) <= maxSegments; end++ {
		if end == len(s.Path) || s.Path[end] == '/' {
			around = append(around, Spot{s.Host, s.Path[:end]})
		}
	}
	slices.Reverse(around)
	return around
}
