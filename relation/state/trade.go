package state

import "slices"

// A trade serves holders that wait only for each other, such as two applications
// that swap names. Each is willing to let go, but none can move first.

// trade moves every cycle of waiting holders that can move as a whole, and
// reports whether any did. A cycle that is stuck holds up only itself.
func (reg register) trade(waiting []*claimant) (moved bool) {
	best, waitsFor := map[*claimant]bid{}, map[*claimant][]*claimant{}
	for _, c := range waiting {
		if !c.holds {
			continue // It has nothing to give in return.
		}
		for b := range c.bids {
			best[c], waitsFor[c] = b, reg.obstacles(b.claims)
			break
		}
	}
	for _, cycle := range cycles(waiting, waitsFor) {
		moved = reg.moveTogether(cycle, best) || moved
	}
	return moved
}

// obstacles returns everyone who holds one of claims and does not share it on
// the same terms.
func (reg register) obstacles(claims []Claim) (holders []*claimant) {
	for _, claim := range claims {
		s, taken := reg[claim.key()]
		if taken && !s.admits(claim) {
			holders = append(append(holders, s.holder), s.sharers...)
		}
	}
	return holders
}

// moveTogether gives each member its best bid, or else leaves all as they were.
func (reg register) moveTogether(members []*claimant, best map[*claimant]bid) bool {
	before := make([]claimant, len(members))
	for i, c := range members {
		before[i] = *c
		reg.release(c)
		if c.preparing { // A trade skips the gate, so it hands over only what is published.
			c.left = slices.DeleteFunc(slices.Clone(c.held), func(claim Claim) bool { return slices.Contains(c.published, claim) })
			reg.take(c, c.left)
		}
	}
	for _, c := range members {
		if reg.conflict(c, best[c].claims) == nil {
			reg.win(c, best[c])
			c.traded = true
			continue
		}
		for _, member := range members {
			reg.release(member)
		}
		for i, c := range members {
			*c = before[i]
			reg.take(c, slices.Concat(c.held, c.left))
		}
		return false
	}
	return true
}

// cycles returns the groups of two or more claimants in which each waits, directly
// or through others, for all the rest. A group comes after those that it waits for.
// This is Tarjan's algorithm for strongly connected components.
func cycles(claimants []*claimant, waitsFor map[*claimant][]*claimant) (groups [][]*claimant) {
	var path []*claimant             // These are visited, and not yet given to a group.
	place := map[*claimant]int{}     // This is where each visited claimant went on the path.
	finished := map[*claimant]bool{} // These have been taken off the path again.
	// visit returns the earliest place on the path that c leads back to.
	var visit func(c *claimant) int
	visit = func(c *claimant) int {
		if finished[c] {
			return len(path)
		}
		at, visited := place[c]
		if visited {
			return at
		}
		at = len(path)
		path, place[c] = append(path, c), at
		earliest := at
		for _, other := range waitsFor[c] {
			earliest = min(earliest, visit(other))
		}
		if earliest == at {
			group := slices.Clone(path[at:])
			for _, member := range group {
				finished[member] = true
			}
			path = path[:at]
			if len(group) > 1 {
				groups = append(groups, group)
			}
		}
		return earliest
	}
	for _, c := range claimants {
		visit(c)
	}
	return groups
}
