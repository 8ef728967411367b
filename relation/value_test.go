package relation_test

import (
	"errors"
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/standalone"
	"github.com/holdfast-ingress/holdfast/relation"
)

// charm makes a charm whose status is its ledger's.
func charm(opts relation.Options, run func(*relation.Ledger) error) func(*hooks.Hook) error {
	return relation.Charm(opts, func(l *relation.Ledger) (hooks.Status, error) { return hooks.Status{}, run(l) })
}

// firstFailure returns what a charm fails its model's test with, or nil.
func firstFailure(t *testing.T, prepare func(*harness.Model), run func(*relation.Ledger) error, options ...harness.Option) error {
	return standalone.Run(t.Context(), func(t *standalone.T) {
		m := t.NewModel("lab")
		m.Deploy("shop", charm(relation.Options{}, run), options...)
		if prepare == nil {
			m.Step()
			return
		}
		prepare(m)
		m.Settle()
	})
}

func tracks[T any](decode func(hooks.Bag) (*T, error)) func(*relation.Ledger) error {
	return func(l *relation.Ledger) error {
		_, err := relation.Track(l, "db", relation.Interface[T, relation.None]{DecodeApp: decode})
		return err
	}
}

func decodes[T any]() func(*relation.Ledger) error {
	return tracks(func(hooks.Bag) (*T, error) { return new(T), nil })
}

type (
	seconds time.Duration
	parsed  struct {
		Text string
		size int
	}
	misspelt struct {
		Name string `validate:"requried"`
	}
)

func (s *seconds) UnmarshalText(text []byte) error {
	d, err := time.ParseDuration(string(text))
	*s = seconds(d)
	return err
}

func (p *parsed) Validate() error {
	p.size = len(p.Text)
	return nil
}

func TestATypeThatWouldComeBackDamagedIsRefusedInTheFirstHook(t *testing.T) {
	type (
		link    struct{ URL *url.URL }
		loose   struct{ Extra map[string]any }
		timeout struct{ After seconds }
		nested  struct{ Users []relation.Secret[login] }
		whole   struct {
			At    time.Time
			Next  *whole
			Hosts map[string][]string
		}
	)
	for want, run := range map[string]func(*relation.Ledger) error{
		"link.URL.User.username would be lost": decodes[link](),
		"parsed.size would be lost":            tracks[parsed](nil),
		"Extra: an interface loses its type":   decodes[loose](),
		"does not come back from JSON":         tracks[timeout](nil),
		"a secret must be a field of":          tracks[nested](nil),
	} {
		assert.ErrorContains(t, firstFailure(t, nil, run), want)
	}
	assert.NoError(t, firstFailure(t, nil, decodes[whole]()))
	assert.NoError(t, firstFailure(t, nil, tracks[loose](nil)), "what JSON has filled, JSON gives back")
}

func TestAnAuthorsMistakeIsAnErrorInTheFirstHook(t *testing.T) {
	type (
		deep struct {
			Items []misspelt `validate:"dive"`
		}
		badBound struct {
			Port int `validate:"omitempty,min=1,max=many"`
		}
		options struct {
			Port int `json:"prot"`
		}
	)
	afterCommit := func(late func(*relation.Ledger, *relation.Endpoint[member, relation.None], *relation.Provider)) func(*relation.Ledger) error {
		return func(l *relation.Ledger) error {
			db, errDB := relation.Track(l, "db", relation.Interface[member, relation.None]{})
			p, err := l.Provide(relation.Endpoints{PerApp: "ingress"}, relation.Policy{})
			l.Decide()
			err = errors.Join(errDB, err, l.Commit())
			late(l, db, p)
			return err
		}
	}
	type endpoint = *relation.Endpoint[member, relation.None]
	for want, run := range map[string]func(*relation.Ledger) error{
		`field Name of relation_test.misspelt: bad validate tag "requried"`: tracks[deep](nil),
		`bad validate tag "omitempty,min=1,max=many"`:                       tracks[badBound](nil),
		`cannot read the options: field Name`: func(l *relation.Ledger) error {
			_, err := relation.Config[misspelt](l)
			return err
		},
		`cannot use option "prot": config.yaml has only [port]`: func(l *relation.Ledger) error {
			_, err := relation.Config[options](l)
			return err
		},
		`cannot use endpoint "db" for mysql: metadata.yaml gives it the interface postgresql_client`: func(l *relation.Ledger) error {
			_, err := relation.Track(l, "db", relation.Interface[member, relation.None]{Name: "mysql"})
			return err
		},
		"cannot track db twice": func(l *relation.Ledger) error { return errors.Join(tracks[member](nil)(l), tracks[member](nil)(l)) },
		"cannot publish on db after Commit": afterCommit(func(_ *relation.Ledger, db endpoint, _ *relation.Provider) {
			db.Publish(bag{"late": "yes"})
		}),
		"cannot publish URLs after Commit": afterCommit(func(_ *relation.Ledger, _ endpoint, p *relation.Provider) {
			p.Publish(func(route) string { return "" })
		}),
		"cannot ask for ingress after Commit": afterCommit(func(l *relation.Ledger, _ endpoint, _ *relation.Provider) {
			_, _ = l.Require("ingress", request{Port: 80})
		}),
	} {
		dir := charmDir(t, "provides: {ingress: ingress}\nrequires: {db: postgresql_client}")
		assert.ErrorContains(t, firstFailure(t, nil, run, dir), want)
	}
}

