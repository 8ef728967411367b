package logging

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/costest"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/internal/cos"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

const first, second = "http://loki-0.test:3100/push", "http://loki-1.test:3100/push"

type lab struct {
	*harness.Model
	shop, loki *harness.App
	rel        *harness.Relation
	urls       []string // the last that Require returned
}

func newLab(t *testing.T) *lab {
	t.Helper()
	l := &lab{Model: harness.NewModel(t, "lab")}
	l.shop = l.Deploy("shop", costest.Charm(func(ledger *relation.Ledger) (err error) {
		l.urls, err = Require(ledger, "logging")
		return err
	}))
	l.loki = l.Deploy("loki", nil, harness.Units(2))
	l.rel = l.Relate("shop:logging", "loki:logging")
	l.Settle()
	return l
}

func (l *lab) offer(unit int, url string) {
	l.rel.SetUnitBag(l.loki.Unit(unit), harness.Bag{"endpoint": `{"url": "` + url + `"}`})
	l.Settle()
}

func TestURLsFollowTheUnits(t *testing.T) {
	l := newLab(t)
	l.rel.SetUnitBag(l.loki.Unit(0), harness.Bag{"public_address": "loki.test"})
	l.rel.SetAppBag(l.loki, harness.Bag{"promtail_binary_zip_url": "{}"})
	l.Settle()
	assert.Empty(t, l.urls)
	assert.Equal(t, hooks.Active("1 relation waiting for data"), l.shop.Unit(0).Status())

	l.offer(0, second)
	l.offer(1, second)
	assert.Equal(t, []string{second}, l.urls)
	l.offer(1, first)
	assert.Equal(t, []string{first, second}, l.urls)
	assert.Equal(t, hooks.Active(""), l.shop.Unit(0).Status())

	l.loki.Scale(1)
	l.Settle()
	assert.Equal(t, []string{second}, l.urls)
	l.rel.Remove()
	l.Settle()
	assert.Empty(t, l.urls)
}

func TestABadUnitKeepsItsURLAndSparesItsSibling(t *testing.T) {
	l := newLab(t)
	l.offer(0, first)
	l.offer(0, "{{ banana }}")
	l.offer(1, second)
	assert.Equal(t, []string{first, second}, l.urls)
	assert.Equal(t,
		hooks.Blocked(`logging:0 loki/0: endpoint.url: expected an http or https URL with no query, got "{{ banana }}"`),
		l.shop.Unit(0).Status())

	l.offer(0, second)
	assert.Equal(t, []string{second}, l.urls)
	assert.Equal(t, hooks.Active(""), l.shop.Unit(0).Status())
}

func TestARejectionBlocksAndLogsStillFlow(t *testing.T) {
	l := newLab(t)
	l.offer(0, first)
	l.rel.SetAppBag(l.loki, harness.Bag{"event": `{"errors": "bad rule"}`})
	l.Settle()
	assert.Equal(t, []string{first}, l.urls)
	assert.Equal(t, hooks.Blocked("logging:0 loki: event: rejected what we sent: bad rule"), l.shop.Unit(0).Status())
}

func TestAnEarlierCharmsRulesAreWithdrawn(t *testing.T) {
	l := newLab(t)
	l.rel.SetAppBag(l.shop, harness.Bag{"alert_rules": `{"groups": []}`, "metadata": "{}"})
	l.shop.Unit(0).Churn()
	l.Settle()
	assert.Equal(t, harness.Bag{"alert_rules": "{}"}, l.rel.AppBag(l.shop))
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{`{"url": "` + first + `"}`, `{"url": 1}`, `{}`, `null`, `[]`, first, ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, endpoint string) {
		got, err := decode(hooks.Bag{"endpoint": endpoint})
		switch {
		case err != nil:
			require.ErrorAs(t, err, new(*state.Fault))
			assert.Nil(t, got)
		case got == nil:
			assert.Empty(t, endpoint, "only silence may drop a URL")
		default:
			assert.NoError(t, cos.CheckURL("url", got.URL))
		}
	})
}
