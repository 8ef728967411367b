package relation_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
)

// These tests are of what the author of another charm may do, or get wrong.

func TestWhatIsHeldOutlivesACharmsTakingUpPeers(t *testing.T) {
	l := oldLab(t)
	alone := func(h *hooks.Hook) error {
		p, err := relation.ProvideIngress(h, "ingress")
		if err != nil {
			return err
		}
		p.Publish(func(r route) string { return l.base + r.Prefix })
		return p.Commit()
	}
	shop := l.ask("shop", 1)
	l.edge.Refresh(alone)
	l.Settle()
	shop.say(bag{"port": "banana"})
	l.edge.Refresh(l.provide)
	l.Settle()
	assert.Equal(t, []route{v2App.route}, l.routes())
}

func TestAHookThatLeavesTheLibraryOutIsMadeUpFor(t *testing.T) {
	for name, next := range map[string]func(*harness.App){
		"update-status": func(app *harness.App) { app.Unit(0).UpdateStatus() },
		"an action":     func(app *harness.App) { app.Unit(0).RunAction("look", nil) },
	} {
		t.Run(name, func(t *testing.T) {
			m := harness.NewModel(t, "lab")
			var early bool
			var in relation.Ingress
			shop := m.Deploy("shop", func(h *hooks.Hook) (err error) {
				if !early {
					in, err = relation.RequireIngress(h, "ingress", relation.Request{Port: 80})
				}
				return err
			})
			edge := m.Deploy("edge", nil)
			rel := m.Relate("edge:ingress", "shop:ingress")
			rel.SetAppBag(edge, bag{"ingress": answerFor("old")})
			m.Settle()
			missed := func(change func()) string {
				early = true
				change()
				m.Settle()
				early = false
				next(shop)
				m.Settle()
				return in.URL
			}
			assert.Equal(t, "http://edge.test/new", missed(func() { rel.SetAppBag(edge, bag{"ingress": answerFor("new")}) }))
			assert.Empty(t, shop.Unit(0).RunAction("look", nil).Calls[2:], "once is enough")
			assert.Empty(t, missed(rel.Remove))
		})
	}
}

func charmDir(t *testing.T, metadata string) harness.Option {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "config.yaml"), []byte("options: {port: {type: int}}"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "metadata.yaml"), []byte("name: edge\nsummary: s\ndescription: d\nassumes: [k8s-api]\n"+metadata), 0o600))
	return harness.CharmDir(dir)
}

func TestAMistypedNameIsAnError(t *testing.T) {
	dir := charmDir(t, "provides: {ingress: ingress}\nrequires: {db: {interface: ingress}, logs: loki_push_api}\npeers: {peers: edge}")
	for _, c := range []struct{ endpoint, peers, want string }{
		{"db", "peers", ""},
		{"logs", "", `cannot use endpoint "logs" for ingress: metadata.yaml gives it the interface loki_push_api`},
		{"juju-info", "", `cannot use endpoint "juju-info" for ingress: metadata.yaml gives it the interface juju-info`},
		{"ingres", "", `cannot use endpoint "ingres": metadata.yaml has only [db, ingress, logs, peers]`},
		{"", "", "cannot use an endpoint with no name"},
		{"ingress", "db", `cannot use peer endpoint "db": metadata.yaml has only [peers]`},
	} {
		m := harness.NewModel(t, "lab")
		m.Deploy("edge", func(h *hooks.Hook) error {
			l, err := relation.Open(h, relation.Options{Peers: c.peers})
			if err == nil {
				_, err = l.Require(c.endpoint, relation.Request{Port: 80})
			}
			if c.want == "" {
				return err
			}
			assert.EqualError(t, err, c.want)
			return nil
		}, dir)
		m.Settle()
	}
}

func TestAURLThatARequirerWouldRefuseIsNotPublished(t *testing.T) {
	l, shop := v2App.start(t)
	for _, l.base = range []string{"edge.test/", "ftp://edge.test/", "http://edge test/", "http://edge.test:0/", "http://me:pw@edge.test/"} {
		l.UpdateStatus()
		l.Settle()
		assert.Equal(t, v2App.answer, shop.answer())
		assert.Contains(t, l.status().Message, "cannot publish the URL of lab-shop: expected an http or https URL")
	}
}

func TestClaimsOnNamesOfHostsIgnoreCase(t *testing.T) {
	for _, claims := range []func(route) []relation.Claim{
		nil,
		func(r route) []relation.Claim { return []relation.Claim{{Kind: "Host name", Name: r.Prefix + ".test"}} },
	} {
		l := newLab(t, abroad)
		l.policy.Claims = claims
		l.ask("shop", 1)
		l.Settle()
		thief := l.ask("thief", 1)
		thief.say(bag{"name": `"Shop"`})
		assert.Contains(t, thief.problem().Cause, "is held by ingress:1 shop")
	}
}

func TestARoutesFieldsAreEachOneWord(t *testing.T) {
	l, shop := v2App.start(t)
	shop.say(bag{"healthcheck_params": `{"path": "/a;b?c=$host&d='e'"}`})
	assert.Equal(t, "/a%3Bb?c=%24host&d=%27e%27", l.routes()[0].HealthCheck.Path)
	for _, name := range []string{`"shop/../../etc"`, `"shop//0"`, `"shop;"`, `"$shop"`} {
		shop.say(bag{"name": name})
		assert.Equal(t, "name", shop.problem().Field)
	}
	shop.unitSays(0, bag{"host": `"2001:db8::7"`})
	assert.Equal(t, []string{"[2001:db8::7]:8080"}, l.routes()[0].Backends())
}

func TestIPsGoWithTheirHosts(t *testing.T) {
	l := newLab(t)
	l.policy.IPs = true
	shop := l.ask("shop", 2)
	shop.unitSays(0, bag{"host": `"zebra"`, "ip": `"192.0.2.7"`})
	assert.Equal(t, []string{"shop-1", "zebra"}, l.routes()[0].Hosts)
	assert.Equal(t, []string{"", "192.0.2.7"}, l.routes()[0].IPs)
}

func TestSparePortsRunOut(t *testing.T) {
	l := newLab(t)
	l.policy.Places = relation.SparePorts(20000, 20001)
	var dbs []workload
	ports := func() (ports []int) {
		l.Settle()
		for _, r := range l.routes() {
			ports = append(ports, r.ListenPort())
		}
		return ports
	}
	l.ask("shop", 1)
	for _, name := range []string{"a", "b", "c", "d"} {
		dbs = append(dbs, l.askPerUnit(name, 1, bag{"mode": "tcp"}))
		l.Settle()
	}
	assert.Equal(t, []int{0, 9090, 20000, 20001}, ports())
	assert.Contains(t, dbs[3].problem().Cause, "TCP port 9090 is held by")
	dbs[0].rel.Remove()
	assert.Equal(t, []int{0, 20000, 20001, 9090}, ports())
}

func TestABackupHoldsRoutesThroughTheLossOfState(t *testing.T) {
	l := newLab(t)
	l.backup = filepath.Join(t.TempDir(), "accepted")
	shop := l.ask("shop", 1)
	l.Settle()
	shop.say(bag{"port": "banana"})
	l.edge.Leader().ReplaceState(nil)
	l.UpdateStatus()
	l.Settle()
	assert.Equal(t, []string{"lab-shop shop-0:8080"}, l.served())
}
