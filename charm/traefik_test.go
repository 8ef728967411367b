package charm

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
)

// A restart drops traffic, so it is only for a Traefik that needs one.

func TestATraefikThatMissesItsFileIsRestarted(t *testing.T) {
	s := fake.NewStory(t, 1, nil)
	c := s.Edge.Container(0)
	c.Deaf = true

	shop := s.Ask("shop", nil)

	assert.Equal(t, 2, c.Restarts)
	assert.Len(t, fake.ReadServed(c.Loaded).Routes, 1)
	assert.Equal(t, "http://192.0.2.10/lab-shop", s.URL(shop))
}

func TestATraefikThatIsOnlySlowIsNotRestarted(t *testing.T) {
	s := fake.NewStory(t, 1, nil)
	c := s.Edge.Container(0)
	c.Slow = true

	shop := s.Ask("shop", nil)

	assert.False(t, c.Slow, "its API was asked")
	assert.Equal(t, 1, c.Restarts)
	assert.Equal(t, "http://192.0.2.10/lab-shop", s.URL(shop))
}

func TestATraefikThatRefusesOurFileKeepsItsOldRoutes(t *testing.T) {
	s := fake.NewStory(t, 1, nil)
	c := s.Edge.Container(0)
	shop := s.Ask("shop", nil)
	before := fake.ReadServed(c.Loaded).Routes

	refused := s.Ask(fake.Poison, nil)

	assert.Equal(t, 1, c.Restarts)
	assert.Equal(t, before, fake.ReadServed(c.Loaded).Routes)
	assert.Equal(t, "http://192.0.2.10/lab-shop", s.URL(shop))
	assert.Empty(t, s.URL(refused))
	assert.Contains(t, s.Status(), "waiting: cannot load the new routes, so the old ones stay: "+fake.PoisonRefusal)
}
