package tracing

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/costest"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

const (
	otlp   = `{"protocol": {"name": "otlp_http", "type": "http"}, "url": "http://tempo.test:4318/"}`
	grpc   = `{"protocol": {"name": "otlp_grpc", "type": "grpc"}, "url": "tempo.test:4317"}`
	future = `{"protocol": {"name": "pigeon", "type": "air"}, "url": "the loft"}`
)

type lab struct {
	*harness.Model
	shop, tempo *harness.App
	rel         *harness.Relation
	protocol    Protocol
	url         string // the last that Require returned
}

func newLab(t *testing.T) *lab {
	t.Helper()
	l := &lab{Model: harness.NewModel(t, "lab"), protocol: OTLPHTTP}
	l.shop = l.Deploy("shop", costest.Charm(func(ledger *relation.Ledger) (err error) {
		l.url, err = Require(ledger, "tracing", l.protocol)
		return err
	}))
	l.tempo = l.Deploy("tempo", nil)
	l.rel = l.Relate("shop:tracing", "tempo:tracing")
	l.Settle()
	return l
}

func (l *lab) offer(receivers string) {
	l.rel.SetAppBag(l.tempo, harness.Bag{"receivers": receivers})
	l.Settle()
}

func TestWaitsForItsOwnProtocol(t *testing.T) {
	l := newLab(t)
	assert.Equal(t, harness.Bag{"receivers": `["otlp_http"]`}, l.rel.AppBag(l.shop))
	for _, receivers := range []string{"[]", "[" + grpc + "," + future + "]"} {
		l.offer(receivers)
		assert.Empty(t, l.url)
		assert.Equal(t, hooks.Active("1 relation waiting for data"), l.shop.Unit(0).Status())
	}
	l.offer("[" + grpc + "," + otlp + "]")
	assert.Equal(t, "http://tempo.test:4318", l.url)
	assert.Equal(t, hooks.Active(""), l.shop.Unit(0).Status())

	l.rel.Remove()
	l.Settle()
	assert.Empty(t, l.url)
}

func TestAnotherProtocolNeedsNoNewAnswer(t *testing.T) {
	l := newLab(t)
	l.offer("[" + grpc + "," + otlp + "]")
	l.protocol = OTLPGRPC
	l.UpdateStatus()
	l.Settle()
	assert.Equal(t, "tempo.test:4317", l.url)
	assert.Equal(t, harness.Bag{"receivers": `["otlp_grpc"]`}, l.rel.AppBag(l.shop))
}

// invalid maps a value of the key to the start of its fault.
var invalid = map[string]string{
	`banana`:                                "receivers: expected a JSON list",
	`null`:                                  "receivers: expected a JSON list",
	`["otlp_http"]`:                         "receivers: expected a JSON list",
	`[{"url": "http://a"}]`:                 "receivers[0].protocol.name: missing",
	`[{"protocol": {"name": "otlp_http"}}]`: "receivers[0].url: missing",
	`[{"protocol": {"name": "otlp_http"}, "url": "a:4318"}]`:   "receivers[0].url: expected an http",
	`[{"protocol": {"name": "otlp_grpc"}, "url": "a:999999"}]`: "receivers[0].url: expected an http",
}

func TestBadDataKeepsTheURL(t *testing.T) {
	l := newLab(t)
	l.offer("[" + otlp + "]")
	for receivers, want := range invalid {
		l.offer(receivers)
		assert.Equal(t, "http://tempo.test:4318", l.url, receivers)
		assert.Equal(t, hooks.StatusBlocked, l.shop.Unit(0).Status().Name, receivers)
		assert.Contains(t, l.shop.Unit(0).Status().Message, "tracing:0 tempo: "+want)
	}
	l.offer("[]")
	assert.Empty(t, l.url)
}

func TestAnUnknownProtocolIsAnError(t *testing.T) {
	_, err := Require(new(relation.Ledger), "tracing", "pigeon")
	assert.EqualError(t, err, `cannot require tracing: unknown protocol "pigeon"`)
	assert.ErrorIs(t, err, relation.ErrInvalidRequest)
}

func FuzzDecode(f *testing.F) {
	f.Add("[" + otlp + "," + grpc + "," + future + "]")
	for seed := range invalid {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := decode(hooks.Bag{"receivers": text})
		if err != nil {
			require.ErrorAs(t, err, new(*state.Fault))
		}
		if got == nil {
			return
		}
		for protocol, url := range *got {
			assert.True(t, protocol.known())
			assert.NotEmpty(t, url)
			assert.False(t, strings.ContainsAny(url, " \n\"`{}"), url)
		}
		stored, err := json.Marshal(got)
		require.NoError(t, err)
		var loaded *receivers
		require.NoError(t, json.Unmarshal(stored, &loaded))
		assert.Equal(t, got, loaded)
	})
}

func TestNothingIsWrittenBeforeCommit(t *testing.T) {
	m := harness.NewModel(t, "lab")
	shop := m.Deploy("shop", func(h *hooks.Hook) error {
		l, err := relation.Open(h, relation.Options{})
		if err == nil {
			_, err = Require(l, "tracing", OTLPHTTP)
		}
		return err
	})
	m.Deploy("tempo", nil)
	rel := m.Relate("shop:tracing", "tempo:tracing")
	m.Settle()
	assert.Empty(t, rel.AppBag(shop))
}
