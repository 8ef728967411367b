package bench

import (
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
)

func (b *bench) handover() error {
	table := b.table("handover", "A change of log_level with a stream open, at 100 relations",
		"Traefik", "Its hook", "Failing for", "Supervisor", "Old Traefik's own")
	for _, major := range []int{3, 2} {
		err := b.withSite(func(s *site) {
			s.pods = testbed.NewPods(s.t, testbed.Options{Namespace: s.namespace, Traefik: major})
			url := s.url("http", hostname, s.build(shape{endpoint: perApp, replicas: 1, apps: 100, units: 1}).Name())
			const port = 15432
			s.askForPort("db", port)
			s.await("one Traefik", func() bool { return s.pod().Traefiks() == 1 })
			stream, err := net.DialTimeout("tcp", s.pod().Door(port), patience)
			s.t.Must("open a stream", err)
			defer stream.Close()

			runs, failing := len(s.model.Runs()), s.timeFailures(url)
			s.edge.Configure(harness.Config{"log_level": "warn"})
			s.settle()
			time.Sleep(aftermath)
			_, _, took := s.work(runs)
			supervisors, traefiks := s.pod().Memory("supervise"), s.pod().Memory("--configFile")
			if len(supervisors) != 1 || len(traefiks) != 2 {
				s.t.Fatalf("cannot find one supervisor and two Traefiks: there are %d and %d", len(supervisors), len(traefiks))
			}
			table.row(fmt.Sprint(major), milliseconds(took), milliseconds(failing()), megabytes(supervisors[0].Resident), megabytes(traefiks[0].Own))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// timeFailures keeps asking for a URL. stop returns the time from the start of the first
// request that failed to that of the last. No request waits for another's answer.
func (s *site) timeFailures(url string) (stop func() time.Duration) {
	stopping, pod := make(chan struct{}), s.pod()
	var asking sync.WaitGroup
	var lock sync.Mutex
	var failed []time.Time
	ask := func() {
		began := time.Now()
		if reply, err := pod.Get(httpPort, url); err != nil || reply.Status != http.StatusOK {
			lock.Lock()
			defer lock.Unlock()
			failed = append(failed, began)
		}
	}
	asking.Go(func() {
		for limit := time.After(patience); ; {
			select {
			case <-stopping:
				return
			case <-limit:
				return
			case <-time.After(5 * time.Millisecond):
				asking.Go(ask)
			}
		}
	})
	return func() time.Duration {
		close(stopping)
		if asking.Wait(); len(failed) == 0 {
			return 0
		}
		slices.SortFunc(failed, time.Time.Compare)
		return max(failed[len(failed)-1].Sub(failed[0]), time.Millisecond)
	}
}
