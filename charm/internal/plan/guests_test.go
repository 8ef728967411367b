package plan_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
)

// guest relates an application of the model far, which asks for ingress as wiki.
func guest(s *fake.Story, name string) fake.Neighbour {
	n := s.Join(plan.IngressEndpoint, name, harness.FromModel("far"))
	n.Send(harness.Bag{"model": `"far"`, "name": `"wiki"`, "port": "8080"})
	n.SetUnitBag(n.App.Unit(0), harness.Bag{"host": strconv.Quote(name + ".test")})
	s.Settle()
	return n
}

func guestsOf(s *fake.Story) []plan.Guest {
	var shared plan.Shared
	_ = json.Unmarshal([]byte(s.Edge.Relations(plan.PeersEndpoint)[0].AppBag(s.Edge.App)["holdfast/value/charm"]), &shared)
	return slices.Collect(maps.Values(shared.Guests))
}

func TestAGuestIsRememberedOnlyWhileItIsRelatedOrNamed(t *testing.T) {
	for name, c := range map[string]struct {
		routes, guarded string
		remembered      int
	}{
		"by nothing":      {"", `["shop"]`, 0},
		"by routes":       {"far-wiki: {compress: true}", `["shop"]`, 1},
		"by forward auth": {"", `["wiki"]`, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := fake.NewStory(t, 1, harness.Config{"routes": c.routes})
			s.Join(plan.ForwardAuthEndpoint, "auth").Send(harness.Bag{"decisions_address": "http://auth.test", "app_names": c.guarded})
			first := guest(s, "first")
			known := guestsOf(s)
			require.Len(t, known, 1)
			assert.Equal(t, plan.Guest{Model: known[0].Model, Name: "wiki", Key: "far-wiki"}, known[0])

			s.RunsOf(first.Remove)
			assert.Len(t, guestsOf(s), c.remembered)
			assert.NotEmpty(t, s.URL(guest(s, "second")))
			assert.Equal(t, known, guestsOf(s), "its successor takes its place")
		})
	}
}

func TestAGuestsTenantHasTheSettingsOfItsKey(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"routes": "far-wiki: {compress: true}"})
	wiki := guest(s, "wiki")
	own := fake.Neighbour{Relation: s.Relate("edge:traefik-route", "wiki:traefik-route"), App: wiki.App}
	s.RunsOf(func() { own.Send(prefixes("/docs")) })

	relations := report(t, s, 0, harness.Params{}).Relations
	require.Len(t, relations, 2)
	assert.Equal(t, []string{"compress: true"}, relations[1].Routes[0].Settings)
}

func TestForwardAuthIsToldTheNameThatAGuestGivesItself(t *testing.T) {
	s := fake.NewStory(t, 1, nil)
	auth := s.Join(plan.ForwardAuthEndpoint, "auth")
	guest(s, "first")
	assert.Contains(t, auth.AppBag(s.Edge.App)["ingress_app_names"], `"wiki"`)
}
