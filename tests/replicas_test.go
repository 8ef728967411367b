package tests_test

import (
	"net/http"
	"testing"

	"github.com/canonical/pebble/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
)

// passesReadiness makes, now, the probe that Pebble makes from time to time.
func (v visitor) passesReadiness() bool {
	v.site.Helper()
	text, err := v.pod.Pebble().PlanBytes(&client.PlanOptions{})
	require.NoError(v.site, err)
	var plan struct {
		Checks map[string]struct {
			Level string
			HTTP  struct{ URL string }
		}
	}
	require.NoError(v.site, yaml.Unmarshal(text, &plan))
	for _, check := range plan.Checks {
		if check.Level == "ready" {
			r, err := v.get(check.HTTP.URL)
			return err == nil && r.Status == http.StatusOK
		}
	}
	return false
}

func TestReplicasServeTheSameRoutes(t *testing.T) {
	s := deploy(newStory(t), 3)
	defer s.neverRestarts()()
	shop, tenant, held := s.ingress("shop", 1), s.tenant("grafana"), s.heldRoute("held")
	tenant.send(harness.Bag{"config": "http: ["})
	url, backend := held.url(), "shop/0"
	allAgree := func() {
		s.Helper()
		s.onEveryUnit(func(v visitor) {
			v.reaches(url, "held/0")
			v.reaches(plain+"/grafana", "grafana")
			v.spreadsOver(plain+"/lab-shop", backend)
		})
		assert.Equal(s, url, held.url())
		assert.Equal(s, plain+"/lab-shop", shop.url())
		s.isBlocked()
	}

	s.losesNothing(url, "a new pod is ready only once it has every route", func() {
		s.edge.Scale(3)
		for s.model.Step() {
			// With no hook running, a route that is missing now stays so.
			s.onEveryUnit(func(v visitor) {
				if v.passesReadiness() {
					v.reaches(url, "held/0")
					v.reaches(plain+"/grafana", "grafana")
					v.reaches(shop.url(), backend)
				}
			})
		}
		s.onEveryUnit(func(v visitor) {
			s.eventually(func() error {
				healthy, err := v.pod.Pebble().Health(&client.HealthOptions{Level: client.ReadyLevel})
				return unless(healthy && v.passesReadiness(), "the pod is not ready (%v)", err)
			})
		})
		allAgree()
	})

	s.losesNothing(url, "the leader changes", func() {
		defer s.visitor().via(s.edge.Pod(2)).keepsGetting(url, http.StatusOK)()
		s.edge.Elect(2)
		s.settle()
		backend = "moved"
		shop.serveFrom(0, testbed.StartHTTP(s, backend, backendPort))
		s.updateStatus()
		allAgree()
	})

	s.losesNothing(url, "a follower loses its pod, its storage and its state", func() {
		s.edge.Unit(1).ReplaceState(nil)
		s.replacePodAndStorage(1)
		allAgree()
	})

	s.losesNothing(url, "the leader is removed, and serves until its last hook", func() {
		dying, v := s.edge.Unit(2), s.visitor().via(s.edge.Pod(2))
		s.edge.Scale(1)
		for s.model.Step() {
			assert.Equal(s, url, held.url())
			if dying.Life() == harness.Dying {
				v.reaches(url, "held/0")
				v.reaches(plain+"/lab-shop", backend)
			}
		}
		s.updateStatus()
		allAgree()
	})
}
