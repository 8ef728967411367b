package relation_test

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
)

// lab is a model with a provider, "edge", whose requirers' bags the test writes.
type lab struct {
	*harness.Model
	t    testing.TB
	edge *harness.App

	// What the provider is to do.
	policy   relation.Policy
	reserved []relation.Claim
	base     string
	failure  error // of its proxy, which then publishes nothing
	adopt    []relation.Route
	reject   func(relation.Route) error // its proxy's verdict on an accepted route
	backup   string
	peers    string // empty for a table in unit state

	seen map[hooks.Unit]view
}

// view is what a unit of the provider was given in its latest hook.
type view struct {
	routes  []relation.Route
	reports []relation.Report
}

func newLab(t testing.TB, options ...harness.Option) *lab {
	l := emptyLab(t)
	l.edge = l.Deploy("edge", l.provide, append(options, harness.Peer("peers"))...)
	return l
}

// loneLab has a provider with no peers, and shop's route.
func loneLab(t testing.TB) (*lab, workload) {
	l := newLab(t)
	l.peers = ""
	shop := l.ask("shop", 1)
	l.Settle()
	return l, shop
}

// oldLab has a provider with no charm yet, as a predecessor would be.
func oldLab(t testing.TB, options ...harness.Option) *lab {
	l := emptyLab(t)
	l.edge = l.Deploy("edge", nil, append(options, harness.Peer("peers"))...)
	return l
}

func emptyLab(t testing.TB, options ...harness.ModelOption) *lab {
	return &lab{Model: harness.NewModel(t, "lab", options...), t: t, base: "http://edge.test/", peers: "peers", seen: map[hooks.Unit]view{}}
}

func (l *lab) provide(h *hooks.Hook) error {
	ledger, err := relation.Open(h, relation.Options{Peers: l.peers, Resync: h.Event.Name == "resync", Backup: l.backup})
	if err != nil {
		return err
	}
	p, err := ledger.Provide(relation.Endpoints{PerApp: "ingress", PerUnit: "per-unit"}, l.policy)
	if err != nil {
		return err
	}
	for _, route := range l.adopt {
		p.Adopt(route)
	}
	ledger.Decide(l.reserved...)
	for _, route := range p.Routes() {
		if l.reject != nil && l.reject(route) != nil {
			p.Reject(route, l.reject(route))
		}
	}
	if l.failure != nil {
		p.Report(l.failure)
	} else {
		p.Publish(func(r relation.Route) string { return l.base + r.Prefix })
	}
	if err := p.Commit(); err != nil {
		return err
	}
	l.seen[h.Unit] = view{p.Routes(), ledger.Reports()}
	return h.SetStatus(p.Status())
}

// routes returns the leader's, less their models and the URL in each place.
func (l *lab) routes() []relation.Route {
	routes := slices.Clone(l.seen[l.edge.Leader().Name()].routes)
	for i := range routes {
		routes[i].Foreign, routes[i].Place.URL = "", ""
	}
	return routes
}

func (l *lab) status() hooks.Status { return l.edge.Leader().Status() }

// served lists the leader's routes, each as "prefix host,host:port".
func (l *lab) served() []string { return l.servedBy(l.edge.Leader()) }

func (l *lab) servedBy(unit *harness.Unit) []string { return lines(l.seen[unit.Name()].routes) }

func lines(routes []relation.Route) (lines []string) {
	for _, r := range routes {
		lines = append(lines, r.Prefix+" "+strings.Join(r.Hosts, ",")+":"+strconv.Itoa(r.Port))
	}
	return lines
}

// workload is a requirer with no charm.
type workload struct {
	*harness.App
	lab *lab
	rel *harness.Relation
}

// relate adds a requirer that has yet to say anything.
func (l *lab) relate(endpoint, name string, options ...harness.Option) workload {
	app := l.Deploy(name, nil, options...)
	return workload{app, l, l.Relate("edge:"+endpoint, name+":ingress")}
}

// ask adds a requirer of ingress version 2, whose units are hosts "<name>-<n>".
func (l *lab) ask(name string, units int, options ...harness.Option) workload {
	w := l.relate("ingress", name, append(options, harness.Units(units))...)
	w.rel.SetAppBag(w.App, v2Bag(name))
	for _, unit := range w.Units() {
		w.rel.SetUnitBag(unit, harness.Bag{"host": strconv.Quote(hostOf(unit))})
	}
	return w
}

// askPerUnit is ask for ingress_per_unit.
func (l *lab) askPerUnit(name string, units int, changes harness.Bag) workload {
	w := l.relate("per-unit", name, harness.Units(units))
	for _, unit := range w.Units() {
		w.rel.SetUnitBag(unit, with(harness.Bag{"model": "lab", "name": string(unit.Name()), "host": hostOf(unit), "port": "9090"}, changes))
	}
	return w
}

func hostOf(unit *harness.Unit) string { return strings.ReplaceAll(string(unit.Name()), "/", "-") }

func v2Bag(name string) harness.Bag {
	return harness.Bag{"model": `"lab"`, "name": strconv.Quote(name), "port": "8080"}
}

func v1Bag(name string) harness.Bag {
	return harness.Bag{"model": "lab", "name": name, "host": "leader", "port": "8080"}
}

func with(bag, changes harness.Bag) harness.Bag {
	bag = maps.Clone(bag)
	maps.Copy(bag, changes)
	return bag
}

// say changes the application's bag, and settles the model.
func (w workload) say(changes harness.Bag) {
	w.rel.SetAppBag(w.App, changes)
	w.lab.Settle()
}

// unitSays changes a unit's bag, and settles the model.
func (w workload) unitSays(number int, changes harness.Bag) {
	w.rel.SetUnitBag(w.Unit(number), changes)
	w.lab.Settle()
}

// answer is what the provider has published.
func (w workload) answer() string { return w.rel.AppBag(w.lab.edge)["ingress"] }

func (w workload) id() hooks.Relation { return w.report().Relation }

func (w workload) report() relation.Report {
	w.lab.t.Helper()
	for _, report := range w.lab.seen[w.lab.edge.Leader().Name()].reports {
		if report.Relation.ID == w.rel.ID() {
			return report
		}
	}
	w.lab.t.Fatalf("there is no report on %s", w.rel)
	return relation.Report{}
}

// problem returns the relation's one problem, which must block it and the unit.
func (w workload) problem() relation.Problem {
	t := w.lab.t
	t.Helper()
	report := w.report()
	require.Len(t, report.Problems, 1)
	assert.Equal(t, relation.Blocked, report.State)
	assert.Equal(t, hooks.StatusBlocked, w.lab.status().Name)
	assert.Contains(t, w.lab.status().Message, report.Problems[0].String())
	return report.Problems[0]
}

func answerFor(prefix string) string { return `{"url": "http://edge.test/` + prefix + `"}` }
