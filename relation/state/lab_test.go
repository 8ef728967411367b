package state

import (
	"encoding/json"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// In these tests a request is a string, and each word of it is a name to claim.
type (
	sender = Sender[string]
	record = Record[string]
	offer  = Offer[string]
)

// names makes claims of words. "a=x" is the name a, shared under x.
func names(words string) (claims []Claim) {
	for word := range strings.FieldsSeq(words) {
		name, share, _ := strings.Cut(word, "=")
		claims = append(claims, Claim{Kind: "name", Name: name, Share: share})
	}
	return claims
}

// at returns the address of a name.
func at(name string) *Address { return &Address{Path: name, URL: "http://gw/" + name} }

// served returns evidence that the one replica serves a revision.
func served(rev uint64) *Evidence {
	return &Evidence{Replicas: map[Unit]Progress{"edge/0": {Rev: rev}}}
}

// describe lists what is set in a sender.
func describe(s *sender) string {
	var words []string
	add := func(label, value string) { words = append(words, label+value) }
	add("", string(s.Reading))
	for i, request := range []*string{s.Accepted, s.Pending, s.Salvage} {
		if request != nil {
			add([]string{"accepted=", "pending=", "salvage="}[i], *request)
		}
	}
	for i, address := range []*Address{s.Published, s.Next} {
		if address != nil {
			add([]string{"published=", "next="}[i], address.Path)
		}
	}
	if s.Ceded {
		add("", "ceded")
	}
	for i, fault := range []*Fault{s.Fault, s.Rejected, s.Blocked} {
		if fault != nil {
			add("", []string{"fault", "rejected", "blocked"}[i])
		}
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

// lab is a table with one endpoint. Each application has one relation, numbered from 1.
type lab struct {
	Table
	in *Endpoint[string]
	t  *testing.T
}

// newLab returns a lab whose requests claim names, and get no address.
func newLab(t *testing.T) *lab {
	in := &Endpoint[string]{Name: "in"}
	in.Rules.Claims = func(_ *record, _ *sender, o offer) []Claim {
		if o.Address != nil {
			return names(o.Address.Path)
		}
		return names(*o.Request)
	}
	return &lab{Table{Parts: []Part{in}}, in, t}
}

// newProxy returns a lab that offers each request the address of its name.
func newProxy(t *testing.T, lingers bool) *lab {
	l := newLab(t)
	l.Lingers = lingers
	l.in.Rules.Offers = func(_ *record, _ *sender, wants *string) iter.Seq[offer] {
		if wants == nil {
			return slices.Values([]offer{})
		}
		return slices.Values([]offer{{Request: wants, Address: at(*wants)}})
	}
	return l
}

func (l *lab) record(app string) *record {
	i := slices.IndexFunc(l.in.Records, func(rec *record) bool { return rec.App == app })
	if i >= 0 {
		return l.in.Records[i]
	}
	rec := l.in.Meet(len(l.in.Records) + 1)
	rec.App = app
	return rec
}

// sender returns an application, such as "shop", or a unit, such as "shop/0".
func (l *lab) sender(name string) *sender {
	app := Unit(name).App()
	if app == name {
		return l.record(app).Meet("")
	}
	return l.record(app).Meet(Unit(name))
}

func (l *lab) hear(name string, seen Seen[string]) { l.sender(name).Hear(seen, l.in.Rules.Sticky) }
func (l *lab) ask(name, request string)            { l.hear(name, Seen[string]{Request: &request}) }
func (l *lab) show(name string) string             { return describe(l.sender(name)) }

// advance publishes what the evidence allows.
func (l *lab) advance(e *Evidence) {
	for i, rec := range l.in.Records {
		l.in.Records[i], _ = Advance(rec, e)
	}
}

// commit ends a hook, so that only what is stored remains.
func (l *lab) commit() {
	l.t.Helper()
	for i, rec := range l.in.Records {
		text, err := json.Marshal(rec)
		require.NoError(l.t, err)
		l.in.Records[i] = &record{ID: rec.ID}
		require.NoError(l.t, json.Unmarshal(text, l.in.Records[i]))
	}
	l.Table = Table{Rev: l.Rev + 1, Lingers: l.Lingers, Parts: l.Parts}
}

// hook is a whole hook in which the proxy loads everything.
func (l *lab) hook() {
	l.t.Helper()
	l.Decide(nil)
	l.in.Confirm()
	l.advance(served(l.Rev + 1))
	l.commit()
}

// holding takes pairs of a sender and a request, and has them accepted and published.
func (l *lab) holding(pairs ...string) *lab {
	l.t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		l.ask(pair[0], pair[1])
	}
	l.hook()
	return l
}

// preparing has a request accepted in a hook that publishes nothing.
func (l *lab) preparing(name, request string) {
	l.t.Helper()
	l.ask(name, request)
	l.Decide(nil)
	l.commit()
}

func (l *lab) problems() (problems []string) {
	for _, report := range l.Reports() {
		for _, problem := range report.Problems {
			problems = append(problems, problem.String())
		}
	}
	return problems
}
