package bench

import (
	"time"

	"github.com/holdfast-ingress/holdfast/harness"
)

func (b *bench) idle() error {
	table := b.table("idle", "Hooks with nothing to do, at 1,000 relations on 2 replicas. Each figure is the most of either replica",
		"Hook", "Time", "Tool calls", "Kubernetes requests", "Peak memory")
	return b.withSite(func(s *site) {
		s.build(shape{endpoint: perApp, replicas: 2, apps: 1000, units: 1})
		s.add("silent", perApp, 1)
		s.costs(table, "ingress-relation-created", "ingress-relation-joined")
		for _, unit := range s.edge.Units() {
			s.edge.Relations("peers")[0].SetUnitBag(unit, harness.Bag{"remark": "of no consequence"})
		}
		s.costs(table, "peers-relation-changed")
		s.model.UpdateStatus()
		s.costs(table, "update-status")
		s.edge.Configure(harness.Config{"tcp_port_range": "20000-20009"})
		s.costs(table, "config-changed")
	})
}

// costs settles the model, and prints what the hooks of these names took.
func (s *site) costs(table table, names ...string) {
	type cost struct {
		run      harness.Run
		requests int
	}
	costs := map[string][]cost{}
	for {
		before := len(s.namespace.API.Requests())
		run, ran := s.step()
		if !ran {
			break
		}
		costs[run.Event.Name] = append(costs[run.Event.Name], cost{run, len(s.namespace.API.Requests()) - before})
	}
	s.settle()
	for _, name := range names {
		if len(costs[name]) == 0 {
			s.t.Fatalf("cannot measure %s: it did not run", name)
		}
		var took time.Duration
		var calls, requests int
		var memory int64
		for _, c := range costs[name] {
			took, calls, requests = max(took, c.run.Duration), max(calls, len(c.run.Calls)), max(requests, c.requests)
			memory = max(memory, c.run.PeakRSS)
		}
		table.row(name, milliseconds(took), calls, requests, megabytes(memory))
	}
}
