package charm

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/keeper"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/workload"
)

// stateKey has the format, in unit state and in the peer bag.
const stateKey = "holdfast"

// fixture is all that a proxy had stored in one format, at a time when each option
// and each bag that it served had since turned invalid. So whatever a later version
// serves from it, it has read there. The files in testdata are never
// changed: a new format gets a directory of its own. Their keys are for this test only.
type fixture struct {
	format        string
	units         int
	state, mirror map[string]string
	secrets       map[string]map[string]string // by label
	dynamic       []byte
	model         fixtureModel
}

// fixtureModel is Juju's side of it.
type fixtureModel struct {
	Config    harness.Config    `json:"config"`
	Relations []fixtureRelation `json:"relations"` // in the order of their IDs
	// Followers has the state and the peer bag of each unit after the first. Without it, all have the first's state.
	Followers []struct {
		State map[string]string `json:"state"`
		Bag   harness.Bag       `json:"bag"`
	} `json:"followers"`
}

type fixtureRelation struct {
	Endpoint string      `json:"endpoint"`
	App      string      `json:"app"`
	Model    string      `json:"model,omitempty"` // if it is another
	AppBag   harness.Bag `json:"app-bag,omitempty"`
	UnitBag  harness.Bag `json:"unit-bag,omitempty"`
	Ours     harness.Bag `json:"ours,omitempty"`
}

// formats has how many routers with backends, and how many certificates, each fixture serves.
var formats = map[string]struct{ routers, certificates int }{"format1": {8, 2}, "format2": {10, 4}, "format3": {10, 4}}

func readFixture(t *testing.T, format string) *fixture {
	t.Helper()
	read := func(name string) []byte {
		content, err := os.ReadFile("testdata/" + format + "/" + name)
		require.NoError(t, err)
		return content
	}
	f := &fixture{format: format, units: 1, dynamic: read("holdfast.yaml")}
	require.NoError(t, json.Unmarshal(read("state.json"), &f.state))
	require.NoError(t, json.Unmarshal(read("mirror.json"), &f.mirror))
	require.NoError(t, json.Unmarshal(read("secrets.json"), &f.secrets))
	require.NoError(t, json.Unmarshal(read("model.json"), &f.model))
	for option, value := range f.model.Config {
		if number, is := value.(float64); is { // No option is a float.
			f.model.Config[option] = int(number)
		}
	}
	return f
}

// refresh has today's charm take over from the one that left the fixture.
func (f *fixture) refresh(t *testing.T) (*harness.Model, *fake.Proxy) {
	t.Helper()
	return f.refreshExcept(t)
}

// refreshExcept leaves some units paused before their refresh.
func (f *fixture) refreshExcept(t *testing.T, late ...int) (*harness.Model, *fake.Proxy) {
	t.Helper()
	m := harness.NewModel(t, "lab")
	p := fake.Deploy(m, "edge", f.units)
	p.Refresh(nil)
	p.Configure(f.model.Config)
	for _, r := range f.model.Relations {
		app := m.Deploy(r.App, nil, harness.FromModel(cmp.Or(r.Model, "lab")))
		rel := m.Relate("edge:"+r.Endpoint, r.App+":"+r.Endpoint)
		rel.SetAppBag(app, r.AppBag)
		rel.SetUnitBag(app.Unit(0), r.UnitBag)
		rel.SetAppBag(p.App, r.Ours)
	}
	for label, content := range f.secrets {
		p.AddSecret(label, content)
	}
	p.Relations(plan.PeersEndpoint)[0].SetAppBag(p.App, f.mirror)
	m.Settle()
	for i, unit := range p.Units() {
		unit.ReplaceState(f.state)
		if i > 0 && len(f.model.Followers) > 0 {
			unit.ReplaceState(f.model.Followers[i-1].State)
			p.Relations(plan.PeersEndpoint)[0].SetUnitBag(unit, f.model.Followers[i-1].Bag)
		}
		p.Container(i).Tamper(fake.DynamicFile, f.dynamic)
		p.Container(i).Tamper(fake.StaticFile, []byte("entryPoints: {}"))
		if slices.Contains(late, i) {
			unit.Pause()
		}
	}
	p.Refresh(p.Run)
	m.Settle()
	m.UpdateStatus()
	m.Settle()
	return m, p
}

