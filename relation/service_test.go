package relation_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
)

type (
	order struct {
		Database string `json:"database" validate:"required,alphanum"`
	}
	grant struct {
		Database string                 `json:"database"`
		Port     int                    `json:"port" validate:"min=1"`
		User     relation.Secret[login] `json:"secret-user"`
	}
)

// bank is a provider, "db", whose requirers' bags the test writes.
type bank struct {
	*harness.Model
	db       *harness.App
	port     int
	password string
	down     error    // what Apply and Gone return
	done     []string // by those two
}

func newBank(t testing.TB, options ...harness.Option) *bank {
	b := &bank{Model: harness.NewModel(t, "lab"), port: 5432, password: "sesame-1"}
	b.db = b.Deploy("db", b.charm(), append(options, harness.Peer("peers"))...)
	return b
}

func (b *bank) charm() func(*hooks.Hook) error {
	do := func(verb string, r relation.Requirer[order]) error {
		if b.down == nil {
			b.done = append(b.done, verb+" "+r.Name+" "+r.Request.Database)
		}
		return b.down
	}
	return charm(relation.Options{Peers: "peers"}, func(l *relation.Ledger) error {
		return relation.Serve(l, "db", relation.Service[order, grant]{
			Claims: func(o order) []relation.Claim { return []relation.Claim{{Kind: "database", Name: o.Database}} },
			Answer: func(r relation.Requirer[order]) (grant, error) {
				if r.Request.Database == "system" {
					return grant{}, errors.New("that database is not for clients")
				}
				return grant{r.Request.Database, b.port, relation.Secret[login]{Content: login{r.Name, b.password}}}, nil
			},
			Apply: func(r relation.Requirer[order], _ grant) error { return do("apply", r) },
			Gone:  func(r relation.Requirer[order]) error { return do("drop", r) },
		})
	})
}

type customer struct {
	*harness.App
	bank *bank
	rel  *harness.Relation
}

func (b *bank) open(name, database string) customer {
	c := customer{b.Deploy(name, nil), b, b.Relate("db:db", name+":db")}
	c.ask(database)
	return c
}

func (c customer) ask(database string) {
	c.rel.SetAppBag(c.App, bag{"database": database})
	c.bank.Settle()
}

func (c customer) secret() *harness.Secret {
	return c.bank.db.Secret(fmt.Sprintf("holdfast-answer/db:%d/secret-user", c.rel.ID()))
}

// has returns the answer as "database:port username:password", or "".
func (c customer) has() string {
	answer := c.rel.AppBag(c.bank.db)
	if len(answer) == 0 {
		return ""
	}
	user := c.secret().Content()
	return answer["database"] + ":" + answer["port"] + " " + user["username"] + ":" + user["password"]
}

func (b *bank) update() hooks.Status {
	b.UpdateStatus()
	b.Settle()
	return b.db.Leader().Status()
}

func TestEachRequirerGetsItsOwnAnswerAndItsOwnSecret(t *testing.T) {
	b := newBank(t)
	shop, blog := b.open("shop", "orders"), b.open("blog", "posts")
	assert.Equal(t, hooks.Active(""), b.update())
	assert.Equal(t, []string{"apply shop orders", "apply blog posts"}, b.done)

	b.password = "sesame-2"
	b.update()
	assert.Equal(t, "orders:5432 shop:sesame-2", shop.has())
	assert.Equal(t, "posts:5432 blog:sesame-2", blog.has())
	assert.Equal(t, []int{2}, shop.secret().Revisions(), "nobody is on the first")
	assert.NotContains(t, fmt.Sprint(b.db.Unit(0).State(), b.db.Relations("peers")[0].AppBag(b.db), shop.rel.AppBag(b.db)), "sesame")

	shop.Refresh(func(h *hooks.Hook) error {
		_, err := h.Secret(blog.rel.AppBag(b.db)["secret-user"])
		assert.ErrorIs(t, err, hooks.ErrNoSecret)
		_, err = h.Secret(shop.rel.AppBag(b.db)["secret-user"])
		return err
	})
	b.Settle()
}

func TestARefusalBlocksOnlyItsRelationWhichKeepsItsAnswerAndItsClaim(t *testing.T) {
	for database, cause := range map[string]string{
		"system": "that database is not for clients",
		"a b":    `database: expected a value that passes alphanum, got "a b"`,
		"Posts":  "database Posts is held by db:2 blog",
	} {
		b := newBank(t)
		shop, blog := b.open("shop", "orders"), b.open("blog", "posts")
		shop.ask(database)
		b.port = 6432
		assert.Equal(t, hooks.Blocked("db:1 shop: "+cause), b.update())
		assert.Equal(t, "orders:6432 shop:sesame-1", shop.has())
		assert.Equal(t, "posts:6432 blog:sesame-1", blog.has())
		assert.Empty(t, b.open("thief", "orders").has())
	}
}

func TestAnInvalidAnswerOfOurOwnIsNotSent(t *testing.T) {
	b := newBank(t)
	shop := b.open("shop", "orders")
	b.password = "sesame"
	assert.Equal(t, hooks.Blocked("db:1 shop: our answer is invalid: secret-user.password: expected at least 8 characters"), b.update())
	assert.Equal(t, "orders:5432 shop:sesame-1", shop.has())
}

func TestNothingIsPromisedBeforeItIsApplied(t *testing.T) {
	b := newBank(t)
	b.down = errors.New("the server is down")
	shop := b.open("shop", "orders")
	assert.Equal(t, hooks.Waiting("db:1 shop: the server is down"), b.update())
	assert.Empty(t, shop.has())
	b.down = nil
	b.update()
	assert.Equal(t, "orders:5432 shop:sesame-1", shop.has())

	for _, down := range []error{nil, errors.New("the server is starting")} {
		b.down, b.done = down, nil
		b.db.Unit(0).PebbleReady("server")
		b.Settle()
		b.down = nil
		b.update()
		assert.Equal(t, []string{"apply shop orders"}, b.done, "a new container needs it again")
	}
	shop.rel.SetAppBag(b.db, bag{"secret-user": ""})
	b.update()
	assert.Contains(t, shop.rel.AppBag(b.db), "secret-user")
}

func TestAClaimPassesOnOnlyOnceItsHolderIsClearedUpAfter(t *testing.T) {
	for name, leave := range map[string]func(customer){
		"it breaks the relation": func(c customer) { c.rel.Remove() },
		"it clears its bag":      func(c customer) { c.rel.ReplaceAppBag(c.App, nil) },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBank(t, harness.Units(2))
			shop, rival := b.open("shop", "orders"), b.open("rival", "orders")
			require.Empty(t, rival.has())

			b.down = errors.New("the server is down")
			leave(shop)
			b.Settle()
			b.db.Elect(1)
			assert.Equal(t, hooks.Blocked("db:2 rival: database orders has yet to be taken back from shop; db:1 shop: the server is down"), b.update())

			b.down = nil
			b.update()
			assert.Equal(t, []string{"apply shop orders", "drop shop orders", "apply rival orders"}, b.done)
			assert.Equal(t, "orders:5432 rival:sesame-1", rival.has())
			assert.Nil(t, shop.secret())
			assert.True(t, shop.rel.Life() == harness.Dead || shop.has() == "")
		})
	}
}
