package state

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTheStateOfARelation(t *testing.T) {
	a, fault := new("a"), &Fault{Cause: "bad"}
	for name, c := range map[string]struct {
		sender     sender
		state      State
		unreadable bool
	}{
		"unheard":                {sender{Reading: Unheard}, Waiting, false},
		"not yet accepted":       {sender{Pending: a}, Waiting, false},
		"accepted":               {sender{Accepted: a}, Ready, false},
		"published":              {sender{Accepted: a, Binding: Binding{Published: at("a")}}, Ready, false},
		"withdrawn and leaving":  {sender{Reading: Empty, Accepted: a, Binding: Binding{Published: at("a")}}, Waiting, false},
		"withdrawn and sticky":   {sender{Reading: Empty, Accepted: a}, Ready, false},
		"invalid":                {sender{Reading: Invalid, Accepted: a, Fault: fault}, Blocked, false},
		"contested":              {sender{Pending: a, Blocked: fault}, Blocked, false},
		"rejected with no cause": {sender{Accepted: a, Rejected: &Fault{}}, Ready, false},
		"unread":                 {sender{Reading: Unread, Accepted: a}, Ready, true},
		"unreachable":            {sender{Reading: Unreachable}, Waiting, true},
	} {
		t.Run(name, func(t *testing.T) {
			report := new(Endpoint[string]).Report(&record{Senders: []*sender{&c.sender, {Unit: "shop/0", Reading: Empty}}})
			assert.Equal(t, c.state, report.State)
			assert.Equal(t, c.unreadable, report.Unreadable)
		})
	}
	assert.True(t, new(Endpoint[string]).Report(&record{Shut: true}).Unreadable)
}

func TestAnInterfaceMaySayWhenARelationIsReady(t *testing.T) {
	l := newLab(t).holding("shop", "a")
	l.sender("blog")
	l.in.Rules.Ready = func(rec *record) bool { return rec.App == "blog" }
	assert.Equal(t, Waiting, l.in.Report(l.record("shop")).State)
	assert.Equal(t, Ready, l.in.Report(l.record("blog")).State)
}

func TestAReportNamesEachSenderAtFault(t *testing.T) {
	l := newLab(t).holding("shop", "a", "shop/0", "a")
	l.hear("shop", Seen[string]{Reading: Invalid, Fault: &Fault{Field: "port", Cause: "bad"}})
	rel := Relation{Endpoint: "in", ID: 1}
	assert.Equal(t, []Report{{Relation: rel, App: "shop", State: Blocked, Problems: []Problem{
		{Relation: rel, Sender: "shop", Field: "port", Cause: "bad", Held: true},
		{Relation: rel, Sender: "shop/0", Cause: "name a is held by in:1 shop", Contested: "name", Holder: "in:1 shop", HolderEndpoint: "in"},
	}}}, l.Reports())
	assert.Equal(t, "in:1 shop: port: bad", l.problems()[0])
}

func TestAReportDatesAStateThatHasNotChanged(t *testing.T) {
	var e Endpoint[string]
	assert.Equal(t, time.Unix(100, 0), e.Report(&record{State: Waiting, Since: 100}).Since)
	assert.Zero(t, e.Report(&record{State: Ready, Since: 100}).Since)
}

func TestReportsListLiveRelationsByID(t *testing.T) {
	x, y := &Endpoint[string]{Name: "x"}, &Endpoint[int]{Name: "y"}
	x.Meet(1)
	y.Meet(2)
	x.Meet(3)
	y.Meet(4).End()
	var got []string
	for _, report := range (&Table{Parts: []Part{x, y}}).Reports() {
		got = append(got, report.Relation.String())
	}
	assert.Equal(t, []string{"x:1", "y:2", "x:3"}, got)
}
