package schema

import (
	"slices"
	"strings"
)

// A Spot is a path and all below it, on one host. The host is empty for any, and
// the path is empty for the root.
type Spot struct{ Host, Path string }

// maxSegments is the depth of the deepest route that a router is told it is below.
const maxSegments = 8

// Spots returns places that together cover all that r matches.
func (r *Rule) Spots() (found []Spot) {
	for _, region := range r.Regions() {
		found = append(found, Spot{region.Host, strings.TrimRight(region.Path, "/")})
	}
	return found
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
