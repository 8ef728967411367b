package site_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/site"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/internal/dev/traefiktest"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

var clientCA = testca.New("clients").PEM

// everySetting returns the settings of one site, indented under its key.
func everySetting(name, ca string) string {
	return strings.NewReplacer("NAME", name, "PEM", strings.ReplaceAll(strings.TrimSpace(ca), "\n", "\n    ")).Replace(`lab-NAME:
  host: [NAME.example.test, NAME.store.test]
  path: /shop
  redirect_from: [www.NAME.example.test]
  shared: false
  allow: [192.0.2.0/24, 198.51.100.7]
  rate_limit: 100
  auth: true
  client_ca: |
    PEM
  headers: {X-Frame-Options: DENY}
  hsts: true
  compress: true
  add_slash: true
  tls_twins: false
  backends: [http://192.0.2.7:8080]
  use_ip: true
  sticky: true
  health_check: {path: /healthz, interval: 10s}
  timeout: 30s
  split: {lab-next: 10}
  maintenance: false
  users: [ann]
  request_headers: {X-Site: NAME}
  cors: [https://front.example.test]
  max_body: 10MiB
  error_page: lab-errors
  backend_host: NAME.internal.test
  paths:
    /admin: {allow: [192.0.2.0/25]}
    /api: {port: 9090, strip: true}
    /old: {redirect: /new}
`)
}

func parse(t testing.TB, text string) site.Routes {
	t.Helper()
	routes, err := site.Parse(text)
	require.NoError(t, err)
	return routes
}

// stored returns an option as the next hook has it.
func stored(t require.TestingT, routes site.Routes) (again site.Routes) {
	text, err := json.Marshal(routes)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &again))
	return again
}

// charmless returns the sites that no charm runs, each at the place that it asks for.
func charmless(option site.Option) (routes []traefikcfg.Route) {
	for _, key := range option.Charmless() {
		route := traefikcfg.Route{Name: key}
		route.Host, route.Path = option.Place(key)
		routes = append(routes, route)
	}
	return routes
}

func TestEverySettingIsStoredAndShown(t *testing.T) {
	routes := parse(t, everySetting("a", clientCA)+everySetting("b", clientCA)+`"*": {headers: {}, timeout: none, rate_limit: off, health_check: none}`)
	assert.Equal(t, routes, stored(t, routes))
	text, err := json.Marshal(routes)
	require.NoError(t, err)
	assert.Equal(t, 1, strings.Count(string(text), "BEGIN CERTIFICATE"))

	var c traefikcfg.Config
	option := site.Option{Routes: routes}
	assert.Equal(t, []string{
		"host: b.example.test, b.store.test", "path: /shop", "redirect_from: www.b.example.test", "shared: false",
		"allow: 192.0.2.0/24, 198.51.100.7/32", "rate_limit: 100", "auth: true", "users: ann", "client_ca: CN=clients",
		`headers: {X-Frame-Options: "DENY"}`, "request_headers: {X-Site}", "cors: https://front.example.test", "max_body: 10MiB", "error_page: lab-errors",
		"hsts: true", "compress: true", "add_slash: true", "tls_twins: false",
		"backends: http://192.0.2.7:8080", "backend_host: b.internal.test", "use_ip: true", "sticky: true", "health_check: /healthz every 10s", "timeout: 30s",
		"split: {10% to lab-next}", "maintenance: false",
		"paths: {/admin: {allow: 192.0.2.0/25}, /api: {port: 9090, strip: true}, /old: {redirect: /new}}",
	}, option.Apply(&c, nil, nil, charmless(option)).Sites()[1].Settings)
	assert.Equal(t, clientCA, c.Routes[1].Guard.ClientCA)
}

func TestTheStoredShape(t *testing.T) {
	text, err := json.Marshal(parse(t, `lab-shop: {host: shop.test, path: /, allow: 192.0.2.0/24, rate_limit: 5, auth: false, sticky: true, health_check: /up}`))
	require.NoError(t, err)
	assert.JSONEq(t, `{"lab-shop":{"host":["shop.test"],"path":"/","allow":["192.0.2.0/24"],"rate-limit":5,"auth":false,"sticky":true,"health-check":{"path":"/up"}}}`, string(text))
	assert.Equal(t, []string{"lab-shop allow"}, site.Restricted(`lab-shop: {allow: nonsense}`))
}

