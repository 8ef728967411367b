package state

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// asks returns a claimant that holds some words and bids for others, best first.
// A bid that starts with "~" is a stopgap.
func asks(holds string, bids ...string) *claimant {
	c := &claimant{held: names(holds), holds: holds != ""}
	if len(bids) > 0 {
		c.bids = func(yield func(bid) bool) {
			for _, words := range bids {
				words, stopgap := strings.CutPrefix(words, "~")
				if !yield(bid{claims: names(words), stopgap: stopgap}) {
					return
				}
			}
		}
	}
	return c
}

func yielding(c *claimant) *claimant {
	c.yields = true
	return c
}

func ranked(rank int, c *claimant) *claimant {
	c.rank = rank
	return c
}

func lingering(c *claimant) *claimant {
	c.lingers = true
	return c
}

// outcome is what a claimant ends with, then "!" and the claim that blocks it.
func outcome(c *claimant) string {
	var words []string
	for _, claim := range c.held {
		words = append(words, claim.Name)
	}
	if c.clash != nil {
		words = append(words, "!"+c.clash.claim.Name)
	}
	return strings.Join(words, " ")
}

func TestAllocate(t *testing.T) {
	for name, c := range map[string]struct {
		reserved  string
		claimants []*claimant
		want      []string
	}{
		"the first of two newcomers wins":       {"", []*claimant{asks("", "a"), asks("", "a")}, []string{"a", "!a"}},
		"a holder beats an earlier newcomer":    {"", []*claimant{asks("", "a"), asks("a", "a")}, []string{"!a", "a"}},
		"a blocked mover keeps what it had":     {"", []*claimant{asks("a", "b"), asks("b")}, []string{"a !b", "b"}},
		"of two holders the first stays":        {"", []*claimant{asks("a", "a"), asks("a", "a")}, []string{"a", "!a"}},
		"unless its rank is higher":             {"", []*claimant{ranked(1, asks("a", "a")), asks("a", "a")}, []string{"!a", "a"}},
		"a reservation unseats a holder":        {"a", []*claimant{asks("a", "a")}, []string{"!a"}},
		"what lingers is not granted":           {"", []*claimant{lingering(asks("a", "b")), asks("", "a")}, []string{"b", "!a"}},
		"but it can be traded":                  {"", []*claimant{lingering(asks("a", "b")), lingering(asks("b", "a"))}, []string{"b", "a"}},
		"a share passes to the next sharer":     {"", []*claimant{asks("a=x", "b"), asks("a=x"), asks("", "a")}, []string{"b", "a", "!a"}},
		"and is free when all have left":        {"", []*claimant{asks("a=x", "b"), asks("a=x a=x", "c"), asks("a=x", "d"), asks("", "a")}, []string{"b", "c", "d", "a"}},
		"a last sharer may take it all":         {"", []*claimant{asks("a=x a=x", "a"), asks("a=x", "b")}, []string{"a", "b"}},
		"the clash is that of the best bid":     {"a b", []*claimant{asks("", "a", "b")}, []string{"!a"}},
		"what is let go is granted at once":     {"", []*claimant{asks("", "a"), asks("a", "b"), asks("b", "c")}, []string{"a", "b", "c"}},
		"two trade names":                       {"", []*claimant{asks("a", "b"), asks("b", "a")}, []string{"b", "a"}},
		"three go round":                        {"", []*claimant{asks("a", "b"), asks("b", "c"), asks("c", "a")}, []string{"b", "c", "a"}},
		"a trade that cannot finish is undone":  {"", []*claimant{asks("a", "b"), asks("b", "a c"), asks("c")}, []string{"a !b", "b !a", "c"}},
		"a stuck trade holds up no other":       {"", []*claimant{asks("a", "b"), asks("b", "a c"), asks("c"), asks("d", "e"), asks("e", "d")}, []string{"a !b", "b !a", "c", "e", "d"}},
		"nor does one who waits for a trader":   {"", []*claimant{asks("c", "a"), asks("a", "b"), asks("b", "a")}, []string{"c !a", "b", "a"}},
		"a trade may wait for another trade":    {"", []*claimant{asks("a", "b x"), asks("b", "a"), asks("c x", "d"), asks("d", "c")}, []string{"b x", "a", "d", "c"}},
		"a trade may wait for a move after one": {"", []*claimant{asks("a", "b y"), asks("b", "a"), asks("y", "x"), asks("c x", "d"), asks("d", "c")}, []string{"b y", "a", "x", "d", "c"}},
		"one trades with two at once":           {"", []*claimant{asks("a d", "b c"), asks("b", "a"), asks("c", "d")}, []string{"b c", "a", "d"}},
		"one trades with all who share":         {"", []*claimant{asks("a", "b"), asks("b=x", "a=x"), asks("b=x", "a=x")}, []string{"b", "a", "a"}},
		"a sharer need not move for a trade":    {"", []*claimant{asks("a", "b s=x"), asks("b", "a"), asks("c s=x", "a")}, []string{"b s", "a", "c s !a"}},
		"a trade gets nothing reserved":         {"r", []*claimant{asks("a", "b r"), asks("b", "a")}, []string{"a !b", "b !a"}},
		"what a trade frees goes to the first":  {"", []*claimant{asks("", "x"), asks("c", "x"), asks("a x", "b"), asks("b", "a")}, []string{"x", "c !x", "b", "a"}},
		"the unreachable yield":                 {"", []*claimant{yielding(asks("a")), asks("", "a")}, []string{"!a", "a"}},
		"but only if someone asks":              {"", []*claimant{yielding(asks("a")), asks("", "b")}, []string{"a", "b"}},
		"a second choice ends the clash":        {"", []*claimant{asks("a"), asks("", "a", "b")}, []string{"a", "b"}},
		"a stopgap does not":                    {"", []*claimant{asks("a"), asks("", "a", "~b")}, []string{"a", "b !a"}},
		"all or nothing":                        {"", []*claimant{asks("b"), asks("", "a b"), asks("", "a")}, []string{"b", "!b", "a"}},
		"equal shares go together":              {"", []*claimant{asks("a=x"), asks("", "a=x"), asks("", "a=y"), asks("", "a")}, []string{"a", "a", "!a", "!a"}},
		"a sharer cannot take it all":           {"", []*claimant{asks("a=x", "a"), asks("a=x")}, []string{"a !a", "a"}},
		"asking two ways shares with none":      {"", []*claimant{asks("a=x a"), asks("", "a=x")}, []string{"a a", "!a"}},
		"the reserved can only be shared":       {"a b=x", []*claimant{asks("", "a"), asks("", "b=x"), asks("", "b")}, []string{"!a", "b", "!b"}},
	} {
		t.Run(name, func(t *testing.T) {
			allocate(names(c.reserved), c.claimants)
			var got []string
			for _, claimant := range c.claimants {
				got = append(got, outcome(claimant))
			}
			assert.Equal(t, c.want, got)
		})
	}
}