// assertHeld checks that the proxy serves and publishes what the fixture's did.
func (f *fixture) assertHeld(t *testing.T, p *fake.Proxy, dynamic []byte) {
	t.Helper()
	was, is := fake.ReadServed(dynamic), fake.ReadServed(p.Container(0).Loaded)
	require.Len(t, was.Routes, formats[f.format].routers)
	require.Len(t, was.Certificates, formats[f.format].certificates)
	for i, r := range was.Routes {
		// This site's split leads to a route with guards that it lacks, so its share now stays at home.
		if strings.HasPrefix(r.Router, "juju-lab-old-") {
			was.Routes[i].Mark, was.Routes[i].Backends = "192", []string{"192"}
		}
	}
	// This raw tenant needs the password and has no router for HTTPS, where it was redirected to a 404.
	twin := func(r fake.ServedRoute) bool { return r.Router == "docs-tls" && f.format != "format1" }
	assert.Equal(t, was.Routes, slices.DeleteFunc(is.Routes, twin))
	assert.Equal(t, was.Certificates, is.Certificates)
	assert.Equal(t, []string{"ada:{SHA}W6ph5Mm5Pz8GgiULbPgzG37mj9g="}, is.Users)
	for _, r := range f.model.Relations {
		ours := harness.Bag{}
		maps.Copy(ours, r.Ours)
		var published []harness.Bag
		for _, rel := range p.Relations(r.Endpoint) {
			if strings.Contains(rel.String(), " "+r.App+":") {
				published = append(published, rel.AppBag(p.App))
			}
		}
		assert.Equal(t, []harness.Bag{ours}, published, r.App)
	}
}

// traefikConfig decodes a dynamic file, less its notes and what differs from run to run.
func traefikConfig(t *testing.T, file []byte) (config map[string]map[string]any) {
	t.Helper()
	require.NoError(t, json.Unmarshal(regexp.MustCompile(`(?m)^#.*\n|"holdfast-receipt-\w+":\{"compress":\{\}\},`).ReplaceAll(file, nil), &config))
	return config
}

// assertSameSettings checks that every router still has the middlewares that its settings gave it.
// How a request is sent to the backends differs between versions.
func assertSameSettings(t *testing.T, was, is map[string]map[string]any) {
	t.Helper()
	assert.Equal(t, was["tls"], is["tls"])
	assert.Equal(t, was["tcp"]["middlewares"], is["tcp"]["middlewares"])
	chain := func(config map[string]map[string]any, router string) (definitions []any) {
		names, _ := config["http"]["routers"].(map[string]any)[router].(map[string]any)["middlewares"].([]any)
		for _, name := range names {
			switch {
			case name == "holdfast-retry":
			case name == "holdfast-redirect", name == "holdfast-before-compress", strings.HasPrefix(name.(string), "juju-sidecar-noprefix-"):
				definitions = append(definitions, name) // Earlier versions did the same by other means.
			default:
				definitions = append(definitions, config["http"]["middlewares"].(map[string]any)[name.(string)])
			}
		}
		return definitions
	}
	for router := range was["http"]["routers"].(map[string]any) {
		assert.Subset(t, chain(is, router), chain(was, router), router)
	}
}

func TestEachFormatIsOpenedWhole(t *testing.T) {
	for format := range formats {
		t.Run(format, func(t *testing.T) {
			f := readFixture(t, format)
			_, p := f.refresh(t)

			f.assertHeld(t, p, f.dynamic)
			assert.Equal(t, hooks.StatusBlocked, p.Unit(0).Status().Name)
			if format != "format1" { // Its version wrote the same settings in other ways.
				assertSameSettings(t, traefikConfig(t, f.dynamic), traefikConfig(t, p.Container(0).Loaded))
			}
			for _, stored := range []map[string]string{p.Unit(0).State(), p.Relations(plan.PeersEndpoint)[0].AppBag(p.App)} {
				assert.Contains(t, stored[stateKey], `"format":3`)
				assert.Empty(t, stored[stateKey+"/ingress"], "nothing stays in an earlier shape")
			}
		})
	}
}