func TestOtherSpellingsMeanTheSame(t *testing.T) {
	for clean, others := range map[string][]string{
		`host: [a.test, b.test]`:                       {`host: "A.test., b.test,"`, `Host: [a.test, b.test, a.test]`},
		`timeout: 90s`:                                 {`timeout: 90`, `timeout: 1M 30S`, `timeout: "1.5m"`},
		`split: {lab-b-0: 10}`:                         {`split: {Lab-B/0: "10 %"}`},
		`headers: {X-Frame-Options: DENY}`:             {`headers: {" x-frame-options": " DENY "}`},
		`backends: [http://a.test:80]`:                 {`backends: HTTP://A.test/`, `backends: "http://a.test, http://a.test:80,"`},
		`health_check: /up`:                            {`health-check: {Path: up}`},
		`host: a.test, client_ca: ` + quoted(clientCA): {`host: a.test, client ca: ` + quoted(" "+strings.ReplaceAll(clientCA, "\n", "\r\n"))},
	} {
		for _, other := range others {
			assert.Equal(t, parse(t, "lab-a: {"+clean+"}"), parse(t, "lab-a: {"+other+"}"), other)
		}
	}
}

func quoted(text string) string { return fmt.Sprintf("%q", text) }

func TestABadSettingIsNamed(t *testing.T) {
	ca := quoted(clientCA)
	for text, want := range map[string]string{
		`lab-a: {host: [a.test, "b c.test"]}`:                                      `host: expected a DNS name`,
		`lab-a: {host: []}`:                                                        `host: expected a DNS name`,
		`lab-a: {host: [[a.test]]}`:                                                `host: expected a DNS name`,
		`lab-a: {redirect_from: a.test}`:                                           `redirect_from: the route needs a host`,
		`lab-a: {host: a.test, redirect_from: a.test}`:                             `a.test is in redirect_from of lab-a`,
		`lab-a: {headers: {X-A: "b\nSet-Cookie: c"}}`:                              `headers: X-A: "b\nSet-Cookie: c" has a line break`,
		`lab-a: {headers: {X-A: "b\n"}}`:                                           `has a line break`,
		`lab-a: {headers: {"X A": b}}`:                                             `expected a header's name`,
		`lab-a: {headers: {X-A: b, x-a: c}}`:                                       `X-A: it is given twice`,
		`lab-a: {headers: {X-A: [b]}}`:                                             `X-A: expected text`,
		`lab-a: {headers: {content-length: 1}}`:                                    `Content-Length: only the backend`,
		`lab-a: {headers: "X-A: b"}`:                                               `headers: expected a map`,
		`lab-a: {timeout: soon}`:                                                   `timeout: expected a time such as 30s`,
		`lab-a: {timeout: -1s}`:                                                    `timeout: expected a time`,
		`lab-a: {timeout: }`:                                                       `timeout: expected a time`,
		`lab-a: {split: {lab-b: 60, lab-c: 41}}`:                                   `split: the percentages add up to 101`,
		`lab-a: {split: {lab-b: 0.5}}`:                                             `split: lab-b: expected a whole percentage`,
		`lab-a: {split: {lab-a: 5}}`:                                               `split: it names the route itself`,
		`lab-a: {backends: [192.0.2.7]}`:                                           `backends: expected URLs such as`,
		`lab-a: {backends: ["http://a.test/shop?a"]}`:                              `with no query`,
		`lab-a: {backends: ["http://op:secret@a.test"]}`:                           `and no password`,
		`lab-a: {backends: ["http://localhost:18082"]}`:                            `Traefik's own API`,
		`lab-a: {health_check: {interval: 10s}}`:                                   `health_check: path: expected a path`,
		`lab-a: {health_check: {path: /, interval: 1ns}}`:                          `health_check: interval: expected a time`,
		`lab-a: {health_check: {path: /, intervall: 1s}}`:                          `the nearest is interval`,
		`lab-a: {health_check: true}`:                                              `health_check: expected a path`,
		`lab-a: {client_ca: ` + ca + `}`:                                           `client_ca: the route needs a host of its own`,
		`lab-a: {host: 192.0.2.1, client_ca: ` + ca + `}`:                          `a name, not an address`,
		`lab-a: {host: a.test, client_ca: nonsense}`:                               `lab-a: client_ca: `,
		`"*": {host: a.test}`:                                                      `host cannot be a default`,
		"*:\n  hsts: true":                                                         `in quotes, as "*"`,
		strings.Repeat("lab-a: {}\n", 8000):                                        `line 2: "lab-a" is given twice`,
		"lab-a:\n" + strings.Repeat("  hsts: true\n", 8000):                        `line 3: "hsts" is given twice`,
		"lab-a: {host: [a.test, b.test], path: /}\nlab-b: {host: b.test, path: /}": `line 2: lab-b: host: b.test/ is an address of lab-a too`,
		"lab-a: {host: a.test, redirect_from: b.test}\nlab-b: {host: b.test}":      `b.test is in redirect_from of lab-a`,
		"lab-a: {host: a.test, client_ca: " + ca + "}\nlab-b: {host: a.test}":      `both need the same client_ca`,
		"lab-a: {host: a.test, client_ca: " + ca + "}\nlab-b: {host: a.test, client_ca: " + quoted(testca.New("others").PEM) + "}": `both need the same`,
	} {
		_, err := site.Parse(text)
		if assert.ErrorContains(t, err, want) {
			assert.NotContains(t, err.Error(), "secret")
		}
	}
}

