package forwardauth_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/costest"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/forwardauth"
)

const (
	address               = "http://auth.test:4180/check"
	open, guarded, closed = forwardauth.Open, forwardauth.Guarded, forwardauth.Closed
)

var (
	good    = harness.Bag{"decisions_address": address, "app_names": `["shop"]`, "headers": `["X-User"]`}
	service = forwardauth.Service{Address: address, Apps: []string{"shop"}, Headers: []string{"X-User"}}
)

type verdicts struct{ shop, blog forwardauth.Verdict }

// proxy is a requirer, whose provider's bag the test writes.
type proxy struct {
	*harness.Model
	edge, auth *harness.App
	rel        *harness.Relation
	announce   []string
	service    forwardauth.Service
	verdicts   verdicts
	absence    forwardauth.Absence
	off        bool // The operator has turned forward auth off.
}

func newProxy(t *testing.T) *proxy {
	p := &proxy{Model: harness.NewModel(t, "lab")}
	p.auth, p.edge = p.Deploy("auth", nil), p.Deploy("edge", costest.Charm(func(l *relation.Ledger) error {
		r, err := forwardauth.Require(l, "auth")
		if err != nil {
			return err
		}
		if p.off {
			require.NoError(t, r.Release())
		}
		p.absence = r.Absence()
		on := func(name string) forwardauth.Verdict { return r.Verdict(func(app string) bool { return app == name }) }
		p.service, p.verdicts = r.Service(), verdicts{on("shop"), on("blog")}
		return r.Announce(p.announce)
	}))
	p.rel = p.Relate("edge:auth", "auth:auth")
	p.Settle()
	return p
}

func (p *proxy) hears(bags ...harness.Bag) {
	for _, changes := range bags {
		p.rel.SetAppBag(p.auth, changes)
	}
	p.Settle()
}

func TestEveryKeyOfAProvider(t *testing.T) {
	for _, c := range []struct {
		key, value string
		want       forwardauth.Service
		verdicts   verdicts
	}{
		{"decisions_address", address, service, verdicts{guarded, open}},
		{"decisions_address", `"` + address + `"`, service, verdicts{guarded, open}},
		{"headers", "", forwardauth.Service{Address: address, Apps: service.Apps}, verdicts{guarded, open}},
		{"headers", "[]", forwardauth.Service{Address: address, Apps: service.Apps}, verdicts{guarded, open}},
		{"app_names", "[]", forwardauth.Service{Address: address, Headers: service.Headers}, verdicts{open, open}},
		{
			"app_names", `["shop", "blog", "shop"]`,
			forwardauth.Service{Address: address, Apps: []string{"blog", "shop"}, Headers: service.Headers}, verdicts{guarded, guarded},
		},
	} {
		t.Run(c.key+"="+c.value, func(t *testing.T) {
			p := newProxy(t)
			p.hears(good, harness.Bag{c.key: c.value})
			assert.Equal(t, c.want, p.service)
			assert.Equal(t, c.verdicts, p.verdicts)
			assert.Equal(t, hooks.Active(""), p.edge.Unit(0).Status())
		})
	}
}

func TestBadDataFailsClosed(t *testing.T) {
	const url, list = "expected an http or https URL", "expected a JSON list of strings"
	for _, c := range []struct {
		key, value, cause string
		blog              forwardauth.Verdict // closed if there is no telling whom the data is for
	}{
		{"decisions_address", "", "missing, " + url, open},
		{"decisions_address", "auth.test", url + `, got "auth.test"`, open},
		{"decisions_address", "http://auth.test:65536", url + `, got "http://auth.test:65536"`, open},
		{"decisions_address", "http://auth.test/{{x}}", url + `, got "http://auth.test/{{x}}"`, open},
		{"headers", "X-User", list + `, got "X-User"`, open},
		{"headers", `["a\r\nb"]`, `expected header names, got "a\r\nb"`, open},
		{"headers", "[\"`\"]", "expected header names, got \"`\"", open},
		{"app_names", "", "missing, " + list, closed},
		{"app_names", "null", list + `, got "null"`, closed},
		{"app_names", "[7]", list + `, got "[7]"`, closed},
		{"app_names", strings.Repeat("x", 2<<20), "too large: the bag holds 2097222 bytes, and the limit is 64 KiB", closed},
	} {
		t.Run(c.key+" "+c.cause, func(t *testing.T) {
			p, bad := newProxy(t), harness.Bag{c.key: c.value}
			blocked := hooks.Blocked("auth:0 auth: " + c.key + ": " + c.cause)
			p.hears(good, bad)
			assert.Equal(t, blocked, p.edge.Unit(0).Status())
			assert.Equal(t, verdicts{closed, c.blog}, p.verdicts)
			assert.Zero(t, p.service)

			p.hears(good)
			p.hears(bad)
			assert.Equal(t, blocked, p.edge.Unit(0).Status())
			assert.Equal(t, verdicts{guarded, open}, p.verdicts)
			assert.Equal(t, service, p.service)
		})
	}
}

func TestAGuardStaysUntilValidDataOrTheOperatorLiftsIt(t *testing.T) {
	p := newProxy(t)
	assert.Equal(t, verdicts{open, open}, p.verdicts)
	p.hears(good)
	p.hears(harness.Bag{"app_names": `["blog"]`, "decisions_address": "nowhere"})
	assert.Equal(t, verdicts{guarded, closed}, p.verdicts)

	p.rel.ReplaceAppBag(p.auth, nil)
	p.Settle()
	assert.Equal(t, verdicts{guarded, closed}, p.verdicts)

	p.hears(good, harness.Bag{"app_names": `["blog"]`})
	assert.Equal(t, verdicts{open, guarded}, p.verdicts)

	p.rel.Remove()
	p.Settle()
	assert.Equal(t, verdicts{open, closed}, p.verdicts)
	assert.Equal(t, forwardauth.Removed, p.absence)
	assert.Zero(t, p.service)

	p.rel = p.Relate("edge:auth", "auth:auth")
	p.Settle()
	assert.Equal(t, verdicts{open, closed}, p.verdicts)
	assert.Equal(t, forwardauth.Silent, p.absence)

	p.hears(good, harness.Bag{"headers": "["})
	assert.Equal(t, verdicts{closed, closed}, p.verdicts)
	assert.Equal(t, forwardauth.Invalid, p.absence)

	p.hears(good)
	assert.Equal(t, verdicts{guarded, open}, p.verdicts)

	p.rel.Remove()
	p.Settle()
	for _, p.off = range []bool{true, false} {
		p.UpdateStatus()
		p.Settle()
		assert.Equal(t, verdicts{open, open}, p.verdicts)
	}
}

func TestWhatIsAnnounced(t *testing.T) {
	p := newProxy(t)
	for _, c := range []struct {
		apps []string
		want string
	}{{[]string{"shop", "blog", "shop"}, `["blog","shop"]`}, {[]string{}, "[]"}, {nil, ""}} {
		p.announce = c.apps
		p.UpdateStatus()
		p.Settle()
		assert.Equal(t, c.want, p.rel.AppBag(p.edge)["ingress_app_names"])
	}
}
