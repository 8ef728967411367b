package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/harness"
)

// probed has Traefik's API say that these applications' one backend is UP or DOWN.
func probed(s *fake.Story, verdict string, apps ...string) {
	var services []string
	for _, app := range apps {
		services = append(services, fmt.Sprintf(`"juju-lab-%s-service@file": {"serverStatus": {"http://%[1]s-0.test:8080": %q},
			"loadBalancer": {"healthCheck": {"path": "/up"}}}`, app, verdict))
	}
	s.Edge.Container(0).RawData = `{"services": {` + strings.Join(services, ",") + `}}`
}

func TestAHealthCheckThatCondemnsEveryBackendShows(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"external_hostname": "gw.test", "routes": `"*": {health_check: /up}`})
	shop := s.Ask("shop", nil)
	s.Ask("blog", nil)
	const healthy, remark = "active: Serving at http://gw.test", "; every backend of %s fails its health check, so all are used"

	probed(s, "DOWN", "shop")
	updateStatus(s)
	assert.Equal(t, healthy+fmt.Sprintf(remark, "lab-shop"), s.Status())
	assert.Contains(t, explained(s), "every backend fails it at /up")

	probed(s, "DOWN", "shop", "blog")
	updateStatus(s)
	both := healthy + fmt.Sprintf(remark, "lab-blog and 1 more")
	assert.Equal(t, both, s.Status())

	probed(s, "UP", "shop", "blog")
	s.Ask("wiki", nil)
	assert.Equal(t, both, s.Status(), "a quick hook goes by what the last thorough one saw")

	shop.App.Scale(0)
	s.Settle()
	assert.Equal(t, healthy+fmt.Sprintf(remark, "lab-blog"), s.Status(), "a route with no backend has none that fails")

	updateStatus(s)
	assert.Equal(t, healthy, s.Status())
	assert.NotContains(t, explained(s), "every backend")
}

func TestExplainSaysWhichTraefikCannotRestABackend(t *testing.T) {
	for release, lacks := range map[string]bool{"2.11.2": true, "3.5.4": true, "3.6.0": false, "3.7.1": false} {
		t.Run(release, func(t *testing.T) {
			s := storyOn(t, release, harness.Config{"routes": "lab-checked: {health_check: /up}"})
			s.Ask("single", nil)
			for _, name := range []string{"pair", "checked"} {
				n := s.Ask(name, nil)
				n.App.Scale(2)
				n.SetUnitBag(n.App.Unit(1), harness.Bag{"host": `"second.test"`})
				s.Settle()
			}
			var noted []string
			for _, relation := range report(t, s, 0, harness.Params{}).Relations {
				if strings.Contains(fmt.Sprint(relation.Routes[0].NotInEffect), "resting a backend") {
					noted = append(noted, relation.App)
				}
			}
			if lacks {
				assert.Equal(t, []string{"pair"}, noted)
			} else {
				assert.Empty(t, noted)
			}
		})
	}
}

// storyOn is a story in which the proxy's pod has another release of Traefik.
func storyOn(t *testing.T, release string, config harness.Config) *fake.Story {
	s := fake.NewStory(t, 1, config)
	s.Edge.Container(0).Release = release
	s.Edge.Unit(0).Churn()
	s.Settle()
	return s
}
