package bench

import (
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
)

const (
	// lossClients is how many clients there are of each kind.
	lossClients = 16
	// aftermath is how long a load goes on after a change. It outlasts the old
	// Traefik's closing of its connections, and a load balancer's lag.
	aftermath = 5 * time.Second
)

// disturbance is something that happens on an ordinary day.
type disturbance struct {
	name     string
	replicas int
	happen   func(*day)
}

// day is a site whose one application has three units that answer.
type day struct {
	*site
	shop    requirer
	kubelet *testbed.Kubelet
}

var disturbances = []disturbance{
	{"2 port and 3 option changes", 1, func(d *day) {
		cache := d.askForPort("cache", 16379)
		for _, change := range []harness.Config{{"log_level": "warn"}, {"access_log": true}, {"trusted_proxies": "192.0.2.0/24"}} {
			d.edge.Configure(change)
			d.settle()
		}
		cache.relation.Remove()
		d.settle()
	}},
	{"a backend of 3 refuses", 1, func(d *day) { d.moveBackend(testbed.Address(d.t)) }},
	{"a backend of 3 vanishes", 1, func(d *day) { d.moveBackend(testbed.Vanished(d.t, d.backend.Port)) }},
	{"health_check is mistyped", 1, func(d *day) {
		d.edge.Configure(harness.Config{"routes": fmt.Sprintf("%s-%s: {health_check: %s}", d.model.Name(), d.shop.Name(), testbed.MissingPath)})
		d.model.Settle()
		time.Sleep(2 * aftermath) // The first probes may be a whole interval away.
	}},
	{"a port that is in use is asked for", 1, func(d *day) {
		other, err := net.Listen("tcp", d.pod().Addr(17000))
		d.t.Must("take a port", err)
		d.t.Cleanup(func() { other.Close() })
		d.askForPort("db", 17000)
	}},
	{"a pod of 3 is evicted", 3, func(d *day) {
		d.kubelet.Await("the eviction to be allowed", func() bool { return d.kubelet.Evict(1) == nil })
		d.awaitReplaced(1)
	}},
	{"3 replicas are refreshed", 3, func(d *day) {
		d.kubelet.Refresh()
		d.awaitReplaced(3)
	}},
}

func (b *bench) losses() error {
	title := fmt.Sprintf("Requests lost to an ordinary day, of %d keep-alive and %[1]d fresh-connection clients", lossClients)
	table := b.table("losses", title, "What happens", "Requests", "Lost")
	for _, disturbance := range disturbances {
		err := b.withSite(func(s *site) {
			tally := s.endure(disturbance)
			if table.row(disturbance.name, tally.Sent, tally.Lost); tally.Lost > 0 {
				table.row("the first: " + tally.First.Error())
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *site) endure(disturbance disturbance) testbed.Tally {
	d := &day{site: s, shop: s.build(shape{endpoint: perApp, replicas: disturbance.replicas, apps: 1, units: 1})}
	d.shop.Scale(3)
	for _, unit := range d.shop.Units()[1:] {
		s.setHost(d.shop, perApp, unit, testbed.StartHTTP(s.t, string(unit.Name()), s.backend.Port).Host)
	}
	s.settle()
	load := testbed.Load{
		URL: s.url("http", hostname, d.shop.Name()), Port: httpPort, Pick: s.pod().Pick,
		Fresh: lossClients, KeepAlive: lossClients, Pause: 20 * time.Millisecond,
	}
	if disturbance.replicas > 1 {
		d.kubelet = s.pods.Kubelet(s.model, s.edge)
		balancer := d.kubelet.Balancer("edge-lb")
		s.model.UpdateStatus()
		s.settle()
		time.Sleep(testbed.BalancerLag)
		d.kubelet.Await("every endpoint", func() bool { return len(balancer.Endpoints()) == disturbance.replicas })
		load.Pick = balancer.Pick
	}
	stop := load.Start(s.t)
	disturbance.happen(d)
	time.Sleep(aftermath)
	return stop()
}

func (s *site) askForPort(name string, port int) requirer {
	r := s.add(name, perUnit, 1)
	r.relation.SetUnitBag(r.Unit(0), harness.Bag{
		"model": s.model.Name(), "name": name + "/0", "host": testbed.StartTCP(s.t, name, port).Host,
		"port": strconv.Itoa(port), "mode": "tcp",
	})
	s.model.Settle()
	return r
}

// moveBackend has the application's third unit be at another address.
func (d *day) moveBackend(host string) {
	d.setHost(d.shop, perApp, d.shop.Unit(2), host)
	d.model.Settle()
}

func (d *day) awaitReplaced(pods int) {
	d.kubelet.Await("new pods", func() bool { return d.kubelet.Replaced == pods && d.kubelet.Steady() })
}