func collide(a, b []Claim) bool {
	return slices.ContainsFunc(a, func(x Claim) bool {
		return slices.ContainsFunc(b, func(y Claim) bool { return x.Name == y.Name && (x.Share == "" || x.Share != y.Share) })
	})
}

// Whatever is asked, round after round: no two end up colliding, no holder is
// left with nothing, and whoever is blocked really is.
func TestAllocateInvariants(t *testing.T) {
	words := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(strings.Fields("a b c d e=x e=y e f=x")), 1, 2).Draw(t, "words"), " ")
	})
	rapid.Check(t, func(t *rapid.T) {
		held := make([][]Claim, rapid.IntRange(2, 5).Draw(t, "claimants"))
		for range 4 {
			claimants, wanted := make([]*claimant, len(held)), make([]string, len(held))
			for i := range held {
				wanted[i] = words.Draw(t, "wants")
				claimants[i] = asks("", wanted[i])
				claimants[i].held, claimants[i].holds = held[i], held[i] != nil
			}
			allocate(nil, claimants)
			for i, c := range claimants {
				blocked := false
				for j, other := range claimants {
					require.False(t, i != j && collide(c.held, other.held), "%d and %d collide", i, j)
					blocked = blocked || i != j && collide(names(wanted[i]), other.held)
				}
				require.Equal(t, blocked, c.clash != nil, "claimant %d", i)
				if blocked {
					require.Equal(t, held[i], c.held)
				} else {
					require.Equal(t, names(wanted[i]), c.held)
				}
				held[i] = c.held
			}
		}
	})
}

func TestTheCaseOfAClaimCountsOnlyFromItsFirstSlash(t *testing.T) {
	for name, contested := range map[string]bool{"Shop.Test/cart": true, "shop.test/Cart": false} {
		holder := &claimant{holds: true, held: []Claim{{Kind: "Adresse", Name: name}}}
		allocate([]Claim{{Kind: "Adresse", Name: "shop.test/cart"}, {Kind: "other", Name: name}}, []*claimant{holder})
		assert.Equal(t, contested, holder.clash != nil, name)
	}
}
