package state

import (
	"cmp"
	"iter"
	"slices"
)

// claimant is one sender in an allocation.
type claimant struct {
	party party // The allocation does not look inside it.
	app   string

	holds bool    // It has an accepted request, even if that claims nothing.
	held  []Claim // those of the request at its target
	// published has the claims of the address that its URL names. They differ from held
	// while it is moving.
	published []Claim
	moving    bool
	preparing bool // Its target has a URL that is yet to be published.
	// lingers keeps all that it holds from others until the next allocation, unless it trades.
	lingers bool
	yields  bool          // Its relation is unreachable, so it keeps only what no one else asks for.
	rank    int           // Of two holders whose claims have come to clash, the higher gives way.
	bids    iter.Seq[bid] // best first; nil if the sender asks for nothing

	// The allocation sets the rest. With no bid won, holds says whether it kept its request.
	won      *bid
	clash    *clash
	left     []Claim // what it has registered besides held
	unseated bool    // Its target is another's.
	ceded    bool    // Its published address is another's.
	traded   bool
}

// bid is one way to satisfy a claimant.
type bid struct {
	claims  []Claim
	stopgap bool // Winning it leaves the claimant blocked.
	offer   any
	// concede, if not nil, returns the bid less the parts that need a contested claim.
	concede func(contested func(Claim) bool) (bid, bool)
}

// clash is a claim that another holds. The holder is nil for a reserved claim.
type clash struct {
	claim  Claim
	holder *claimant
	why    string // [Claim.Why] of the reserved claim
}

// allocate settles every claim. Claimants come in the order that breaks ties.
// A claim stays with its holder, and goes to the first who asks once it is free.
func allocate(reserved []Claim, claimants []*claimant) {
	reg := make(register, len(reserved)+len(claimants))
	reg.take(nil, reserved)
	ranked := slices.SortedStableFunc(slices.Values(claimants), func(x, y *claimant) int { return cmp.Compare(x.rank, y.rank) })
	var waiting []*claimant
	for _, c := range ranked {
		if !c.yields {
			reg.seat(c)
		}
	}
	for _, c := range claimants {
		if c.moving && c.lingers && !c.yields {
			reg.keepPublished(c)
		}
		if c.bids != nil {
			waiting = append(waiting, c)
		}
	}
	waiting = reg.grant(waiting)
	for reg.trade(waiting) {
		waiting = reg.grant(waiting)
	}
	for _, c := range ranked {
		if c.yields {
			reg.seat(c)
		}
	}
	for _, c := range claimants {
		if c.moving || c.unseated || c.won != nil && !slices.Equal(c.held, c.published) {
			reg.keepPublished(c)
		}
	}
}

// seat is who has one claim. The holder is nil if the claim is reserved.
type seat struct {
	share, why string
	holder     *claimant
	sharers    []*claimant // They hold the claim together with the holder.
}

// admits reports whether claim can be held together with those in the seat.
func (s seat) admits(claim Claim) bool { return claim.Share != "" && claim.Share == s.share }

// register says who holds each claim.
type register map[claimKey]seat

// seat gives a claimant what it came with, if that is free. A claimant that is moving,
// and cannot have its next address, goes back to its published one.
func (reg register) seat(c *claimant) {
	if !c.holds {
		return
	}
	c.clash = reg.conflict(c, c.held)
	c.unseated = c.clash != nil
	switch {
	case !c.unseated:
	case c.moving && reg.conflict(c, c.published) == nil:
		c.held = c.published
	default:
		c.held, c.holds = nil, false
	}
	reg.take(c, c.held)
}

// keepPublished registers the address that a claimant is leaving, or notes that it is
// another's. The same sender on another relation serves the same backends, and takes nothing away.
func (reg register) keepPublished(c *claimant) {
	clash := reg.conflict(c, c.published)
	if clash == nil {
		reg.take(c, c.published)
		c.left = append(c.left, c.published...)
	}
	c.ceded = clash != nil && (clash.holder == nil || clash.holder.app != c.app || clash.holder.party.unit() != c.party.unit())
}

// grant gives each claimant its best bid that is free, and returns those that
// are still blocked. It goes round again while a move lets go of anything.
func (reg register) grant(waiting []*claimant) []*claimant {
	for again := true; again; {
		again = false
		waiting = slices.DeleteFunc(waiting, func(c *claimant) bool {
			held := c.held
			reg.tryBids(c)
			again = again || len(held) > 0 && !slices.Equal(held, c.held)
			return c.clash == nil
		})
	}
	return waiting
}

// tryBids gives c the first of its bids that is free, and notes what stood in the
// way of a better one if that leaves c blocked.
func (reg register) tryBids(c *claimant) {
	c.clash = nil
	contested := func(claim Claim) bool { return reg.conflict(c, []Claim{claim}) != nil }
	for b := range c.bids {
		if reg.try(c, b) {
			if !b.stopgap {
				c.clash = nil
			}
			return
		}
		if b.concede == nil {
			continue
		}
		less, can := b.concede(contested)
		if can && reg.try(c, less) {
			return
		}
	}
}

// try gives c a bid if it is free, and otherwise notes the first clash.
func (reg register) try(c *claimant, b bid) bool {
	if c.holds && slices.Equal(b.claims, c.held) {
		c.won = &b
		return true
	}
	clash := reg.conflict(c, b.claims)
	if clash != nil {
		c.clash = cmp.Or(c.clash, clash)
		return false
	}
	if c.lingers {
		c.left = append(c.left, c.held...)
	} else {
		reg.release(c)
	}
	reg.win(c, b)
	return true
}

func (reg register) win(c *claimant, b bid) {
	c.held, c.holds, c.won = b.claims, true, &b
	reg.take(c, b.claims)
}

// conflict returns the first of claims that someone other than c stands in the way of.
func (reg register) conflict(c *claimant, claims []Claim) *clash {
	for _, claim := range claims {
		s, taken := reg[claim.key()]
		switch {
		case !taken, s.admits(claim):
		case s.holder != c:
			return &clash{claim, s.holder, s.why}
		case len(s.sharers) > 0:
			return &clash{claim: claim, holder: s.sharers[0]}
		}
	}
	return nil
}

// take seats c on claims that are free or shared.
func (reg register) take(c *claimant, claims []Claim) {
	for _, claim := range claims {
		key := claim.key()
		s, taken := reg[key]
		switch {
		case !taken:
			s = seat{share: claim.Share, why: claim.Why, holder: c}
		case s.share != claim.Share: // Its holder asks in two ways, so it shares with none.
			s.share = ""
		case s.holder != c && (len(s.sharers) == 0 || s.sharers[len(s.sharers)-1] != c):
			s.sharers = append(s.sharers, c)
		}
		reg[key] = s
	}
}

// release gives up all that c has registered. A shared claim passes to its next sharer.
func (reg register) release(c *claimant) {
	for _, claim := range slices.Concat(c.held, c.left) {
		key := claim.key()
		s, taken := reg[key]
		if !taken { // The claim was listed twice.
			continue
		}
		s.sharers = slices.DeleteFunc(s.sharers, func(sharer *claimant) bool { return sharer == c })
		switch {
		case s.holder != c:
		case len(s.sharers) > 0:
			s.holder, s.sharers = s.sharers[0], s.sharers[1:]
		default:
			delete(reg, key)
			continue
		}
		reg[key] = s
	}
	c.left = nil
}
