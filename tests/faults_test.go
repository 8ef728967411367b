package tests_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
)

// heldRoute gives an application that is served although its bag is invalid by
// now. Nothing in Juju's databags says any longer where it goes.
func (s *site) heldRoute(name string) *remote {
	s.Helper()
	r := s.ingress(name, 1)
	r.send(harness.Bag{"port": `"none"`})
	s.isBlocked(name, "port")
	return r
}

// replacePodAndStorage leaves a unit with nothing but what Juju keeps for it.
func (s *site) replacePodAndStorage(number int) {
	s.Helper()
	pod := s.edge.Pod(number)
	pod.KillPebble()
	require.NoError(s, os.RemoveAll(pod.Path("/opt/traefik")))
	s.edge.Unit(number).SkipHook("stop")
	pod.Churn()
	s.settle()
}

func TestRoutesOutliveJujuFaults(t *testing.T) {
	s := deploy(newStory(t), 3)
	v, unit := s.visitor(), s.edge.Unit(0)
	shop, held := s.ingress("shop", 1), s.heldRoute("held")
	url := held.url()
	stayedUp := s.neverRestarts()
	move := func(name string) { shop.serveFrom(0, testbed.StartHTTP(s, name, backendPort)) }

	s.losesNothing(url, "a hook is killed after each of its calls", func() {
		for calls := range 10 {
			name := fmt.Sprint("killed after ", calls)
			unit.KillHook("ingress-relation-changed", calls)
			move(name)
			s.settle()
			v.reaches(shop.url(), name)
		}
	})

	s.losesNothing(url, "a commit fails", func() {
		unit.FailCommit("ingress-relation-changed")
		blog := s.ingress("blog", 1)
		v.reaches(blog.url(), "blog/0")

		unit.FailCommit("ingress-relation-broken")
		blog.leave()
		v.gets(plain+"/lab-blog", http.StatusNotFound)
	})

	s.losesNothing(url, "the hooks of a removal are skipped", func() {
		wiki := s.ingress("wiki", 1)
		unit.SkipHook("ingress-relation-departed")
		unit.SkipHook("ingress-relation-broken")
		wiki.leave()
		v.reaches(plain+"/lab-wiki", "wiki/0")
		s.updateStatus()
		v.gets(plain+"/lab-wiki", http.StatusNotFound)
	})

	s.losesNothing(shop.url(), "a relation is listed but cannot be read", func() {
		shop.rel.SetUnreadable(true)
		s.act("resync", nil)
		s.updateStatus()
		shop.rel.SetUnreadable(false)
		s.updateStatus()
	})

	s.losesNothing(url, "the unit's state is lost", func() {
		unit.ReplaceState(nil)
		s.updateStatus()
		assert.Equal(s, url, held.url())
		v.gets(shop.url(), http.StatusOK)
		s.isBlocked("held", "port")
	})

	s.losesNothing(url, "Pebble is out of reach", func() {
		restore := s.edge.Pod(0).HideSocket()
		move("while Pebble was away")
		late := s.ingress("late", 1)
		s.isBlocked("waiting for Pebble")
		assert.Empty(s, late.url(), "a URL is published only once it is served")

		restore()
		s.updateStatus()
		v.reaches(shop.url(), "while Pebble was away")
		v.reaches(late.url(), "late/0")
		assert.NotContains(s, unit.Status().Message, "Pebble")
	})

	s.losesNothing(url, "Pebble hangs", func() {
		thaw := s.edge.Pod(0).FreezePebble()
		move("while Pebble hung")
		s.model.Settle()
		s.isBlocked("no answer from Pebble")

		thaw()
		s.updateStatus()
		v.reaches(shop.url(), "while Pebble hung")
	})

	s.step("none of that restarted Traefik", stayedUp)

	s.step("a hook that restarts Traefik is killed", func() {
		unit.KillHook("ingress-per-unit-relation-changed", 100)
		ldap := s.perUnit("ldap", "tcp", 1, 3893)
		v.connects(ldap.urls()["ldap/0"], "ldap/0")
		v.reaches(url, "held/0")
	})
}