// fieldsOf returns decoded JSON less the fields that an earlier value lacks, since a version may add its own.
func fieldsOf(earlier, now any) any {
	switch now := now.(type) {
	case map[string]any:
		fields, _ := earlier.(map[string]any)
		maps.DeleteFunc(now, func(name string, _ any) bool { return fields[name] == nil })
		for name := range now {
			now[name] = fieldsOf(fields[name], now[name])
		}
	case []any:
		items, _ := earlier.([]any)
		for i := range min(len(items), len(now)) {
			now[i] = fieldsOf(items[i], now[i])
		}
	}
	return now
}

// This fixture has what no earlier format could: settings for paths, a site on nginx-route, an
// application of another model, the Service's wiring, and the certificates of an authority that has gone.
func TestFormat3OpensWithItsSitesGuestsAndPorts(t *testing.T) {
	for name, lose := range map[string]func(*fixture){
		"whole":           func(*fixture) {},
		"the table alone": func(f *fixture) { f.state, f.dynamic = nil, nil },
	} {
		t.Run(name, func(t *testing.T) {
			f := readFixture(t, "format3-sites")
			dynamic := f.dynamic
			lose(f)
			_, p := f.refresh(t)

			was, is := traefikConfig(t, dynamic), traefikConfig(t, p.Container(0).Loaded)
			require.NotEmpty(t, was["tls"]["certificates"])
			assert.Equal(t, was, is)
			table := p.Relations(plan.PeersEndpoint)[0].AppBag(p.App)
			for key, value := range f.mirror {
				if key != stateKey {
					var stored, now any
					require.NoError(t, errors.Join(json.Unmarshal([]byte(value), &stored), json.Unmarshal([]byte(table[key]), &now)), key)
					assert.Equal(t, stored, fieldsOf(stored, now), key)
				}
			}
		})
	}
}

// In this fixture a host, a port and a path are moving. edge/1 serves them, and edge/2 has yet to.
func TestFormat3OpensInTheMiddleOfAMove(t *testing.T) {
	f := readFixture(t, "format3-moving")
	f.units = 3
	m, p := f.refreshExcept(t, 2)
	published := func() []string {
		return []string{p.Relations(plan.IngressEndpoint)[0].AppBag(p.App)["ingress"], p.Relations(plan.PerUnitEndpoint)[0].AppBag(p.App)["ingress"]}
	}

	for unit := range 2 {
		assert.Equal(t, traefikConfig(t, f.dynamic), traefikConfig(t, p.Container(unit).Loaded), "edge/%d", unit)
	}
	assert.Equal(t, []string{f.model.Relations[0].Ours["ingress"], f.model.Relations[1].Ours["ingress"]}, published())
	assert.Contains(t, p.Unit(0).Status().Message, "http://door.test:8000/store waits for edge/2 to serve it")

	p.Unit(2).Resume()
	m.Settle()
	assert.Equal(t, []string{`{"url": "http://door.test:8000/store"}`, `{"db/0": {"url": "door.test:5432"}}`}, published())
}

// A follower that still runs format 2 leaves the table alone, goes on with the routes that it
// has, and acknowledges nothing.
func TestARefreshPastFollowersThatAcknowledgeNothingChangesNoURL(t *testing.T) {
	f := readFixture(t, "format2")
	f.units = 2
	m, p := f.refreshExcept(t, 1)
	f.assertHeld(t, p, f.dynamic)

	p.Configure(harness.Config{"external_hostname": "edge.test", "http_port": 8000, "https_port": 8443})
	m.Settle()
	blog := p.Relations(plan.IngressEndpoint)[1]
	assert.Equal(t, `{"url": "https://edge.test/lab-blog"}`, blog.AppBag(p.App)["ingress"])
	assert.Contains(t, p.Unit(0).Status().Message, "waits for edge/1 to serve it")

	p.Unit(1).Resume()
	m.Settle()
	assert.Equal(t, `{"url": "https://edge.test:8443/lab-blog"}`, blog.AppBag(p.App)["ingress"])
}

