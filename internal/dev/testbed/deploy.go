package testbed

import (
	"cmp"
	"fmt"
	"path/filepath"
	"time"

	"github.com/holdfast-ingress/holdfast/harness"
)

// Options says what an application's pods have in them.
type Options struct {
	Traefik int // the major version: 2, or by default 3
	// Namespace is the model's. Without one, pods see no Kubernetes.
	Namespace *Namespace
}

// Pods gives each unit of an application a [Pod].
type Pods struct {
	t       T
	options Options
	pebble  string
	path    string // has Traefik and nothing else, like the barest image
	pods    map[*harness.Unit]*Pod
}

// NewPods is for a caller that deploys by itself. Others call [Deploy].
func NewPods(t T, options Options) *Pods {
	t.Helper()
	return &Pods{
		t: t, options: options, pebble: Program(t, "bin/pebble"), path: image(t, options.Traefik),
		pods: map[*harness.Unit]*Pod{},
	}
}

func image(t T, major int) string {
	t.Helper()
	return filepath.Dir(Program(t, fmt.Sprintf("traefik%d/bin/traefik", cmp.Or(major, 3))))
}

// Option is what to deploy the application with.
func (ps *Pods) Option() harness.Option {
	return harness.Pods(func(u *harness.Unit) func() {
		if ps.pods[u] == nil {
			ps.pods[u] = ps.newPod(u)
		}
		ps.pods[u].startContainer()
		return ps.pods[u].KillPebble
	})
}

// Of returns a unit's pod.
func (ps *Pods) Of(u *harness.Unit) *Pod { return ps.pods[u] }

// Proxy is a deployment of the packed charm.
type Proxy struct {
	*harness.App
	model *harness.Model
	pods  *Pods
}

// Deploy deploys the packed charm, and starts its pods. No hook has run yet:
// set http_port and https_port to unprivileged ports before settling.
func Deploy(t T, m *harness.Model, name string, options Options, more ...harness.Option) *Proxy {
	t.Helper()
	return DeployOther(t, m, name, Charm(t), options, more...)
}

// DeployOther is [Deploy] for another packed charm with the same container, such
// as one that is to be refreshed to ours.
func DeployOther(t T, m *harness.Model, name, charm string, options Options, more ...harness.Option) *Proxy {
	t.Helper()
	ns := options.Namespace
	if ns != nil && ns.Name != m.Name() {
		t.Fatalf("cannot deploy %s: model %s must be named %s, after its namespace", name, m.Name(), ns.Name)
	}
	pods := NewPods(t, options)
	app := m.DeployPacked(name, charm, append([]harness.Option{pods.Option()}, more...)...)
	app.SetTrust(ns != nil && ns.API.trusted())
	return &Proxy{App: app, model: m, pods: pods}
}

// Pod returns the pod of the unit with this number.
func (p *Proxy) Pod(number int) *Pod { return p.pods.Of(p.Unit(number)) }

// AttachTraefik is "juju attach-resource": as the model settles, every pod is
// replaced by one with this major version.
func (p *Proxy) AttachTraefik(major int) {
	p.pods.t.Helper()
	p.pods.path = image(p.pods.t, major)
	for _, u := range p.Units() {
		u.Churn()
	}
}

// SetTrust is "juju trust": it changes what Kubernetes allows, and makes
// config-changed due. For the one without the other, see [API.SetAccess].
func (p *Proxy) SetTrust(trusted bool) {
	p.App.SetTrust(trusted)
	switch ns := p.pods.options.Namespace; {
	case ns == nil:
	case trusted:
		ns.API.SetAccess(Trusted)
	default:
		ns.API.SetAccess(Untrusted)
	}
}

// Settle relays the notices that Pebble holds now, and settles the model.
func (p *Proxy) Settle() {
	p.pods.t.Helper()
	for _, u := range p.Units() {
		p.pods.Of(u).RelayNotices()
	}
	p.model.Settle()
}

// Await keeps settling until something is so, and fails the test if it never is.
func (p *Proxy) Await(what string, done func() bool) {
	p.pods.t.Helper()
	deadline := time.Now().Add(patience)
	for p.Settle(); !done(); p.Settle() {
		if time.Now().After(deadline) {
			p.pods.t.Fatalf("cannot see %s after %v", what, patience)
		}
		time.Sleep(pollInterval)
	}
}
