package bench

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/standalone"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

const (
	httpPort, httpsPort = 18080, 18443
	hostname            = "edge.example.test"
	perApp, perUnit     = "ingress", "ingress-per-unit"
	// patience bounds a wait for something that is bound to happen.
	patience = time.Minute
)

// site is a model with the proxy in it.
type site struct {
	t         *standalone.T
	model     *harness.Model
	namespace *testbed.Namespace
	pods      *testbed.Pods
	edge      *harness.App
	// backend is where the first unit of the first requirer listens. No other
	// is sent a request, and all name its port.
	backend *testbed.Backend
}

// withSite gives measure a model of its own, with nothing in it yet.
func (b *bench) withSite(measure func(*site)) error {
	return standalone.Run(b.ctx, func(t *standalone.T) {
		s := &site{t: t, namespace: b.cluster.Namespace(t, "bench"), backend: testbed.StartHTTP(t, "first", 0)}
		s.model, s.pods = t.NewModel(s.namespace.Name), testbed.NewPods(t, testbed.Options{Namespace: s.namespace})
		measure(s)
	})
}

func (s *site) setProxy(edge *harness.App) {
	s.edge = edge
	edge.SetTrust(true)
	edge.Configure(harness.Config{"external_hostname": hostname, "http_port": httpPort, "https_port": httpsPort})
}

// shape is the size of a model.
type shape struct {
	endpoint              string
	replicas, apps, units int
}

// build returns the first requirer of a model that is served in full. The proxy
// gets its charm last, so that it meets every relation in one hook.
func (s *site) build(shape shape) requirer {
	s.setProxy(s.model.Deploy("edge", nil, harness.CharmDir("."), harness.Units(shape.replicas), s.pods.Option()))
	first := s.relate(shape.endpoint, shape.apps, shape.units)
	s.model.Settle()
	s.edge.RefreshPacked(testbed.Charm(s.t))
	s.model.Settle()
	s.assignAddress()
	return first
}

// requirer is an application whose bags the benchmark writes.
type requirer struct {
	*harness.App
	relation *harness.Relation
}

// relate adds applications that ask for ingress, and returns the first.
func (s *site) relate(endpoint string, apps, units int) (first requirer) {
	for i := range apps {
		r := s.add(fmt.Sprintf("app%d", i), endpoint, units)
		for _, unit := range r.Units() {
			// What the Python library sends, so that the state is of a real size.
			pod := strings.ReplaceAll(string(unit.Name()), "/", "-")
			s.setHost(r, endpoint, unit, fmt.Sprintf("%s.%s-endpoints.%s.svc.cluster.local", pod, r.Name(), s.model.Name()))
		}
		if endpoint == perApp {
			r.relation.SetAppBag(r.App, harness.Bag{
				"model": strconv.Quote(s.model.Name()), "name": strconv.Quote(r.Name()),
				"port": strconv.Itoa(s.backend.Port), "strip-prefix": "true",
			})
		}
		if i == 0 {
			first = r
		}
	}
	s.setHost(first, endpoint, first.Unit(0), s.backend.Host)
	return first
}

func (s *site) add(name, endpoint string, units int) requirer {
	app := s.model.Deploy(name, nil, harness.Units(units))
	return requirer{app, s.model.Relate("edge:"+endpoint, name+":ingress")}
}

func (s *site) setHost(r requirer, endpoint string, unit *harness.Unit, host string) {
	bag := harness.Bag{"host": strconv.Quote(host)}
	if endpoint == perUnit {
		bag = harness.Bag{
			"model": s.model.Name(), "name": string(unit.Name()), "host": host,
			"port": strconv.Itoa(s.backend.Port), "strip-prefix": "true",
		}
	}
	r.relation.SetUnitBag(unit, bag)
}

// assignAddress plays the cloud, which gives the proxy's Service an address.
func (s *site) assignAddress() {
	s.namespace.Assign("edge-lb", s.pod().IP)
	s.await("the load balancer's address on every replica", func() bool {
		for _, unit := range s.edge.Units() {
			s.pods.Of(unit).RelayNotices()
		}
		s.model.Settle()
		return !slices.ContainsFunc(s.edge.Units(), func(u *harness.Unit) bool { return u.Status().Name == hooks.StatusWaiting })
	})
	s.settle()
}

// settle runs the hooks that are due, after which every replica must be active.
func (s *site) settle() []harness.Run {
	before := len(s.model.Runs())
	s.model.Settle()
	for _, unit := range s.edge.Units() {
		if status := unit.Status(); status.Name != hooks.StatusActive {
			s.t.Fatalf("cannot go on: %s is %s: %s", unit.Name(), status.Name, status.Message)
		}
	}
	return s.model.Runs()[before:]
}

func (s *site) pod() *testbed.Pod { return s.pods.Of(s.edge.Leader()) }

// url returns where a route is served, by its name in the model.
func (s *site) url(scheme, host, name string) string {
	return fmt.Sprintf("%s://%s/%s-%s", scheme, host, s.model.Name(), name)
}

// step runs a hook if one is due, and returns its record.
func (s *site) step() (harness.Run, bool) {
	if !s.model.Step() {
		return harness.Run{}, false
	}
	runs := s.model.Runs()
	return runs[len(runs)-1], true
}

// work adds up the proxy's hooks, from this one of the model's runs on.
func (s *site) work(from int) (count, calls int, took time.Duration) {
	for _, run := range s.model.Runs()[from:] {
		if run.Unit.App() == s.edge.Name() {
			count, calls, took = count+1, calls+len(run.Calls), took+run.Duration
		}
	}
	return count, calls, took
}

func (s *site) await(what string, done func() bool) {
	for deadline := time.Now().Add(patience); !done(); time.Sleep(2 * time.Millisecond) {
		s.t.Must("wait for "+what, s.t.Context().Err())
		if time.Now().After(deadline) {
			s.t.Fatalf("cannot see %s after %v", what, patience)
		}
	}
}

var reloadsMetric = regexp.MustCompile(`(?m)^traefik_config_reloads_total (\d+)$`)

// reloads is the leader's Traefik's own count of the configurations it has loaded.
func (s *site) reloads() int {
	reply, err := s.pod().Client(traefikcfg.DiagnosticsPort, nil).Get("http://" + s.pod().IP + "/metrics")
	s.t.Must("read Traefik's metrics", err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	s.t.Must("read Traefik's metrics", err)
	match := reloadsMetric.FindSubmatch(text)
	if reply.StatusCode != http.StatusOK || match == nil {
		s.t.Fatalf("cannot find the count of reloads in Traefik's metrics: %s", reply.Status)
	}
	count, _ := strconv.Atoi(string(match[1])) // it is all digits
	return count
}