func TestAMistypedKeyLiftsNoGuard(t *testing.T) {
	related := []site.Sender{{Key: "lab-shop"}, {Key: "lab-db-0", AppKey: "lab-db"}}
	const office, open = `{allow: 192.0.2.0/24}`, `"*": {auth: false}, `
	mutual := `{host: a.test, client_ca: ` + quoted(clientCA) + `}`
	for _, c := range []struct{ before, after, want string }{
		{`lab-shop: ` + office, `lab-other: {}, lab-shpo: ` + office, "lab-shpo matches no application, and lab-shop would lose its allow"},
		{`lab-db: ` + office, `lab-bd: ` + office, "lab-bd matches no application, and lab-db-0 would lose its allow"},
		{`"*": ` + office, `default: ` + office, "default matches no application"},
		{`"*": {allow: 10.0.0.0/8}, lab-shop: ` + office, `"*": {allow: 10.0.0.0/8}, lab-shpo: ` + office, "would lose its allow"},
		{open + `lab-shop: {auth: true}`, open + `lab-shpo: {auth: true}`, "would lose its auth"},
		{``, open + `lab-shpo: {auth: true}`, "would lose its auth"},
		{`lab-shop: ` + mutual, `lab-shpo: ` + mutual, "would lose its client_ca"},

		{`lab-shop: ` + office, ``, ""},
		{`lab-shop: ` + office, `lab-shop: {allow: 10.0.0.0/8}, lab-later: ` + office, ""},
		{`lab-shop: ` + office, `"*": ` + office + `, lab-later: {}`, ""},
		{`lab-later: {}, lab-shop: ` + office, `lab-later: {}`, ""},
		{`lab-gone: ` + office, `lab-later: ` + office, ""},
		{`lab-shop: {auth: true}`, `lab-later: {}`, ""},
	} {
		err := site.Option{Routes: parse(t, "{"+c.before+"}"), BasicAuth: true}.Mistyped(parse(t, "{"+c.after+"}"), related)
		if c.want == "" {
			assert.NoError(t, err, "%+v", c)
		} else {
			assert.ErrorContains(t, err, c.want, "%+v", c)
		}
	}
}

// guardOf returns the guard that an option leaves a route with, where there is a password.
func guardOf(option site.Option, sender site.Sender) traefikcfg.Guard {
	c := traefikcfg.Config{Routes: []traefikcfg.Route{{Name: sender.Key, Guard: traefikcfg.Guard{BasicAuth: true}}}}
	option.Apply(&c, []site.Sender{sender}, nil, nil)
	return c.Routes[0].Guard
}

func TestAGuardInAnInvalidOptionFailsClosed(t *testing.T) {
	shop, unit := site.Sender{Key: "lab-shop"}, site.Sender{Key: "lab-db-0", AppKey: "lab-db"}
	closed, asks := traefikcfg.Guard{Closed: true}, traefikcfg.Guard{BasicAuth: true}
	for _, c := range []struct {
		text   string
		sender site.Sender
		want   traefikcfg.Guard
	}{
		{`lab-shop: {host: a.test, client_ca: nonsense}`, shop, closed},
		{`lab-shop: {host: a.test, clientca: x}`, shop, closed},
		{`"*": {allow: nonsense}`, shop, closed},
		{"*:\n  allow: 192.0.2.0/24", shop, closed},
		{`lab-db: {allow: nonsense}`, unit, closed},
		{"a-b: &office {allow: nonsense}\nlab-shop: {<<: *office}", shop, closed},
		{"lab-shop:\n  headers:\n    X-Frame-Options: DENY\n  allow: [192.0.2.0/24", shop, closed},
		{`lab-shop: {auth: true, hots: a.test}`, shop, asks},
		{`lab-shop: {auth: false, path: /a/../b, allow: any}`, shop, traefikcfg.Guard{}},
		{"lab-shop:\n  headers:\n    Access-Control-Allow-Origin: a\n  path: [", shop, traefikcfg.Guard{}},
		{`lab-blog: {allow: nonsense}`, shop, traefikcfg.Guard{}},
	} {
		option := site.Option{Routes: parse(t, `"*": {auth: false}`), Restricted: site.Restricted(c.text)}
		assert.Equal(t, c.want, guardOf(option, c.sender), c.text)
	}
}

