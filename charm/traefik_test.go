package charm

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/harness"
)

// A restart drops traffic, so it is only for a Traefik that needs one.

func TestATraefikThatMissesItsFileIsRestarted(t *testing.T) {
	s := newStory(t, 1, nil)
	c := s.edge.container(0)
	c.deaf = true

	shop := s.ask("shop", nil)

	assert.Equal(t, 2, c.restarts)
	assert.Len(t, readServed(c.loaded).routes, 1)
	assert.Equal(t, "http://192.0.2.10/lab-shop", s.url(shop))
}

func TestATraefikThatIsOnlySlowIsNotRestarted(t *testing.T) {
	s := newStory(t, 1, nil)
	c := s.edge.container(0)
	c.slow = true

	shop := s.ask("shop", nil)

	assert.False(t, c.slow, "its API was asked")
	assert.Equal(t, 1, c.restarts)
	assert.Equal(t, "http://192.0.2.10/lab-shop", s.url(shop))
}

func TestATraefikThatRefusesOurFileKeepsItsOldRoutes(t *testing.T) {
	s := newStory(t, 1, nil)
	c := s.edge.container(0)
	shop := s.ask("shop", nil)
	before := readServed(c.loaded).routes

	refused := s.ask("blog", harness.Bag{"name": `"` + poison + `"`})

	assert.Equal(t, 1, c.restarts)
	assert.Equal(t, before, readServed(c.loaded).routes)
	assert.Equal(t, "http://192.0.2.10/lab-shop", s.url(shop))
	assert.Empty(t, s.url(refused))
	assert.Contains(t, s.status(), "waiting: cannot load the new routes, so the old ones stay: "+poisonRefusal)
}
