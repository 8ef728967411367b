package charm

import (
	"crypto"
	"errors"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/workload"
	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
)

// epoch is where every test's clock starts.
var epoch = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

var charmDir = harness.CharmDir("..")

// fakeProxy is the real charm on the harness, in a world of fakes.
type fakeProxy struct {
	*harness.App
	lb  *fakeService
	now time.Time // the clock, which moves only when a test moves it

	containers map[hooks.Unit]*fakeContainer
}

// deployProxy deploys the charm under a name. It runs no hook.
func deployProxy(m *harness.Model, name string, units int) *fakeProxy {
	p := &fakeProxy{lb: &fakeService{address: lbAddress}, now: epoch, containers: map[hooks.Unit]*fakeContainer{}}
	p.App = m.Deploy(name, p.run, charmDir, harness.Units(units), harness.Pods(p.startPod))
	return p
}

// run is the charm, for [harness.App.Refresh].
func (p *fakeProxy) run(h *hooks.Hook) error {
	c := p.containers[h.Unit]
	return world{
		now: p.now,
		container: func() (workload.Container, error) {
			if c.absent {
				return nil, errors.New("dial unix pebble.socket: no such file or directory")
			}
			return c, nil
		},
		service: func() (service, error) { return p.lb, nil },
		newKey:  func() (crypto.Signer, error) { return testca.NewKey(), nil },
	}.run(h)
}

// startPod gives a unit a container. Storage outlives its pod, but not the unit.
func (p *fakeProxy) startPod(u *harness.Unit) (stop func()) {
	if c := p.containers[u.Name()]; c != nil && c.unit == u {
		c.replace()
	} else {
		p.containers[u.Name()] = newContainer(u)
	}
	return nil
}

// container returns the workload of the unit with this number. It is the same
// value for the life of the unit.
func (p *fakeProxy) container(number int) *fakeContainer { return p.containers[p.Unit(number).Name()] }
