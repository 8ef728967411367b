// Package demo tells the story of a route that survives bad data and a new port,
// with the packed charm on real Pebble and Traefik. It checks every step that it shows.
package demo

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/standalone"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
	"github.com/holdfast-ingress/holdfast/internal/pack"
)

// The proxy has a loopback address to itself, so its ports can be fixed.
const httpPort, httpsPort = 18080, 18443

type demo struct {
	t          *standalone.T
	out        io.Writer
	steps      int
	model      *harness.Model
	edge       *testbed.Proxy
	shop, blog *workload
}

// Run tells the story, from the root of the repository. With keep, the proxy
// then stays up until ctx is done. Nothing is left behind either way.
func Run(ctx context.Context, out io.Writer, keep bool) error {
	return standalone.Run(ctx, func(t *standalone.T) {
		d := &demo{t: t, out: out, model: t.NewModel("lab")}
		d.say("Holdfast's packed charm, on real Pebble and Traefik. Juju is simulated.")
		d.deploy()
		d.serve()
		d.breakShop()
		d.scaleBlog()
		d.mendShop()
		d.addPort()
		d.step("Ask the proxy what it serves")
		d.explain(nil, d.shop.url, d.blog.url)
		if !keep {
			d.say("\nEvery step held. To try the URLs yourself: make demo KEEP=1")
			return
		}
		d.say("\nEvery step held. These stay up for curl or a browser until Ctrl-C:\n\n    %s\n    %s", d.shop.url, d.blog.url)
		<-ctx.Done()
		d.say("\nCleaning up.")
	})
}

func (d *demo) deploy() {
	d.step("Deploy Holdfast as edge, and the charm in examples/shop as shop and blog")
	dir, err := os.MkdirTemp("", "demo-")
	d.t.Must("make a folder for the example", err)
	d.t.Cleanup(func() { os.RemoveAll(dir) })
	example, err := pack.Write(d.t.Context(), pack.Spec{Dir: "examples/shop", Main: ".", Name: "shop", Arch: runtime.GOARCH}, dir)
	d.t.Must("pack the example", err)

	d.edge = testbed.Deploy(d.t, d.model, "edge", testbed.Options{})
	d.edge.Configure(harness.Config{
		"loadbalancer_enabled": false, "external_hostname": d.edge.Pod(0).IP,
		"http_port": httpPort, "https_port": httpsPort,
	})
	d.shop, d.blog = d.deployWorkload("shop", example, 2), d.deployWorkload("blog", example, 1)
	d.edge.Settle()
	d.status(hooks.StatusActive)
}

func (d *demo) serve() {
	d.step("Relate them, and each is served")
	for _, w := range []*workload{d.shop, d.blog} {
		d.command("juju relate edge:ingress %s", w.Name())
		w.relation = d.model.Relate("edge:ingress", w.Name()+":ingress")
	}
	d.edge.Settle()
	d.shop.url, d.blog.url = d.shownURL(d.shop), d.shownURL(d.blog)
	d.status(hooks.StatusActive)
	d.curl(d.shop)
	d.curl(d.blog)
}

func (d *demo) breakShop() {
	d.step("shop sends a bad port: edge is blocked, and the same URL still answers")
	// The library refuses to send this, so the bag is written as a faulty charm would.
	d.command(`juju exec --unit shop/leader -- relation-set -r %d --app port=banana`, d.shop.relation.ID())
	d.shop.relation.SetAppBag(d.shop.App, harness.Bag{"port": "banana"})
	d.edge.Settle()
	d.status(hooks.StatusBlocked)
	d.curl(d.shop)
	d.say("")
	d.explain(harness.Params{"application": "shop"}, "banana", d.shop.url)
}

func (d *demo) scaleBlog() {
	d.step("Meanwhile blog grows, and its changes still apply")
	d.command("juju scale-application blog 2")
	d.blog.Scale(2)
	d.startServers(d.blog)
	d.edge.Settle()
	d.expect(hooks.StatusBlocked)
	d.curl(d.blog)
}

func (d *demo) mendShop() {
	d.step("shop mends its data at its next update-status, and edge is active again")
	d.shop.Leader().UpdateStatus()
	d.edge.Settle()
	d.status(hooks.StatusActive)
	d.curl(d.shop)
}

// explain shows the action's report, which must mention each of the texts.
func (d *demo) explain(params harness.Params, texts ...string) {
	var arguments strings.Builder
	for name, value := range params {
		fmt.Fprintf(&arguments, " %s=%v", name, value)
	}
	d.command("juju run edge/0 explain%s", &arguments)
	run := d.edge.Unit(0).RunAction("explain", params)
	d.t.Must("run explain", run.Err)
	d.show(run.Results["report"])
	for _, text := range texts {
		if !strings.Contains(run.Results["report"], text) {
			d.t.Fatalf("cannot find %q in the report of explain", text)
		}
	}
}
