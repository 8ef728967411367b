package ledger

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// Claim is something that only one sender can have.
type Claim struct {
	Kind, Name string
	// Share lets senders that give the same value, if not empty, hold it together.
	Share string
}

// standing orders the claimants that come with something in hand.
type standing int

const (
	byRuling     standing = iota // A ruling says that it holds its claims.
	byPossession                 // Our own records say so.
	yielding                     // Its relation is unreachable, so it keeps only what no one else asks for.
)

// claimant is one sender in an allocation.
type claimant struct {
	standing standing
	rank     int // Of two holders of one standing whose claims have come to clash, the higher gives way.
	held     []Claim
	holds    bool          // It has an accepted request, even if that claims nothing.
	bids     iter.Seq[bid] // The best comes first. It is nil if the sender asks for nothing new.

	// The allocation sets these. With no bid won, holds says whether it kept what it had.
	won   *bid
	clash *clash

	party party // The allocation does not look inside it.
}

// bid is one way to satisfy a claimant.
type bid struct {
	claims  []Claim
	stopgap bool // Winning it leaves the claimant blocked.
	request any
	// concede, if not nil, returns the bid less the parts that need a contested claim.
	concede func(contested func(Claim) bool) (bid, bool)
}

// clash is a claim that another holds. The holder is nil for a reserved one.
type clash struct {
	claim  Claim
	holder *claimant
}

// allocate settles every claim. Claimants come in the order that breaks ties.
// A claim stays with its holder, and goes to the first who asks once it is free.
func allocate(reserved []Claim, claimants []*claimant) {
	reg := make(register, len(reserved)+len(claimants))
	reg.take(nil, reserved)
	ranked := slices.SortedStableFunc(slices.Values(claimants), func(x, y *claimant) int { return cmp.Compare(x.rank, y.rank) })
	reg.seat(ranked, byRuling)
	reg.seat(ranked, byPossession)

	var waiting []*claimant
	for _, c := range claimants {
		if c.bids != nil {
			waiting = append(waiting, c)
		}
	}
	waiting = reg.grant(waiting)
	for reg.trade(waiting) {
		waiting = reg.grant(waiting)
	}
	reg.seat(ranked, yielding)
}

// claimKey is what two claims have in common if they contest each other.
type claimKey struct{ kind, name string }

func (c Claim) key() claimKey { return claimKey{c.Kind, c.Name} }

// seat is who has one claim. The holder is nil if the claim is reserved.
type seat struct {
	share   string
	holder  *claimant
	sharers []*claimant // They hold the claim together with the holder.
}

// admits reports whether claim can be held together with those in the seat.
func (s seat) admits(claim Claim) bool { return claim.Share != "" && claim.Share == s.share }

// register says who holds each claim.
type register map[claimKey]seat

// seat gives the claimants of one standing what they came with, unless a better
// standing has it.
func (reg register) seat(claimants []*claimant, standing standing) {
	for _, c := range claimants {
		if c.standing != standing || !c.holds || c.won != nil {
			continue
		}
		if c.clash = reg.conflict(c, c.held); c.clash == nil {
			reg.take(c, c.held)
		} else {
			c.held, c.holds = nil, false
		}
	}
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
		if less, can := b.concede(contested); can && reg.try(c, less) {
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
	if clash := reg.conflict(c, b.claims); clash != nil {
		c.clash = cmp.Or(c.clash, clash)
		return false
	}
	reg.release(c)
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
			return &clash{claim, s.holder}
		case len(s.sharers) > 0:
			return &clash{claim, s.sharers[0]}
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
			s = seat{share: claim.Share, holder: c}
		case s.share != claim.Share: // Its holder asks in two ways, so it shares with none.
			s.share = ""
		case s.holder != c && (len(s.sharers) == 0 || s.sharers[len(s.sharers)-1] != c):
			s.sharers = append(s.sharers, c)
		}
		reg[key] = s
	}
}

// release gives up all that c holds. A shared claim passes to its next sharer.
func (reg register) release(c *claimant) {
	for _, claim := range c.held {
		key := claim.key()
		s, taken := reg[key]
		switch {
		case !taken: // The claim was listed twice.
			continue
		case s.holder != c:
			s.sharers = slices.DeleteFunc(s.sharers, func(sharer *claimant) bool { return sharer == c })
		case len(s.sharers) > 0:
			s.holder, s.sharers = s.sharers[0], s.sharers[1:]
		default:
			delete(reg, key)
			continue
		}
		reg[key] = s
	}
}

// Claims converts claims from the public type of the same shape. It folds the case
// of those that are on host names.
func Claims[C ~struct{ Kind, Name, Share string }](public []C) []Claim {
	claims := make([]Claim, len(public))
	for i, claim := range public {
		c := Claim(claim)
		if lower := strings.ToLower(c.Name); lower != c.Name && strings.Contains(strings.ToLower(c.Kind), "host") {
			c.Name = lower
		}
		claims[i] = c
	}
	return claims
}