func TestADecoderThatReadsASecretFailsTheHook(t *testing.T) {
	failure := firstFailure(t, func(m *harness.Model) {
		db := m.Deploy("db", nil)
		m.Relate("shop:db", "db:db").SetAppBag(db, bag{"secret": db.AddSecret("", bag{"password": "sesame"}).URI()})
	}, func(l *relation.Ledger) error {
		return tracks(func(b hooks.Bag) (*map[string]string, error) {
			content, err := l.Hook().Secret(b["secret"])
			return &content, err
		})(l)
	})
	assert.ErrorContains(t, failure, "its decoder reads a secret, where it needs a field of type Secret")
}

func TestCharmShowsAnInvalidRequestAndFailsForAnyOtherError(t *testing.T) {
	invalid := func(l *relation.Ledger) error {
		_, err := l.Require("ingress", request{})
		return fmt.Errorf("web: %w", err)
	}
	m := harness.NewModel(t, "lab")
	unit := m.Deploy("shop", charm(relation.Options{}, func(l *relation.Ledger) error { return errors.Join(invalid(l)) })).Unit(0)
	m.Settle()
	assert.Equal(t, hooks.Blocked(`web: cannot ask for ingress on ingress: port: expected an integer from 1 to 65534, got "0"`), unit.Status())
	assert.NotEmpty(t, unit.State(), "it has committed")

	down := errors.New("connection is shut down")
	assert.ErrorContains(t, firstFailure(t, nil, func(l *relation.Ledger) error { return errors.Join(invalid(l), down) }), down.Error())
}

func TestOnlyAnEmptyBagWithdrawsAValue(t *testing.T) {
	c := newClient(t)
	c.say(bag{"name": "shop", "port": "5432"})
	assert.Equal(t, hooks.Blocked("db:0 db: has none of the expected keys, only [db-name]"), c.say(bag{"db-name": "shop"}))
	c.shop.Unit(0).Churn()
	c.Settle()
	assert.Equal(t, &database{Name: "shop", Port: 5432}, c.remotes[0].App)
}

func TestAUnitReadsItsOwnWritesToItsPeersAndIsNotAmongThem(t *testing.T) {
	type marker struct {
		Done string `json:"done"`
	}
	declared := charmDir(t, "peers: {peers: shop, ledger: shop}")
	for _, tablePeers := range []string{"", "peers", "ledger"} {
		for seed := range uint64(8) {
			m, migrations, others := harness.NewModel(t, "lab", harness.Seed(seed)), 0, map[hooks.Unit]int{}
			shop := m.Deploy("shop", charm(relation.Options{Peers: tablePeers}, func(l *relation.Ledger) error {
				peers, err := relation.Track(l, "peers", relation.Interface[marker, marker]{})
				if err != nil || len(peers.Remotes()) == 0 {
					return err
				}
				unit := l.Hook().Unit
				assert.NotContains(t, peers.Remotes()[0].Units, unit)
				others[unit] = len(peers.Remotes()[0].Units)
				peers.PublishUnit(bag{"done": "yes"})
				if l.Leader() && peers.App() == nil {
					migrations++
					peers.Publish(bag{"done": "yes"})
				}
				return nil
			}), declared, harness.Units(3))
			for migrations == 0 {
				require.True(t, m.Step())
			}
			shop.Elect(int(seed % 3))
			m.Settle()
			assert.Equal(t, 1, migrations, "table in %q, seed %d", tablePeers, seed)
			assert.Equal(t, map[hooks.Unit]int{"shop/0": 2, "shop/1": 2, "shop/2": 2}, others)
		}
	}
}
