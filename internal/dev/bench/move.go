package bench

import (
	"fmt"
	"time"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
)

// rounds is odd, so that the median is a time that was measured.
const rounds = 21

func (b *bench) relations() error {
	return b.moves("relations", shape{perApp, 1, 1, 1}, shape{perApp, 1, 100, 1}, shape{perApp, 1, 1000, 1})
}

func (b *bench) units() error {
	return b.moves("units", shape{perApp, 1, 1, 50}, shape{perApp, 1, 1, 500}, shape{perUnit, 1, 1, 50}, shape{perUnit, 1, 1, 500})
}

func (b *bench) moves(part string, shapes ...shape) error {
	title := fmt.Sprintf("A relation-changed that moves one backend. Times are medians of %d; calls and memory are the most", rounds)
	table := b.table(part, title, "Relations x units, endpoint", "Hook", "To traffic", "Tool calls", "With the hooks that it causes", "Peak memory", "Table")
	for _, shape := range shapes {
		if err := b.withSite(func(s *site) { s.move(table, shape, part == "hosts") }); err != nil {
			return err
		}
	}
	return nil
}

func (s *site) move(table table, shape shape, certified bool) {
	r, name := s.build(shape), fmt.Sprintf("%d x %d, %s", shape.apps, shape.units, shape.endpoint)
	if certified {
		s.certifyHosts(shape.apps)
		name += ", each with a host and a certificate"
	}
	url := s.url("http", hostname, r.Name())
	if shape.endpoint == perUnit {
		url += "-0"
	}
	// A URL that is balanced over many units would send requests to hosts that
	// do not exist. Traefik's count of reloads then shows that the move took.
	probe := (shape.endpoint == perUnit || shape.units == 1) && !certified

	names := [2]string{"second", "first"}
	hosts := [2]string{testbed.StartHTTP(s.t, names[0], s.backend.Port).Host, s.backend.Host}
	var hookTimes, trafficTimes []time.Duration
	var calls, allCalls int
	var memory int64
	for round := range rounds {
		reloads := s.reloads()
		s.setHost(r, shape.endpoint, r.Unit(0), hosts[round%2])
		start := time.Now()
		run, _ := s.step()
		if run.Event.Kind != hooks.RelationChanged {
			s.t.Fatalf("cannot measure a move: the hook that ran is %q", run.Event.Name)
		}
		// Asking only once the hook is over keeps the requests out of its time.
		if probe {
			s.await("traffic on the new backend", func() bool {
				reply, err := s.pod().Get(httpPort, url)
				s.t.Must("get "+url, err)
				return reply.Echo.Name == names[round%2]
			})
			trafficTimes = append(trafficTimes, time.Since(start))
		}
		s.await("a reload", func() bool { return s.reloads() > reloads })
		total := len(run.Calls)
		for _, caused := range s.settle() {
			total += len(caused.Calls)
		}
		allCalls = max(allCalls, total)
		hookTimes, calls, memory = append(hookTimes, run.Duration), max(calls, len(run.Calls)), max(memory, run.PeakRSS)
	}

	var stored int
	for key, value := range s.edge.Relations("peers")[0].AppBag(s.edge) {
		stored += len(key) + len(value)
	}
	table.row(name, median(hookTimes), median(trafficTimes),
		calls, allCalls, megabytes(memory), fmt.Sprintf("%.1f kB", float64(stored)/1e3))
}

func median(times []time.Duration) string {
	if len(times) == 0 {
		return "-"
	}
	return milliseconds(middle(times))
}