func TestAnApplicationsGuardsCoverItsUnits(t *testing.T) {
	unit := site.Sender{Key: "lab-db-0", AppKey: "lab-db"}
	for text, want := range map[string]traefikcfg.Guard{
		`{"*": {allow: 10.0.0.0/8, auth: false}, lab-db: {allow: 192.0.2.0/24, auth: true}}`: {Allow: []string{"192.0.2.0/24"}, BasicAuth: true},
		`{lab-db: {allow: 192.0.2.0/24, auth: false}, lab-db/0: {allow: 10.0.0.0/8}}`:        {Allow: []string{"10.0.0.0/8"}, BasicAuth: true},
		`lab-db: {host: db.test, client_ca: ` + quoted(clientCA) + `}`:                       {Closed: true, ClientCA: clientCA, BasicAuth: true},
	} {
		assert.Equal(t, want, guardOf(site.Option{Routes: parse(t, text)}, unit), text)
	}
}

func TestASiteIsServedWhereItIsPlacedUnlessAnotherIsLeavingThere(t *testing.T) {
	option := site.Option{Routes: parse(t, `{lab-wiki: {host: new.test, backends: "http://192.0.2.7"}, lab-blog: {backends: "http://192.0.2.8"}, lab-odd: {backends: "http://192.0.2.9"}}`)}
	wiki := traefikcfg.Route{Name: "lab-wiki", Host: "old.test", Path: "/", Former: []state.Address{{Scheme: state.HTTP, Path: "/wiki"}}}
	c := traefikcfg.Config{Host: "gw.test"}
	applied := option.Apply(&c, nil, nil, []traefikcfg.Route{wiki, {Name: "lab-blog", Path: "/wiki"}, {Name: "lab-odd", Host: "a b.gw.test", Path: "/"}})

	wiki.URLs = []string{"http://192.0.2.7:80"}
	assert.Equal(t, []traefikcfg.Route{wiki}, c.Routes)
	sites := applied.Sites()
	require.Len(t, sites, 3)
	assert.Equal(t, []string{"routes: backends: the site is not served: lab-wiki has its address"}, sites[1].NotInEffect)
	assert.Equal(t, []string{"routes: backends: the site is not served: lab-odd cannot be a subdomain: give it a host"}, sites[2].NotInEffect)
}

func TestAHostThatASiteIsLeavingServesItAndRedirectsOnlyAfterwards(t *testing.T) {
	for settings, notes := range map[string][]string{
		`host: [new.test, old.test]`:              nil,
		`host: new.test, redirect_from: old.test`: {"routes: redirect_from: old.test redirects once the route has moved from there"},
	} {
		option := site.Option{Routes: parse(t, `lab-wiki: {path: /, backends: "http://192.0.2.7", `+settings+`}`)}
		sites := charmless(option)
		sites[0].Former = []state.Address{{Scheme: state.HTTP, Host: "old.test", Path: "/"}}
		c := traefikcfg.Config{Host: "gw.test"}
		assert.Equal(t, notes, option.Apply(&c, nil, nil, sites).Sites()[0].NotInEffect)
		assert.Empty(t, c.Routes[0].RedirectFrom)
		assert.Equal(t, "lab-wiki", traefiktest.Owner(t, &c, "http://old.test/"))
	}
}

// thousand returns an option of that many sites, each with every setting.
func thousand() string {
	var text strings.Builder
	for i := range 1000 {
		text.WriteString(everySetting(fmt.Sprint("app", i), clientCA))
	}
	return text.String()
}

func BenchmarkJudgeAThousandSites(b *testing.B) {
	text := thousand()
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		require.NoError(b, site.Option{}.Mistyped(parse(b, text), nil))
	}
}

func BenchmarkRenderAThousandSites(b *testing.B) {
	option := site.Option{Routes: parse(b, thousand())}
	for b.Loop() {
		c := traefikcfg.Config{Major: 3, Minor: 7, Host: "gw.test", Certificates: []traefikcfg.Certificate{{Chain: "CHAIN", Key: "KEY"}}}
		option.Apply(&c, nil, nil, charmless(option))
		_, _, err := c.Dynamic()
		require.NoError(b, err)
	}
}
