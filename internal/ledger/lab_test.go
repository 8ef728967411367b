package ledger_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/ledger"
)

// In these tests a request is a name, and each name is a claim.
type (
	record = ledger.Record[string]
	sender = ledger.Sender[string]
	table  = ledger.Table[string]
)

func decodeName(bag hooks.Bag) (*string, error) {
	switch name := bag["name"]; name {
	case "":
		return nil, nil
	case "bad":
		return nil, ledger.Expected("name", "a good one", name)
	case "early":
		return nil, &ledger.Fault{Cause: "too early", Passing: true}
	case "broken":
		return nil, errors.New("cannot judge it")
	default:
		return &name, nil
	}
}

func claimName(_ *record, _ *sender, name *string) []ledger.Claim {
	return []ledger.Claim{{Kind: "name", Name: *name}}
}

// lab is a model with a charm, "edge", that tracks the endpoint "in".
type lab struct {
	*harness.Model
	t    *testing.T
	edge *harness.App

	options  ledger.Options
	spec     ledger.Spec[string]
	reserved []ledger.Claim
	before   func(*ledger.Ledger, *table)       // It runs before Decide.
	after    func(*ledger.Ledger, *table) error // It runs between Decide and Commit.
	skip     bool                               // The charm returns early.

	// These are as each unit's last hook left them.
	ledgers map[hooks.Unit]*ledger.Ledger
	tables  map[hooks.Unit]*table
	failure error
}

func newLab(t *testing.T, options ...harness.Option) *lab {
	return newBareLab(t, append(options, harness.Peer("peers"))...)
}

// newBareLab is newLab for a charm whose metadata gives its peers.
func newBareLab(t *testing.T, options ...harness.Option) *lab {
	t.Parallel()
	l := &lab{
		Model: harness.NewModel(t, "lab"), t: t,
		options: ledger.Options{Key: "k", Peers: "peers", Now: time.Unix(100, 0)},
		spec:    ledger.Spec[string]{Endpoint: "in", App: decodeName, Unit: decodeName, Claims: claimName},
		ledgers: map[hooks.Unit]*ledger.Ledger{}, tables: map[hooks.Unit]*table{},
	}
	l.edge = l.Deploy("edge", func(h *hooks.Hook) error {
		if !l.skip {
			l.failure = l.charm(h)
		}
		return nil
	}, options...)
	return l
}

func (l *lab) charm(h *hooks.Hook) error {
	options := l.options
	options.Resync = h.Event.Name == "resync"
	opened, err := ledger.Open(h, options)
	if err != nil {
		return err
	}
	t, err := ledger.Track(opened, l.spec)
	if err != nil {
		return err
	}
	l.ledgers[h.Unit], l.tables[h.Unit] = opened, t
	if l.before != nil {
		l.before(opened, t)
	}
	opened.Decide(l.reserved)
	if l.after != nil {
		if err := l.after(opened, t); err != nil {
			return err
		}
	}
	return opened.Commit()
}

func (l *lab) ledger(unit int) *ledger.Ledger {
	return l.ledgers[hooks.Unit(fmt.Sprint("edge/", unit))]
}

func (l *lab) table(unit int) *table { return l.tables[hooks.Unit(fmt.Sprint("edge/", unit))] }

// served lists the names that a unit serves.
func (l *lab) served(unit int) string { return strings.Join(l.table(unit).Served(), " ") }

func (l *lab) problems() string { return fmt.Sprint(l.table(0).Problems()) }

// do settles the model after an event, and returns the tools that were called.
func (l *lab) do(event func()) string {
	before := len(l.Runs())
	event()
	l.Settle()
	var tools []string
	for _, run := range l.Runs()[before:] {
		for _, call := range run.Calls {
			if call.Tool != "state-get" && call.Tool != "is-leader" {
				tools = append(tools, strings.TrimPrefix(call.Tool, "relation-"))
			}
		}
	}
	return strings.Join(tools, " ")
}

func (l *lab) act(name string) string { return l.do(func() { l.edge.Unit(0).RunAction(name, nil) }) }

func (l *lab) configure() { l.edge.Configure(harness.Config{"change": len(l.Runs())}) }

// setState changes keys of the first unit's state behind its back.
func (l *lab) setState(changes map[string]string) {
	state := l.edge.Unit(0).State()
	for key, value := range changes {
		if state[key] = value; value == "" {
			delete(state, key)
		}
	}
	l.edge.Unit(0).ReplaceState(state)
}

func (l *lab) peers() *harness.Relation { return l.edge.Relations("peers")[0] }

// requirer is an application with no charm.
type requirer struct {
	*harness.App
	lab *lab
	rel *harness.Relation
}

// ask adds a requirer that asks for its own name.
func (l *lab) ask(name string, options ...harness.Option) requirer {
	r := requirer{App: l.Deploy(name, nil, options...), lab: l, rel: l.Relate("edge:in", name+":out")}
	r.say(name)
	return r
}

func (r requirer) say(name string) string {
	return r.lab.do(func() { r.rel.SetAppBag(r.App, harness.Bag{"name": name}) })
}

func (r requirer) unitSays(unit int, name string) string {
	return r.lab.do(func() { r.rel.SetUnitBag(r.Unit(unit), harness.Bag{"name": name}) })
}

func (r requirer) answer() harness.Bag { return r.rel.AppBag(r.lab.edge) }
