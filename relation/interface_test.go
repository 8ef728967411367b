package relation_test

import (
	"errors"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
)

type (
	database struct {
		Name    string   `json:"name"    validate:"required"`
		Port    int      `json:"port"    validate:"min=1,max=65535" want:"a TCP port"`
		TLS     bool     `json:"tls"`
		Mode    string   `json:"mode"    validate:"omitempty,oneof=ro rw"`
		Token   string   `json:"token"   validate:"omitempty,min=8" secret:"true"`
		Mirrors []mirror `json:"mirrors" validate:"dive"`
	}
	mirror struct {
		URL string `json:"url" validate:"url"`
	}
	member struct {
		Address netip.Addr `json:"address"`
	}
)

func (d *database) Validate() error {
	if d.Token != "" && !d.TLS {
		return errors.New("a token needs tls")
	}
	return nil
}

// client is a model in which a charm tracks an interface of its own.
type client struct {
	*harness.Model
	shop, db *harness.App
	rel      *harness.Relation
	remotes  []relation.Remote[database, member]
}

func newClient(t *testing.T) *client {
	c := &client{Model: harness.NewModel(t, "lab")}
	c.shop, c.db = c.Deploy("shop", func(h *hooks.Hook) error {
		l, err := relation.Open(h, relation.Options{})
		if err != nil {
			return err
		}
		db, err := relation.Track(l, "db", relation.Interface[database, member]{})
		if err != nil {
			return err
		}
		c.remotes = db.Remotes()
		db.Publish(bag{"database": "shop"})
		db.PublishUnit(bag{"unit": string(h.Unit)})
		return errors.Join(l.Commit(), h.SetStatus(l.Status()))
	}), c.Deploy("db", nil)
	c.rel = c.Relate("shop:db", "db:db")
	return c
}

func (c *client) say(b bag) hooks.Status {
	c.rel.ReplaceAppBag(c.db, b)
	c.Settle()
	return c.shop.Unit(0).Status()
}

func TestAnyInterfaceWaitsIsReadyAndIsWithdrawn(t *testing.T) {
	c := newClient(t)
	assert.Equal(t, hooks.Active("1 relation waiting for data"), c.say(bag{"unrelated": "key"}))
	assert.Equal(t, bag{"database": "shop"}, c.rel.AppBag(c.shop))
	assert.Equal(t, "shop/0", c.rel.UnitBag(c.shop.Unit(0))["unit"])

	c.rel.SetUnitBag(c.db.Unit(0), bag{"address": "192.0.2.7"})
	for _, b := range []bag{
		{"name": "2024", "port": "5432", "tls": "True"},
		{"name": `"2024"`, "port": " 5432\r\n", "tls": "true", "mirrors": "null"},
	} {
		assert.Equal(t, hooks.Active(""), c.say(b))
		assert.Equal(t, []relation.Remote[database, member]{{
			Relation: hooks.Relation{Endpoint: "db"}, Name: "db", App: &database{Name: "2024", Port: 5432, TLS: true},
			Units: map[hooks.Unit]member{"db/0": {netip.MustParseAddr("192.0.2.7")}},
		}}, c.remotes)
	}
	c.say(nil)
	assert.Nil(t, c.remotes[0].App)
}

func TestAnyInterfaceHoldsItsLastGoodValueAndNamesTheField(t *testing.T) {
	c, good := newClient(t), bag{"name": "shop", "port": "5432"}
	c.say(good)
	for want, changes := range map[string]bag{
		`name: missing, expected a value`:                      {"name": ""},
		`port: expected a TCP port, got "banana"`:              {"port": "banana"},
		`port: expected a TCP port, got "70000"`:               {"port": "70000"},
		`tls: expected true or false, got "yes"`:               {"tls": "yes"},
		`mode: expected one of ro, rw, got "wo"`:               {"mode": "wo"},
		`token: expected at least 8 characters`:                {"token": "sesame"},
		`mirrors[1].url: expected a valid url, got "the loft"`: {"mirrors": `[{"url": "http://a.test"}, {"url": "the loft"}]`},
		`a token needs tls`:                                    {"token": "open sesame"},
	} {
		assert.Equal(t, hooks.Blocked("db:0 db: "+want), c.say(with(good, changes)))
		c.shop.Unit(0).Churn()
		c.Settle()
		assert.Equal(t, &database{Name: "shop", Port: 5432}, c.remotes[0].App)
	}
	c.rel.SetUnitBag(c.db.Unit(0), bag{"address": "here"})
	assert.Equal(t, hooks.Blocked(`db:0 db/0: address: expected a valid Addr, got "here"`), c.say(good))
}

func TestAnInterfaceThatIsNoStructNeedsADecoder(t *testing.T) {
	_, err := relation.Track(nil, "db", relation.Interface[[]string, relation.None]{})
	assert.EqualError(t, err, "cannot track db: []string is not a struct, so it needs a decoder")
}

func TestOptionsAreHeldOnEveryReplica(t *testing.T) {
	type options struct {
		Port  int    `json:"port" validate:"min=1"`
		Label string `json:"label"`
	}
	m, seen := harness.NewModel(t, "lab"), map[hooks.Unit]*options{}
	app := m.Deploy("shop", func(h *hooks.Hook) error {
		l, err := relation.Open(h, relation.Options{Peers: "peers"})
		if err == nil {
			seen[h.Unit], err = relation.Config[options](l)
		}
		require.NoError(t, err)
		return errors.Join(l.Commit(), h.SetStatus(l.Status()))
	}, harness.Peer("peers"))
	m.Settle()
	assert.Nil(t, seen["shop/0"])

	app.Configure(harness.Config{"port": 80, "label": `"quoted"`})
	m.Settle()
	assert.Equal(t, hooks.Active(""), app.Unit(0).Status())
	app.Configure(harness.Config{"port": -1, "label": "new"})
	app.Scale(2)
	m.Settle()
	for _, unit := range app.Units() {
		assert.Equal(t, &options{80, `"quoted"`}, seen[unit.Name()])
		assert.Equal(t, hooks.Blocked(`option port: expected at least 1, got "-1"`), unit.Status())
	}
}
