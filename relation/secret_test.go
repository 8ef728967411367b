package relation_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
)

type (
	login struct {
		Username string `json:"username" validate:"required"`
		Password string `json:"password" validate:"min=8"`
	}
	access struct {
		Port int                     `json:"port" validate:"min=1"`
		User relation.Secret[login]  `json:"secret-user"`
		Also *relation.Secret[login] `json:"secret-also"`
	}
)

// vault is a requirer of two units, whose provider has put its password in a secret.
type vault struct {
	*harness.Model
	t        *testing.T
	shop, db *harness.App
	rel      *harness.Relation
	secret   *harness.Secret
	got      map[hooks.Unit]string // "password:port", or "" for no value
}

func inEachVault(t *testing.T, story func(*testing.T, *vault)) {
	for _, peers := range []string{"", "peers"} {
		t.Run("peers="+peers, func(t *testing.T) {
			v := &vault{Model: harness.NewModel(t, "lab"), t: t, got: map[hooks.Unit]string{}}
			v.shop = v.Deploy("shop", charm(relation.Options{Peers: peers}, func(l *relation.Ledger) error {
				db, err := relation.Track(l, "db", relation.Interface[access, relation.None]{})
				if err != nil {
					return err
				}
				v.got[l.Hook().Unit] = ""
				if a := db.App(); a != nil {
					v.got[l.Hook().Unit] = fmt.Sprint(a.User.Content.Password, ":", a.Port)
				}
				return nil
			}), harness.Units(2), harness.Peer("peers"))
			v.db = v.Deploy("db", nil)
			v.rel, v.secret = v.Relate("shop:db", "db:db"), v.db.AddSecret("user", bag{"username": "shop", "password": "sesame-1"})
			v.secret.Grant(v.shop)
			v.rel.SetAppBag(v.db, bag{"port": "1", "secret-user": v.secret.URI()})
			v.Observe(func(run harness.Run) {
				for _, call := range run.Calls {
					assert.NotContains(t, fmt.Sprint(call.Args, string(call.Stdin)), "sesame", "%s gave it to %s", run, call.Tool)
				}
			})
			v.has("sesame-1:1", hooks.Active(""))
			story(t, v)
		})
	}
}

func (v *vault) rotate(password string) { v.secret.Set(bag{"username": "shop", "password": password}) }

func (v *vault) has(value string, status hooks.Status) {
	v.t.Helper()
	v.Settle()
	for _, unit := range v.shop.Units() {
		assert.Equal(v.t, value, v.got[unit.Name()], unit.Name())
		assert.Equal(v.t, status, unit.Status(), unit.Name())
	}
}

func TestASecretIsFollowedAndItsLastGoodRevisionOutlivesThePod(t *testing.T) {
	inEachVault(t, func(_ *testing.T, v *vault) {
		v.rotate(`"sesame-2"`)
		v.has(`"sesame-2":1`, hooks.Active(""))

		blocked := hooks.Blocked("db:1 db: secret-user.password: expected at least 8 characters")
		v.rotate("sesame")
		for _, event := range []func(){func() {}, v.shop.Unit(0).Churn, v.shop.Unit(1).Churn, v.UpdateStatus, func() { v.shop.Elect(1) }} {
			event()
			v.has(`"sesame-2":1`, blocked)
		}
		v.rotate("sesame-3")
		v.has("sesame-3:1", hooks.Active(""))
	})
}

func TestAHeldValueStillFollowsItsSecret(t *testing.T) {
	inEachVault(t, func(_ *testing.T, v *vault) {
		v.rel.SetAppBag(v.db, bag{"port": "0"})
		v.Settle()
		v.rotate("sesame-2")
		v.has("sesame-2:1", hooks.Blocked(`db:1 db: port: expected at least 1, got "0"`))
	})
}

func TestAMissedRotationIsMadeUpFor(t *testing.T) {
	inEachVault(t, func(_ *testing.T, v *vault) {
		v.shop.Unit(1).SkipHook("secret-changed")
		v.rotate("sesame-2")
		v.Settle()
		v.UpdateStatus()
		v.has("sesame-2:1", hooks.Active(""))
	})
}

func TestANewSecretIsTakenOnlyOnceItCanBeRead(t *testing.T) {
	inEachVault(t, func(_ *testing.T, v *vault) {
		v.rel.SetAppBag(v.db, bag{"secret-user": "sesame-in-the-clear"})
		v.has("sesame-1:1", hooks.Blocked("db:1 db: secret-user: expected the URI of a Juju secret"))

		next := v.db.AddSecret("next", bag{"username": "shop", "password": "sesame-2"})
		v.rel.SetAppBag(v.db, bag{"secret-user": next.URI()})
		v.has("sesame-1:1", hooks.Blocked("db:1 db: secret-user: the secret does not exist, or is not granted"))
		next.Grant(v.shop)
		v.UpdateStatus()
		v.has("sesame-2:1", hooks.Active(""))

		next.Remove()
		v.UpdateStatus()
		v.has("", hooks.Blocked("db:1 db: secret-user: the secret does not exist, or is not granted"))
	})
}

func TestAFailureToReadASecretIsNotTakenForItsAbsence(t *testing.T) {
	inEachVault(t, func(t *testing.T, v *vault) {
		v.Observe(func(harness.Run) { assert.Equal(t, "sesame-1:1", v.got["shop/0"]) })
		v.shop.Unit(0).FailTool("update-status", "secret-get", "connection is shut down")
		v.UpdateStatus()
		v.has("sesame-1:1", hooks.Active(""))
	})
}

func TestAnOptionCanBeASecret(t *testing.T) {
	type options struct {
		Admin relation.Secret[login] `json:"admin"`
	}
	m := harness.NewModel(t, "lab")
	var got *options
	shop := m.Deploy("shop", charm(relation.Options{}, func(l *relation.Ledger) (err error) {
		got, err = relation.Config[options](l)
		return err
	}))
	secret := m.AddSecret(bag{"username": "root", "password": "sesame-1"})
	secret.Grant(shop)
	shop.Configure(harness.Config{"admin": secret.URI()})
	for _, password := range []string{"sesame-1", "sesame-2", "sesame"} {
		secret.Set(bag{"username": "root", "password": password})
		m.Settle()
	}
	require.NotNil(t, got)
	assert.Equal(t, "sesame-2", got.Admin.Content.Password)
	assert.Equal(t, hooks.Blocked("option admin.password: expected at least 8 characters"), shop.Unit(0).Status())
	assert.NotContains(t, fmt.Sprint(shop.Unit(0).State()), "sesame")
}

func TestASharedSecretIsMadeOnceAndReachesEveryUnit(t *testing.T) {
	m, keys := harness.NewModel(t, "lab"), map[hooks.Unit]string{}
	shop := m.Deploy("shop", charm(relation.Options{Peers: "peers"}, func(l *relation.Ledger) (err error) {
		keys[l.Hook().Unit], err = l.SharedSecret("key")
		return err
	}), harness.Units(2), harness.Peer("peers"))
	shop.Unit(0).Pause()
	m.Settle()
	assert.Equal(t, hooks.Waiting("waiting for the leader to make secret key"), shop.Unit(1).Status())

	shop.Unit(0).FailCommit("relation-created")
	shop.Unit(0).Resume()
	m.Settle()
	key := shop.Secret("key").Content()["value"]
	assert.Equal(t, key, keys["shop/1"])
	shop.Elect(1)
	m.Settle()
	assert.Equal(t, map[hooks.Unit]string{"shop/0": key, "shop/1": key}, keys)
	assert.Equal(t, 1, shop.Secret("key").Revision())
}
