package bench

import (
	"fmt"
	"strings"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/relation"
)

func (b *bench) rollout() error {
	const apps, units, replicas = 15, 3, 3
	title := fmt.Sprintf("%d applications of %d units on %d replicas, from deploy through the first certificate", apps, units, replicas)
	table := b.table("rollout", title, "The proxy's", "In all")
	return b.withSite(func(s *site) {
		s.setProxy(s.model.DeployPacked("edge", testbed.Charm(s.t), harness.Units(replicas), s.pods.Option()))
		ca := testca.New("bench")
		load := &traffic{trust: trusting(ca)}
		var workloads []*harness.App
		for i := range apps {
			app := s.deployWorkload(fmt.Sprintf("app%d", i), units)
			workloads = append(workloads, app)
			for _, unit := range s.edge.Units() {
				load.add(s.pods.Of(unit), s.url("http", hostname, app.Name()))
			}
		}
		stop := load.start()
		s.t.Cleanup(stop)
		s.model.Settle()
		s.assignAddress()
		s.await("every route on every replica", func() bool { return load.reachedAll("http") })
		s.issueCertificate(ca)
		s.await("every route over HTTPS", func() bool { return load.reachedAll("https") })
		stop()
		for _, app := range workloads {
			if url := app.Leader().Status().Message; !strings.HasPrefix(url, "https://") {
				s.t.Fatalf("cannot finish the rollout: the URL of %s is %q", app.Name(), url)
			}
		}
		s.summarise(table, load)
	})
}

// deployWorkload relates a charm that asks for ingress, with a server for each unit.
func (s *site) deployWorkload(name string, units int) *harness.App {
	var port int
	app := s.model.Deploy(name, func(h *hooks.Hook) error {
		in, err := relation.RequireIngress(h, "ingress", relation.Request{Port: port, StripPrefix: true})
		if err != nil {
			return err
		}
		return h.SetStatus(hooks.Active(in.URL))
	}, harness.Units(units))
	for _, unit := range app.Units() {
		server := testbed.StartHTTP(s.t, name, port)
		port = server.Port
		unit.SetAddress(server.Host)
	}
	s.model.Relate("edge:ingress", name+":ingress")
	return app
}

func (s *site) issueCertificate(ca *testca.Authority) {
	issuer := s.model.Deploy("issuer", nil)
	rel := s.model.Relate("edge:certificates", "issuer:certificates")
	s.model.Settle()
	answer, err := ca.Answer(rel.AppBag(s.edge), testca.Leaf{})
	s.t.Must("issue a certificate", err)
	rel.SetAppBag(issuer, testca.Bag(answer))
	s.settle()
}

func (s *site) summarise(table table, load *traffic) {
	count, calls, took := s.work(0)
	var restarts int
	for _, unit := range s.edge.Units() {
		restarts += s.pods.Of(unit).TraefikStarts() - 1
	}
	table.row("hooks run", count)
	table.row("time in hooks", fmt.Sprintf("%.1f s", took.Seconds()))
	table.row("tool calls", calls)
	table.row("restarts of Traefik", restarts)
	table.row("requests to routes once served", load.sent)
	table.row("failed requests", len(load.failures))
	if len(load.failures) > 0 {
		table.row("the first: " + load.failures[0].Error())
	}
}
