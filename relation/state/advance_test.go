package state

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheGate(t *testing.T) {
	type replicas = map[Unit]Progress
	next := &Address{Port: 8000, URL: "gw:8000"}
	moving := Binding{Published: at("a"), Next: next, Since: 5}
	lacks := func(port int) func(Address) string {
		return func(a Address) string { return map[int]string{port: "the Service"}[a.Port] }
	}
	for name, c := range map[string]struct {
		evidence Evidence
		waitsFor string
	}{
		"all serve it, or a later revision": {Evidence{Replicas: replicas{"edge/0": {Rev: 5}, "edge/1": {Rev: 6}}}, ""},
		"no replica takes traffic":          {Evidence{}, "a replica to take traffic"},
		"two are behind":                    {Evidence{Replicas: replicas{"edge/2": {}, "edge/1": {Rev: 5}, "edge/0": {Rev: 4}}}, "edge/0 and edge/2 to serve it"},
		"its port is not bound":             {Evidence{Replicas: replicas{"edge/0": {5, []int{8000}}}}, "edge/0 to serve it"},
		"another port is not bound":         {Evidence{Replicas: replicas{"edge/0": {5, []int{9000}}}}, ""},
		"it meets an obstacle":              {Evidence{replicas{"edge/0": {Rev: 5}}, lacks(8000)}, "the Service"},
		"another address meets one":         {Evidence{replicas{"edge/0": {Rev: 5}}, lacks(9000)}, ""},
		"replicas are named first":          {Evidence{replicas{"edge/0": {}}, lacks(8000)}, "edge/0 to serve it"},
	} {
		t.Run(name, func(t *testing.T) {
			got, waits := moving.Advance(&c.evidence)
			if c.waitsFor == "" {
				assert.Equal(t, Binding{Published: next}, got)
				assert.Empty(t, waits)
				return
			}
			assert.Equal(t, moving, got)
			assert.Equal(t, []Wait{{URL: "gw:8000", For: c.waitsFor}}, waits)
		})
	}
}

func TestAnAddressWithNoURLIsNeitherPublishedNorAwaited(t *testing.T) {
	b := Binding{Published: at("a"), Next: &Address{Path: "b"}, Since: 1}
	for rev := range uint64(2) {
		got, waits := b.Advance(served(rev))
		assert.Equal(t, b, got)
		assert.Empty(t, waits)
	}
}

func TestACededURLIsTakenBackUntilItsRouteIsReady(t *testing.T) {
	got, waits := Binding{Published: at("a"), Next: at("b"), Since: 2, Ceded: true}.Advance(served(1))
	assert.Equal(t, Binding{Next: at("b"), Since: 2}, got)
	assert.Len(t, waits, 1)

	got, _ = Binding{Published: at("a"), Ceded: true}.Advance(served(1))
	assert.Zero(t, got)
}

func TestAdvanceReturnsTheSameRecordIfNoURLChanges(t *testing.T) {
	l := newProxy(t, true).holding("shop/0", "a")
	l.sender("shop")
	l.preparing("shop/1", "b")
	l.preparing("shop/2", "c")
	next, waits := Advance(l.record("shop"), served(1))
	assert.Same(t, l.record("shop"), next)
	assert.Equal(t, []Wait{{"http://gw/b", "edge/0 to serve it"}, {"http://gw/c", "edge/0 to serve it"}}, waits)
}

// The caller goes on with the old record if Juju refuses the write.
func TestAdvanceLeavesTheOldRecordAsItWas(t *testing.T) {
	l := newProxy(t, true).holding("shop/0", "a")
	l.preparing("shop/0", "b")
	l.preparing("shop/1", "c")
	next, waits := Advance(l.record("shop"), served(l.Rev))
	assert.Empty(t, waits)
	assert.Equal(t, "accepted=b published=b", describe(next.Sender("shop/0")))
	assert.Equal(t, "accepted=c published=c", describe(next.Sender("shop/1")))
	assert.Equal(t, "accepted=b published=a next=b", l.show("shop/0"))
	assert.Equal(t, "accepted=c next=c", l.show("shop/1"))
}

func TestAWithdrawalWaitsForNoReplica(t *testing.T) {
	l := newProxy(t, true).holding("shop", "a")
	l.preparing("shop", "b")
	l.hear("shop", Seen[string]{Reading: Empty})
	l.Decide(nil)
	l.advance(&Evidence{})
	assert.Equal(t, "empty", l.show("shop"))
}

func TestARouteThatTheProxyComesToRefuseLosesItsURLMeanwhile(t *testing.T) {
	l := newProxy(t, true).holding("shop", "a")
	l.in.Rules.Check = func(*record, *sender, *string) error { return errors.New("no") }
	l.hook()
	assert.Equal(t, "accepted=a blocked", l.show("shop"))
	l.in.Rules.Check = nil
	l.hook()
	assert.Equal(t, "accepted=a published=a", l.show("shop"))
}

func TestAnUnreachableSenderDoesNotMove(t *testing.T) {
	l := newProxy(t, true).holding("shop", "a")
	l.preparing("shop", "b")
	l.hear("shop", Seen[string]{Reading: Unreachable})
	l.hook()
	assert.Equal(t, "unreachable accepted=b published=a next=b", l.show("shop"))
}