func TestTheTableHoldsTheRoutesAlone(t *testing.T) {
	f := readFixture(t, "format3")
	dynamic := f.dynamic
	f.state, f.dynamic = nil, nil
	_, p := f.refresh(t)
	f.assertHeld(t, p, dynamic)
}

func TestEachStoreOfAnEarlierFormatHoldsTheRoutesAlone(t *testing.T) {
	for _, format := range []string{"format1", "format2"} {
		for name, lose := range map[string]func(*fixture){
			"unit state":   func(f *fixture) { f.mirror, f.dynamic = nil, nil },
			"peer mirror":  func(f *fixture) { f.state, f.dynamic = nil, nil },
			"dynamic file": func(f *fixture) { f.state, f.mirror = nil, nil },
		} {
			t.Run(format+" "+name, func(t *testing.T) {
				f := readFixture(t, format)
				dynamic := f.dynamic
				lose(f)
				_, p := f.refresh(t)
				f.assertHeld(t, p, dynamic)
			})
		}
	}
}

func TestDamagedStateIsTreatedAsLost(t *testing.T) {
	for name, damage := range map[string]map[string]string{
		"head cut short":       {stateKey: `{"format":1,"pee`},
		"head with no format":  {stateKey: `{}`},
		"head of another type": {stateKey: `{"format":1,"peers":"edge/1"}`},
		"memo of another type": {stateKey: `{"format":1,"memos":{"charm":7}}`},
		"records cut short":    {stateKey + "/ingress": `[{"id":1,"sen`},
		"records out of order": {stateKey + "/ingress-per-unit": `[{"id":4},{"id":3}]`},
		"a record that is not": {stateKey + "/traefik-route": `[null]`},
	} {
		t.Run(name, func(t *testing.T) {
			f := readFixture(t, "format1")
			f.mirror = nil
			maps.Copy(f.state, damage)
			_, p := f.refresh(t)
			f.assertHeld(t, p, f.dynamic)
		})
	}
}

func fixtureInFormat4(stored map[string]string) {
	stored[stateKey] = strings.Replace(stored[stateKey], `"format":1`, `"format":4`, 1)
}

func TestNewerStateIsLeftUntouched(t *testing.T) {
	f := readFixture(t, "format1")
	fixtureInFormat4(f.state)
	m, p := f.refresh(t)

	for _, run := range m.Runs() {
		assert.Empty(t, run.Writes, run.String())
	}
	assert.Equal(t, f.state, p.Unit(0).State())
	assert.Equal(t, string(f.dynamic), string(p.Container(0).Loaded), "Traefik is started on what the newer charm left")
	assert.Equal(t, hooks.StatusBlocked, p.Unit(0).Status().Name)
	assert.Contains(t, p.Unit(0).Status().Message, "it is format 4, and this version reads format 3")
}

func TestNewerMirrorIsLeftUntouched(t *testing.T) {
	f := readFixture(t, "format1")
	fixtureInFormat4(f.mirror)
	_, p := f.refresh(t)

	f.assertHeld(t, p, f.dynamic)
	for key, value := range f.mirror {
		assert.Equal(t, value, p.Relations(plan.PeersEndpoint)[0].AppBag(p.App)[key], key)
	}
	assert.Contains(t, p.Unit(0).Status().Message, "it is format 4, and this version reads format 3")
}

func TestStandingByStartsTraefikOnAnImageWithItsOwnLayer(t *testing.T) {
	f := readFixture(t, "format1")
	fixtureInFormat4(f.state)
	m, p := f.refresh(t)
	c := p.Container(0)
	c.Replace()
	c.Planned.Services = map[string]workload.Service{keeper.TraefikService: {Command: "/bin/traefik", Startup: "enabled"}}

	p.Unit(0).PebbleReady("traefik")
	m.Settle()

	assert.Equal(t, string(f.dynamic), string(c.Loaded))
}
