package traefikcfg_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

func dynamicOf(routes ...traefikcfg.Route) (string, error) {
	file, _, err := (&traefikcfg.Config{Routes: routes}).Dynamic()
	return string(file), err
}

func TestAnAcceptedRequestGivesItsBackendsInEitherForm(t *testing.T) {
	request := state.Route{Prefix: "lab-shop", App: "shop", Hosts: []string{"10.1.0.7", "fd00::7"}, Port: 8080, Scheme: state.HTTP}
	converted, err := dynamicOf(traefikcfg.RouteOf(request))
	require.NoError(t, err)
	assert.Contains(t, converted, `"http://10.1.0.7:8080"`)
	assert.Contains(t, converted, `"http://[fd00::7]:8080"`)

	byHand, err := dynamicOf(traefikcfg.Route{Name: request.Prefix, App: request.App, Backends: request.Backends()})
	require.NoError(t, err)
	assert.Equal(t, converted, byHand)
}

func TestARouteThatCannotWorkIsAnError(t *testing.T) {
	for want, routes := range map[string][]traefikcfg.Route{
		"two routes have the name a":  {{Name: "a"}, {Name: "a", Host: "a.test"}},
		"has the port 70000":          {{Name: "a", Port: 70000}},
		"has the port -1":             {{Name: "a", ListenPort: -1}},
		`has the backend "b:70000"`:   {{Name: "a", Backends: []string{"b:70000"}}},
		`has the backend "c:81"`:      {{Name: "a", Backends: []string{"b:80", "c:81"}}},
		`has the backend "d:81"`:      {{Name: "a", Backends: []string{"d:81"}, Port: 80}},
		`has the backend "e", and al`: {{Name: "a", Backends: []string{"b:80", "e"}}},
	} {
		_, err := dynamicOf(routes...)
		assert.ErrorContains(t, err, want)
	}
}
