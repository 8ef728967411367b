package state

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARecordKeepsItsSendersInOrder(t *testing.T) {
	var rec record
	one := rec.Meet("shop/1")
	rec.Meet("")
	rec.Meet("shop/0")
	assert.Equal(t, []*sender{{Reading: Unheard}, {Unit: "shop/0", Reading: Unheard}, {Unit: "shop/1", Reading: Unheard}}, rec.Senders)
	assert.Same(t, one, rec.Meet("shop/1"))
	assert.Same(t, one, rec.Sender("shop/1"))
	assert.Nil(t, rec.Sender("shop/2"))
}

func TestAnEndpointKeepsItsRecordsInOrder(t *testing.T) {
	e := Endpoint[string]{Name: "in"}
	assert.Nil(t, e.Oldest())
	ten, two, five := e.Meet(10), e.Meet(2), e.Meet(5)
	assert.Equal(t, []*record{two, five, ten}, e.Records)
	assert.Same(t, five, e.Meet(5))
	assert.Same(t, five, e.Record(5))
	assert.Nil(t, e.Record(3))
	assert.Equal(t, Relation{Endpoint: "in", ID: 10}, e.Relation(ten))

	app := five.Meet("")
	two.Meet("")
	two.End()
	assert.Equal(t, []*record{five, ten}, slices.Collect(e.Live()))
	assert.Same(t, app, e.Oldest())
}

func TestABrokenRelationWithdrawsOnlyItsRoutes(t *testing.T) {
	route := &sender{Accepted: new("a"), Binding: Binding{Published: at("a")}}
	backend := &sender{Unit: "shop/0", Accepted: new("host")}
	rec := record{Senders: []*sender{route, backend}}
	rec.End()
	assert.True(t, rec.Ended)
	assert.Equal(t, "gone accepted=a published=a", describe(route))
	assert.Equal(t, "accepted=host", describe(backend))
}

func TestARecordOutOfOrderIsUnsound(t *testing.T) {
	for text, want := range map[string]bool{
		`{}`:                                   true,
		`{"senders":[{},{"unit":"shop/0"}]}`:   true,
		`{"senders":[{"unit":"shop/0"},{}]}`:   false,
		`{"senders":[null,{"unit":"shop/0"}]}`: false,
	} {
		var rec record
		require.NoError(t, json.Unmarshal([]byte(text), &rec))
		assert.Equal(t, want, rec.Sound(), text)
	}
}

// Replicas of different releases read each other's records, so the keys must not change.
func TestTheStoredFormOfARecord(t *testing.T) {
	const stored = `{"app": "shop", "shut": true, "state": "blocked", "since": 1700000000, "senders": [{}, {
		"unit": "shop/0", "reading": "invalid", "accepted": "a", "pending": "b", "salvage": "c",
		"fault": {"field": "port", "cause": "bad"},
		"blocked": {"cause": "held", "contested": "name", "holder": "in:2 blog"},
		"fallback": {}, "rejected": {"cause": ""},
		"published": {"scheme": "https", "host": "h", "port": 443, "path": "/p", "name": "n", "url": "https://h/p"},
		"next": {}, "since": 7, "ceded": true, "alias": "store/0"}]}`
	rec := record{App: "shop", Shut: true, State: Blocked, Since: 1700000000, Senders: []*sender{{}, {
		Unit: "shop/0", Reading: Invalid, Accepted: new("a"), Pending: new("b"), Salvage: new("c"),
		Fault:    &Fault{Field: "port", Cause: "bad"},
		Blocked:  &Fault{Cause: "held", Contested: "name", Holder: "in:2 blog"},
		Fallback: &Fallback[string]{}, Rejected: &Fault{}, Alias: "store/0",
		Binding: Binding{Published: &Address{HTTPS, "h", 443, "/p", "n", "https://h/p"}, Next: &Address{}, Since: 7, Ceded: true},
	}}}
	var decoded record
	require.NoError(t, json.Unmarshal([]byte(stored), &decoded))
	assert.Equal(t, rec, decoded)

	// What belongs to one hook is not stored.
	s := rec.Senders[1]
	rec.ID, rec.Ended, s.Fault.Passing, s.unserved, s.traded, s.cancelled = 3, true, true, true, true, at("x")
	text, err := json.Marshal(rec)
	require.NoError(t, err)
	assert.JSONEq(t, stored, string(text))
}

func TestARefusedWriteEndsOnlyTheRoutesThatWereWithdrawn(t *testing.T) {
	moving := Binding{Published: at("a"), Next: at("b"), Since: 1}
	withdrawn := &sender{Reading: Empty, Accepted: new("b"), Binding: moving}
	staying := &sender{Accepted: new("b"), Binding: moving}
	sticky := &sender{Reading: Empty, Accepted: new("c")}
	rec := record{Senders: []*sender{withdrawn, staying, sticky}}
	rec.Refuse()
	assert.True(t, rec.Shut)
	assert.Equal(t, &sender{Reading: Empty, Binding: Binding{Published: at("a"), Ceded: true}}, withdrawn, "a new request must pass the gate again")
	assert.Equal(t, "accepted=b published=a next=b", describe(staying))
	assert.Equal(t, "empty accepted=c", describe(sticky))
}
