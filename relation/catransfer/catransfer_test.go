package catransfer_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/costest"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/catransfer"
)

var first, second = testca.New("first").PEM, testca.New("second").PEM

func both() []string { return slices.Sorted(slices.Values([]string{first, second})) }

func list(texts ...string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = strconv.Quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// truster is a requirer, with one provider whose bags the test writes.
type truster struct {
	*harness.Model
	edge, ca *harness.App
	rel      *harness.Relation
	trusted  []string
}

func newTruster(t *testing.T) *truster {
	r := &truster{Model: harness.NewModel(t, "lab")}
	r.ca, r.edge = r.Deploy("ca", nil), r.Deploy("edge", costest.Charm(func(l *relation.Ledger) (err error) {
		r.trusted, err = catransfer.Require(l, "trust")
		return err
	}))
	r.rel = r.Relate("edge:trust", "ca:send")
	return r
}

func (r *truster) hears(app, unit harness.Bag) {
	r.rel.SetAppBag(r.ca, app)
	r.rel.SetUnitBag(r.ca.Unit(0), unit)
	r.Settle()
}

func TestEveryShapeOfProvider(t *testing.T) {
	for name, c := range map[string]struct {
		app, unit harness.Bag
		want      []string
	}{
		"silent":                   {},
		"version 1, in any order":  {app: harness.Bag{"certificates": list(second, first, second), "version": "1"}, want: both()},
		"version 1, a bundle":      {app: harness.Bag{"certificates": list(first + second)}, want: both()},
		"version 1, with CRLF":     {app: harness.Bag{"certificates": list(strings.ReplaceAll(first, "\n", "\r\n"))}, want: []string{first}},
		"version 1, empty":         {app: harness.Bag{"certificates": "[]", "version": "1"}},
		"version 0":                {unit: harness.Bag{"ca": first, "chain": list(second), "version": "0"}, want: both()},
		"version 0, quoted":        {unit: harness.Bag{"ca": strconv.Quote(first), "chain": list(first)}, want: []string{first}},
		"version 0's leaf is left": {unit: harness.Bag{"ca": first, "certificate": second}, want: []string{first}},
		"both versions":            {harness.Bag{"certificates": list(first)}, harness.Bag{"ca": second}, both()},
	} {
		t.Run(name, func(t *testing.T) {
			r := newTruster(t)
			r.hears(c.app, c.unit)
			assert.Equal(t, c.want, r.trusted)
			assert.Equal(t, hooks.StatusActive, r.edge.Unit(0).Status().Name)
			assert.Equal(t, harness.Bag{"version": "1"}, r.rel.AppBag(r.edge))
		})
	}
}

func TestBadDataLeavesTheLastGoodCertificates(t *testing.T) {
	const notPEM = `expected PEM text, which starts with "-----BEGIN"`
	for _, c := range []struct {
		app, unit harness.Bag
		problem   string
	}{
		{app: harness.Bag{"certificates": "{{"}, problem: `ca: certificates: expected a JSON list of PEM certificates, got "{{"`},
		{app: harness.Bag{"certificates": "[7]"}, problem: `ca: certificates: expected a JSON list of PEM certificates, got "[7]"`},
		{app: harness.Bag{"certificates": list(second, "`")}, problem: "ca: certificates: " + notPEM},
		{app: harness.Bag{"certificates": list(first[:100])}, problem: "ca: certificates: a PEM block is cut short, damaged, or has lost its line breaks"},
		{app: harness.Bag{"certificates": strings.Repeat("x", 2<<20)}, problem: "ca: certificates: too large: the bag holds 2097164 bytes, and the limit is 512 KiB"},
		{unit: harness.Bag{"ca": "\x1b"}, problem: "ca/0: ca: " + notPEM},
		{unit: harness.Bag{"chain": "7"}, problem: `ca/0: chain: expected a JSON list of PEM certificates, got "7"`},
	} {
		t.Run(c.problem, func(t *testing.T) {
			r := newTruster(t)
			r.hears(harness.Bag{"certificates": list(first)}, harness.Bag{"ca": second})
			r.hears(c.app, c.unit)
			assert.Equal(t, hooks.Blocked("trust:0 "+c.problem), r.edge.Unit(0).Status())
			assert.Equal(t, both(), r.trusted)
		})
	}
}

func TestTrustEndsWithItsProvidersWord(t *testing.T) {
	r := newTruster(t)
	other := r.Deploy("other", nil)
	rel := r.Relate("edge:trust", "other:send")
	rel.SetAppBag(other, harness.Bag{"certificates": list(first)})
	r.hears(harness.Bag{"certificates": list(first, second)}, nil)
	assert.Equal(t, both(), r.trusted)

	r.hears(harness.Bag{"certificates": "[]"}, nil)
	assert.Equal(t, []string{first}, r.trusted)

	rel.Remove()
	r.Settle()
	assert.Empty(t, r.trusted)
}
