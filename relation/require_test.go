package relation_test

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
)

type (
	request     = relation.Request
	requireFunc = func(*hooks.Hook, string, request) (relation.Ingress, error)
)

// asker is a requirer, "shop", whose provider's bag the test writes.
type asker struct {
	*harness.Model
	shop, edge *harness.App
	rel        *harness.Relation
	request    request

	// What the latest hook was given.
	got relation.Ingress
	err error
}

func newAsker(t *testing.T, ask requireFunc, req request) *asker {
	a := &asker{Model: harness.NewModel(t, "lab"), request: req}
	a.edge = a.Deploy("edge", nil)
	a.shop = a.Deploy("shop", func(h *hooks.Hook) error {
		a.got, a.err = ask(h, "ingress", a.request)
		return nil
	})
	a.shop.Unit(0).SetAddress("192.0.2.7")
	a.rel = a.Relate("edge:ingress", "shop:ingress")
	a.Settle()
	return a
}

func requirePerUnit(h *hooks.Hook, endpoint string, req request) (relation.Ingress, error) {
	l, err := relation.Open(h, relation.Options{})
	if err != nil {
		return relation.Ingress{}, err
	}
	in, err := l.RequirePerUnit(endpoint, req)
	return in, errors.Join(err, l.Commit())
}

func (a *asker) hears(answer string) {
	a.rel.SetAppBag(a.edge, bag{"ingress": answer})
	a.Settle()
}

// unitBag is what the unit wrote, without Juju's own keys.
func (a *asker) unitBag() bag {
	written := a.rel.UnitBag(a.shop.Unit(0))
	for _, key := range []string{"ingress-address", "private-address", "egress-subnets"} {
		delete(written, key)
	}
	return written
}

var requirers = map[string]struct {
	ask    requireFunc
	answer func(url string) string
}{
	"ingress":          {relation.RequireIngress, func(url string) string { return `{"url": "` + url + `"}` }},
	"ingress_per_unit": {requirePerUnit, func(url string) string { return "shop/0:\n  url: " + url + "\n" }},
}

func TestWhatARequirerSends(t *testing.T) {
	plain := bag{"model": "lab", "name": "shop/0", "host": "192.0.2.7", "port": "8080", "mode": "http", "scheme": "http"}
	for name, c := range map[string]struct {
		ask       requireFunc
		request   request
		app, unit bag
	}{
		"defaults are left out": {
			relation.RequireIngress, request{Port: 8080, Scheme: relation.HTTP},
			v2Bag("shop"), bag{"host": `"192.0.2.7"`, "ip": `"192.0.2.7"`},
		},
		"every key": {
			relation.RequireIngress,
			request{
				Port: 8080, Host: "shop.test", IP: "192.0.2.9", Scheme: relation.HTTPS, StripPrefix: true, RedirectHTTPS: true,
				HealthCheck: &relation.HealthCheck{Path: "/up", Scheme: relation.HTTP, Hostname: "shop.test", Port: 81, Interval: "9s", Timeout: "2s"},
			},
			with(v2Bag("shop"), bag{
				"scheme": `"https"`, "strip-prefix": "true", "redirect-https": "true",
				"healthcheck_params": `{"path":"/up","scheme":"http","hostname":"shop.test","port":81,"interval":"9s","timeout":"2s"}`,
			}),
			bag{"host": `"shop.test"`, "ip": `"192.0.2.9"`},
		},
		"per unit":     {requirePerUnit, request{Port: 8080}, bag{}, plain},
		"per unit TCP": {requirePerUnit, request{Port: 8080, TCP: true}, bag{}, with(plain, bag{"mode": "tcp"})},
		"every key per unit": {
			requirePerUnit, request{Port: 8080, Host: "shop.test", Scheme: relation.H2C, StripPrefix: true, RedirectHTTPS: true},
			bag{}, with(plain, bag{"host": "shop.test", "scheme": "h2c", "strip-prefix": "true", "redirect-https": "true"}),
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAsker(t, c.ask, c.request)
			require.NoError(t, a.err)
			assert.Equal(t, c.app, with(bag{}, a.rel.AppBag(a.shop)))
			assert.Equal(t, c.unit, a.unitBag())
		})
	}
}

func TestARequirerRepublishes(t *testing.T) {
	for name, r := range requirers {
		t.Run(name, func(t *testing.T) {
			a := newAsker(t, r.ask, request{Port: 8080, StripPrefix: true})
			a.shop.Unit(0).SetAddress("192.0.2.8")
			a.Settle()
			assert.Equal(t, "192.0.2.8", strings.Trim(a.unitBag()["host"], `"`))

			a.request = request{Port: 81}
			a.hears(r.answer("http://edge.test/a")) // any hook will do
			sent := with(a.unitBag(), a.rel.AppBag(a.shop))
			assert.Equal(t, "81", sent["port"])
			assert.NotContains(t, sent, "strip-prefix")
		})
	}
}