func TestRoutesOutliveAPebbleThatDiesMidHook(t *testing.T) {
	s := deploy(newStory(t), 3)
	v, shop, url := s.visitor(), s.ingress("shop", 1), s.heldRoute("held").url()
	defer s.neverRestarts()()

	// The last round lets the whole hook through, and so shows that none was left out.
	for requests, cut := 0, true; cut && !t.Failed(); requests++ {
		name := fmt.Sprint("after ", requests, " requests")
		s.losesNothing(url, name, func() {
			restore := s.edge.Pod(0).CutPebbleAfter(requests)
			shop.serveFrom(0, testbed.StartHTTP(s, name, backendPort))
			s.model.Settle()
			if cut = restore(); cut || requests == 0 {
				s.isBlocked("held")
				assert.Regexp(s, "; (cannot |waiting for Pebble)", s.edge.Unit(0).Status().Message)
			}

			s.updateStatus()
			v.reaches(shop.url(), name)
			assert.NotContains(s, s.edge.Unit(0).Status().Message, ";")
		})
	}
}

func TestRoutesComeBackAfterWorkloadFaults(t *testing.T) {
	onBothTraefiks(t, func(st *story, traefik int) {
		s := deploy(st, traefik)
		v, pod := s.visitor(), s.edge.Pod(0)
		s.turnOnTLS()
		shop, held := s.ingress("shop", 1), s.heldRoute("held")
		url, moves := held.url(), 0
		// A Traefik that serves what it loaded long ago is not whole.
		isWhole := func() {
			s.Helper()
			v.reaches(url, "held/0")
			moves++
			name := fmt.Sprint("move ", moves)
			shop.serveFrom(0, testbed.StartHTTP(s, name, backendPort))
			s.edge.Settle()
			v.reaches(shop.url(), name)
			assert.Equal(s, url, held.url())
			s.isBlocked("held", "port")
			assert.NotContains(s, s.edge.Unit(0).Status().Message, ";")
		}

		s.step("Traefik crashes, and needs no hook", func() {
			pod.KillTraefik()
			isWhole()
		})

		for _, damage := range []struct {
			name string
			do   func() error
		}{
			{"the routes' file is emptied", func() error { return os.Truncate(pod.Path(dynamicFile), 0) }},
			{"the routes' file is lost", func() error { return os.Remove(pod.Path(dynamicFile)) }},
			{"the routes' file is garbled", func() error { return os.WriteFile(pod.Path(dynamicFile), []byte("http: {{"), 0o600) }},
			{"its directory is removed", func() error { return os.RemoveAll(filepath.Dir(pod.Path(dynamicFile))) }},
		} {
			s.step(damage.name, func() {
				require.NoError(s, damage.do())
				s.updateStatus()
				isWhole()
			})
		}

		s.step("the static file is lost, and then Traefik crashes", func() {
			require.NoError(s, os.Remove(pod.Path(staticFile)))
			s.updateStatus()
			pod.KillTraefik()
			isWhole()
		})

		s.step("the container dies, and a route changes meanwhile", func() {
			pod.KillPebble()
			late := s.offerIngress("late", 1)
			s.edge.Settle()
			s.isBlocked("waiting for Pebble")
			assert.Equal(s, url, held.url())

			pod.RestartPebble()
			s.settle()
			v.reaches(late.url(), "late/0")
			isWhole()
		})

		s.step("the pod is replaced", func() {
			pod.Churn()
			s.settle()
			isWhole()
		})

		s.step("the pod dies without warning, and the unit's state is lost", func() {
			s.edge.Unit(0).SkipHook("stop")
			s.edge.Unit(0).ReplaceState(nil)
			pod.Churn()
			s.settle()
			isWhole()
		})
	})
}