func TestARequirersURLComesAndGoes(t *testing.T) {
	for name, r := range requirers {
		t.Run(name, func(t *testing.T) {
			a := newAsker(t, r.ask, request{Port: 8080})
			assert.Empty(t, a.got.URL)
			a.hears(r.answer("http://edge.test/a"))
			assert.Equal(t, "http://edge.test/a", a.got.URL)
			a.hears("")
			assert.Empty(t, a.got.URL)
			a.hears(r.answer("https://edge.test:8443/b"))
			a.UpdateStatus()
			a.Settle()
			assert.Equal(t, "https://edge.test:8443/b", a.got.URL)

			a.rel.Remove()
			a.Settle()
			assert.Empty(t, a.got.URL)
			assert.NoError(t, a.err)
		})
	}
}

func TestABadAnswerIsHeld(t *testing.T) {
	for name, r := range requirers {
		for _, answer := range []string{
			"[1, 2]", "{{", "\x1b", megabytes,
			r.answer(""), r.answer("edge.test/a"), r.answer("ftp://edge.test/"), r.answer("http://edge.test:65536/"),
			r.answer("http://ada:secret@edge.test/"), r.answer("http://edge.test/`"), r.answer("http://edge.test/{{x}}"),
		} {
			t.Run(name+" "+answer[:min(50, len(answer))], func(t *testing.T) {
				a := newAsker(t, r.ask, request{Port: 8080})
				a.hears(r.answer("http://edge.test/good"))
				a.hears(answer)
				require.NoError(t, a.err)
				assert.Equal(t, "http://edge.test/good", a.got.URL)
				require.Len(t, a.got.Problems, 1)
				assert.Regexp(t, `^ingress:0 edge: ingress(\.shop/0)?(\.url)?: (expected|missing|too large)`, a.got.Problems[0].String())
				assert.True(t, a.got.Problems[0].Held)

				a.hears(r.answer("http://edge.test/mended"))
				assert.Equal(t, "http://edge.test/mended", a.got.URL)
				assert.Empty(t, a.got.Problems)
			})
		}
	}
}

func TestAnAnswerWithOnlyUnknownKeysIsHeld(t *testing.T) {
	for name, r := range requirers {
		t.Run(name, func(t *testing.T) {
			a := newAsker(t, r.ask, request{Port: 8080})
			a.hears(r.answer("http://edge.test/good"))
			a.rel.ReplaceAppBag(a.edge, bag{"ingres": r.answer("http://edge.test/new")})
			a.Settle()
			assert.Equal(t, "http://edge.test/good", a.got.URL)
			require.Len(t, a.got.Problems, 1)
			assert.Equal(t, "has none of the expected keys, only [ingres]", a.got.Problems[0].Cause)
		})
	}
}

func TestOneUnitsBadURLWithholdsNoOther(t *testing.T) {
	a := newAsker(t, requirePerUnit, request{Port: 8080})
	for _, step := range []struct {
		answer, field string
		want          map[hooks.Unit]string
	}{
		{`{"shop/0": {"url": "a.test:1"}, "shop/1": {"url": "bad"}}`, "ingress.shop/1.url", map[hooks.Unit]string{"shop/0": "a.test:1"}},
		{`{"shop/0": 7, "shop/1": {"url": "b.test:1"}}`, "ingress.shop/0.url", map[hooks.Unit]string{"shop/0": "a.test:1", "shop/1": "b.test:1"}},
		{`{"shop/1": {"url": "bad"}, "shop/2": {"url": "c.test:1"}}`, "ingress.shop/1.url", map[hooks.Unit]string{"shop/1": "b.test:1", "shop/2": "c.test:1"}},
	} {
		a.hears(step.answer)
		a.shop.Unit(0).Churn()
		a.Settle()
		assert.Equal(t, step.want, a.got.Units)
		require.Len(t, a.got.Problems, 1)
		assert.Equal(t, step.field, a.got.Problems[0].Field)
	}
}

func TestARequirerSaysWhetherItsPortIsOpen(t *testing.T) {
	var ports []string
	a := newAsker(t, func(h *hooks.Hook, endpoint string, req request) (relation.Ingress, error) {
		l, err := relation.Open(h, relation.Options{})
		require.NoError(t, err)
		in, err := l.Require(endpoint, req)
		return in, errors.Join(err, h.SetPorts(ports...), l.Commit())
	}, request{Port: 8080})
	for i, step := range []struct {
		ports []string
		want  string
	}{{[]string{"8080", "53/UDP"}, "true"}, {[]string{"53/udp"}, ""}} {
		ports = step.ports
		a.hears(answerFor(strconv.Itoa(i))) // Even a relation's hook will do.
		assert.Equal(t, step.want, a.rel.AppBag(a.shop)["is_port_open"])
	}
	assert.Equal(t, []string{"53/udp"}, a.shop.Unit(0).Ports())
}

func TestEveryUnitsURLIsGiven(t *testing.T) {
	a := newAsker(t, requirePerUnit, request{Port: 5432, TCP: true})
	a.hears(`{"shop/0": {"url": "edge.test:5432"}, "shop/1": {"url": "[2001:db8::1]:20000"}}`)
	assert.Equal(t, relation.Ingress{
		URL: "edge.test:5432", Units: map[hooks.Unit]string{"shop/0": "edge.test:5432", "shop/1": "[2001:db8::1]:20000"},
	}, a.got)
}

func TestTheOldestProviderWithAURLGivesIt(t *testing.T) {
	a := newAsker(t, relation.RequireIngress, request{Port: 8080})
	second := a.Deploy("second", nil)
	rel := a.Relate("second:ingress", "shop:ingress")
	rel.SetAppBag(second, bag{"ingress": "url: http://second.test/shop\n"})
	a.Settle()
	assert.Equal(t, v2Bag("shop"), rel.AppBag(a.shop))
	assert.Equal(t, "http://second.test/shop", a.got.URL)
	a.hears(answerFor("shop"))
	assert.Equal(t, "http://edge.test/shop", a.got.URL)
}

func TestAnInvalidRequestOfOurOwnIsAnError(t *testing.T) {
	app, unit := relation.RequireIngress, requirePerUnit
	for _, c := range []struct {
		ask     requireFunc
		request request
		cause   string
	}{
		{app, request{}, "port: expected an integer from 1 to"},
		{app, request{Port: 65535}, `port: expected an integer from 1 to 65534, got "65535"`},
		{app, request{Port: 80, Host: "a b"}, `host: expected a host name or IP address, got "a b"`},
		{app, request{Port: 80, IP: "shop"}, `ip: expected an IP address, got "shop"`},
		{app, request{Port: 80, Scheme: "ftp"}, `scheme: expected http, https or h2c, got "ftp"`},
		{app, request{Port: 80, HealthCheck: &relation.HealthCheck{}}, "healthcheck_params.path: missing"},
		{app, request{Port: 80, TCP: true}, "TCP needs ingress_per_unit"},
		{unit, request{Port: 65536}, `port: expected an integer from 1 to 65535, got "65536"`},
		{unit, request{Port: 80, IP: "192.0.2.9"}, "carries neither a health check nor an IP"},
		{unit, request{Port: 80, HealthCheck: &relation.HealthCheck{Path: "/"}}, "carries neither a health check nor an IP"},
	} {
		t.Run(c.cause, func(t *testing.T) {
			a := newAsker(t, c.ask, c.request)
			assert.ErrorIs(t, a.err, relation.ErrInvalidRequest)
			assert.ErrorContains(t, a.err, "cannot ask for ingress on ingress: ")
			assert.ErrorContains(t, a.err, c.cause)
			assert.Empty(t, a.rel.AppBag(a.shop))
			assert.Empty(t, a.unitBag())
		})
	}
}

func TestAnAnswerIsNotLostWhileOurOwnRequestIsInvalid(t *testing.T) {
	for name, r := range requirers {
		t.Run(name, func(t *testing.T) {
			a := newAsker(t, r.ask, request{Port: 8080})
			a.request.Port = 0
			a.hears(r.answer("http://edge.test/a"))
			assert.ErrorIs(t, a.err, relation.ErrInvalidRequest)
			assert.Equal(t, "http://edge.test/a", a.got.URL)

			a.request.Port = 8080
			a.UpdateStatus()
			a.Settle()
			assert.NoError(t, a.err)
			assert.Equal(t, "http://edge.test/a", a.got.URL)
		})
	}
}

func TestAnUpstreamsCheckRefusesAURL(t *testing.T) {
	a := newAsker(t, func(h *hooks.Hook, endpoint string, req request) (relation.Ingress, error) {
		l, err := relation.Open(h, relation.Options{})
		require.NoError(t, err)
		_, err = l.Ingress(endpoint, func(url string) error {
			if strings.HasPrefix(url, "http:") {
				return errors.New("only HTTPS will do")
			}
			return nil
		})
		require.NoError(t, err)
		in, err := l.Require(endpoint, req)
		return in, errors.Join(err, l.Commit())
	}, request{Port: 8080})
	a.hears(`{"url": "https://edge.test/shop"}`)
	a.hears(answerFor("shop"))
	assert.Equal(t, v2Bag("shop"), a.rel.AppBag(a.shop))
	assert.Equal(t, "https://edge.test/shop", a.got.URL)
	require.Len(t, a.got.Problems, 1)
	assert.Equal(t, "only HTTPS will do", a.got.Problems[0].Cause)
}
