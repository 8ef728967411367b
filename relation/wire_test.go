package relation_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

type (
	bag   = harness.Bag
	route = relation.Route
)

// A dialect is one wire format, with a valid request in it.
type dialect struct {
	ask    func(*lab) workload
	say    func(workload, bag) // to the bag under test
	sender string
	route  route
	answer string
}

// abroad puts the provider in a model of its own. Its requirers may then name themselves,
// and Juju calls them by their ordinary names, as it does a consumed offer.
var abroad = harness.FromModel("hub")

func unitZeroSays(w workload, changes bag) { w.unitSays(0, changes) }

func shopRoute(host string) route {
	return route{
		Relation: hooks.Relation{Endpoint: "ingress", ID: 1}, App: "shop", Model: "lab", Name: "shop", Prefix: "lab-shop",
		Hosts: []string{host}, Port: 8080, Scheme: relation.HTTP, URL: "http://edge.test/lab-shop",
	}
}

var (
	v2App  = dialect{func(l *lab) workload { return l.ask("shop", 1) }, workload.say, "shop", shopRoute("shop-0"), answerFor("lab-shop")}
	v2Unit = dialect{v2App.ask, unitZeroSays, "shop/0", v2App.route, v2App.answer}
	v1     = dialect{func(l *lab) workload {
		w := l.relate("ingress", "shop")
		w.rel.SetAppBag(w.App, v1Bag("shop"))
		return w
	}, workload.say, "shop", shopRoute("leader"), v2App.answer}
	perUnit = dialect{func(l *lab) workload { return l.askPerUnit("db", 1, nil) }, unitZeroSays, "db/0", route{
		Relation: hooks.Relation{Endpoint: "per-unit", ID: 1}, App: "db", Unit: "db/0", Model: "lab", Name: "db/0", Prefix: "lab-db-0",
		Hosts: []string{"db-0"}, Port: 9090, Scheme: relation.HTTP, URL: "http://edge.test/lab-db-0",
	}, `{"db/0": {"url": "http://edge.test/lab-db-0"}}`}
)

func (d dialect) start(t *testing.T, options ...harness.Option) (*lab, workload) {
	t.Helper()
	t.Parallel()
	l := newLab(t, options...)
	w := d.ask(l)
	l.Settle()
	require.Equal(t, []route{d.route}, l.routes())
	require.Equal(t, bag{"ingress": d.answer}, w.rel.AppBag(l.edge))
	return l, w
}

// accepted is a key's value, and what it changes in the route.
type accepted struct {
	key, value string
	effect     func(*route)
}

func (d dialect) accepts(t *testing.T, cases []accepted) {
	for _, c := range cases {
		t.Run(c.key+"="+c.value, func(t *testing.T) {
			l, w := d.start(t, abroad)
			d.say(w, bag{c.key: c.value})
			want := d.route
			if c.effect != nil {
				c.effect(&want)
			}
			assert.Equal(t, []route{want}, l.routes())
			assert.Equal(t, relation.Ready, w.report().State)
			assert.Equal(t, hooks.Active(""), l.status())
		})
	}
}

func renamed(model, name, prefix string) func(*route) {
	return func(r *route) { r.Model, r.Name, r.Prefix, r.URL = model, name, prefix, "http://edge.test/"+prefix }
}

func setPort(port int) func(*route)         { return func(r *route) { r.Port = port } }
func setHost(host string) func(*route)      { return func(r *route) { r.Hosts = []string{host} } }
func setScheme(s state.Scheme) func(*route) { return func(r *route) { r.Scheme = s } }
func strips(r *route)                       { r.StripPrefix = true }
func redirects(r *route)                    { r.RedirectHTTPS = true }

func checks(check relation.HealthCheck) func(*route) {
	return func(r *route) { r.HealthCheck = &check }
}

func TestVersion2ApplicationKeys(t *testing.T) {
	v2App.accepts(t, []accepted{
		{"model", `"far"`, renamed("far", "shop", "far-shop")},
		{"name", `"store"`, renamed("lab", "store", "lab-store")},
		{"port", "1", setPort(1)},
		{"port", "65534", setPort(65534)},
		{"scheme", `"http"`, nil},
		{"scheme", `"https"`, setScheme(relation.HTTPS)},
		{"scheme", `"h2c"`, setScheme(relation.H2C)},
		{"strip-prefix", "true", strips},
		{"strip-prefix", "false", nil},
		{"strip-prefix", "null", nil},
		{"redirect-https", "true", redirects},
		{"redirect-https", "false", nil},
		{"redirect-https", "null", nil},
		{"healthcheck_params", "null", nil},
		{"healthcheck_params", `{"path": "/healthz"}`, checks(relation.HealthCheck{Path: "/healthz"})},
		{"healthcheck_params", `{"path": "up", "scheme": null, "hostname": null, "port": null}`, checks(relation.HealthCheck{Path: "/up"})},
		{
			"healthcheck_params", `{"path": "/up?full=1", "scheme": "https", "hostname": "shop.test", "port": 81, "interval": "10s", "timeout": "2"}`,
			checks(relation.HealthCheck{Path: "/up?full=1", Scheme: relation.HTTPS, Hostname: "shop.test", Port: 81, Interval: "10s", Timeout: "2"}),
		},
		{"is_port_open", "true", nil},
		{"host", "left-by-version-1", nil},
		{"from-the-future", "{{ not even JSON", nil},
	})
}

func TestVersion2UnitKeys(t *testing.T) {
	v2Unit.accepts(t, []accepted{
		{"host", `"shop-0.shop-endpoints.lab.svc.cluster.local"`, setHost("shop-0.shop-endpoints.lab.svc.cluster.local")},
		{"host", `"Shop.TEST"`, setHost("shop.test")},
		{"host", `"192.0.2.7"`, setHost("192.0.2.7")},
		{"host", `"[2001:DB8:0::7]"`, setHost("2001:db8::7")},
		{"ip", `"192.0.2.7"`, nil},
		{"ip", "null", nil},
	})
}

// plainKeys are those that version 1 and ingress_per_unit share.
var plainKeys = []accepted{
	{"host", "192.0.2.7", setHost("192.0.2.7")},
	{"port", "1", setPort(1)},
	{"port", "65535", setPort(65535)},
	{"strip-prefix", "true", strips},
	{"strip-prefix", "True", nil},
	{"strip-prefix", "false", nil},
	{"redirect-https", "true", redirects},
	{"redirect-https", "True", nil},
	{"from-the-future", "`", nil},
}

func TestVersion1Keys(t *testing.T) {
	v1.accepts(t, append([]accepted{
		{"model", "far", renamed("far", "shop", "far-shop")},
		{"name", "store", renamed("lab", "store", "lab-store")},
		{"model", "2024", renamed("2024", "shop", "2024-shop")},
		{"scheme", "https", nil},
	}, plainKeys...))
}

func TestPerUnitKeys(t *testing.T) {
	perUnit.accepts(t, append([]accepted{
		{"model", "far", renamed("far", "db/0", "far-db-0")},
		{"name", "store/3", renamed("lab", "store/3", "lab-store-3")},
		{"mode", "http", nil},
		{"mode", "tcp", func(r *route) { r.TCP = true }},
		{"scheme", "http", nil},
		{"scheme", "https", setScheme(relation.HTTPS)},
		{"scheme", "h2c", setScheme(relation.H2C)},
	}, plainKeys...))
}

// refused is a key's value, and the problem that it is. An empty value is a
// missing key.
type refused struct{ key, value, problem string }

var megabytes = strings.Repeat("a", 2<<20)

func (d dialect) refuses(t *testing.T, cases []refused) {
	for _, c := range cases {
		t.Run(c.key+"="+c.value[:min(40, len(c.value))], func(t *testing.T) {
			l, w := d.start(t)
			d.say(w, bag{c.key: c.value})
			problem := w.problem()
			assert.Equal(t, c.problem, problem.Field+": "+problem.Cause)
			assert.Equal(t, d.sender, problem.Sender)
			assert.True(t, problem.Held)
			assert.Equal(t, []route{d.route}, l.routes())
			assert.Equal(t, d.answer, w.answer())
		})
	}
}

func TestVersion2ApplicationBadInput(t *testing.T) {
	const port, health = "port: expected an integer from 1 to 65534, got ", "healthcheck_params"
	v2App.refuses(t, []refused{
		{"model", "", "model: missing, expected a model name"},
		{"model", "7", `model: expected a JSON string, got "7"`},
		{"model", `"a/b"`, `model: expected a model name, got "a/b"`},
		{"model", `"{{ env }}"`, `model: expected a model name, got "{{ env }}"`},
		{"name", "", "name: missing, expected an application or unit name"},
		{"name", "shop", `name: expected a JSON string, got "shop"`},
		{"name", "\"a`b\"", "name: expected an application or unit name, got \"a`b\""},
		{"name", `"a\u0000\u001b\nb"`, `name: expected an application or unit name, got "a\x00\x1b\nb"`},
		{"name", `"../admin"`, `name: expected an application or unit name, got "../admin"`},
		{"name", `"` + megabytes[:101] + `"`, `name: expected an application or unit name, got "` + megabytes[:48] + `"…`},
		{"name", megabytes, "name: too large: the bag holds 2097174 bytes, and the limit is 64 KiB"},
		{"port", "", "port: missing, expected an integer from 1 to 65534"},
		{"port", "banana", port + `"banana"`},
		{"port", `"80"`, port + "`\"80\"`"},
		{"port", "80.5", port + `"80.5"`},
		{"port", "null", port + `"null"`},
		{"port", "0", port + `"0"`},
		{"port", "-1", port + `"-1"`},
		{"port", "65535", port + `"65535"`},
		{"port", "99999999999999999999", port + `"99999999999999999999"`},
		{"scheme", `"ftp"`, `scheme: expected http, https or h2c, got "ftp"`},
		{"scheme", "https", `scheme: expected "http", "https" or "h2c", got "https"`},
		{"strip-prefix", "yes", `strip-prefix: expected true or false, got "yes"`},
		{"redirect-https", "1", `redirect-https: expected true or false, got "1"`},
		{health, "[]", health + `: expected a JSON object with a path, got "[]"`},
		{health, "{}", health + ".path: missing, expected a path such as /healthz"},
		{health, `{"path": "/{{x}}"}`, health + `.path: expected a path such as /healthz, got "/{{x}}"`},
		{health, `{"path": "http://other.test/"}`, health + `.path: expected a path such as /healthz, got "http://other.test/"`},
		{health, `{"path": "/", "scheme": "ftp"}`, health + `.scheme: expected http, https or h2c, got "ftp"`},
		{health, `{"path": "/", "hostname": "a b"}`, health + `.hostname: expected a host name, got "a b"`},
		{health, `{"path": "/", "port": "81"}`, health + ".port: expected a JSON int, got a string"},
		{health, `{"path": "/", "port": 65536}`, health + `.port: expected an integer from 1 to 65535, got "65536"`},
		{health, `{"path": "/", "interval": "soon"}`, health + `.interval: expected a duration such as 30s, and at least 100ms, got "soon"`},
		{health, `{"path": "/", "interval": "1ns"}`, health + `.interval: expected a duration such as 30s, and at least 100ms, got "1ns"`},
		{health, `{"path": "/", "timeout": "0s"}`, health + `.timeout: expected a duration such as 5s, got "0s"`},
	})
}

const badHost = "host: expected a host name or IP address, got "

func TestVersion2UnitBadInput(t *testing.T) {
	v2Unit.refuses(t, []refused{
		{"host", "shop-0", `host: expected a JSON string, got "shop-0"`},
		{"host", "null", "host: missing, expected a host name or IP address"},
		{"host", `"shop:80"`, badHost + `"shop:80"`},
		{"host", `"192.0.2.256"`, badHost + `"192.0.2.256"`},
		{"host", "\"`\"", badHost + "\"`\""},
		{"host", `"{{.}}"`, badHost + `"{{.}}"`},
		{"host", `"a\r\nb"`, badHost + `"a\r\nb"`},
		{"host", megabytes, "host: too large: the bag holds 2097156 bytes, and the limit is 64 KiB"},
		{"ip", `"shop.test"`, `ip: expected an IP address, got "shop.test"`},
		{"ip", "7", `ip: expected a JSON string, got "7"`},
	})
}

var plainBadInput = []refused{
	{"model", "", "model: missing, expected a model name"},
	{"model", "{{", `model: expected a model name, got "{{"`},
	{"name", "", "name: missing, expected an application or unit name"},
	{"name", "a`b", "name: expected an application or unit name, got \"a`b\""},
	{"host", "", "host: missing, expected a host name or IP address"},
	{"host", "a\x1bb", badHost + `"a\x1bb"`},
	{"port", "", "port: missing, expected an integer from 1 to 65535"},
	{"port", "banana", `port: expected an integer from 1 to 65535, got "banana"`},
	{"port", "0", `port: expected an integer from 1 to 65535, got "0"`},
	{"port", "65536", `port: expected an integer from 1 to 65535, got "65536"`},
	{"strip-prefix", "yes", `strip-prefix: expected true or false, got "yes"`},
	{"redirect-https", "1", `redirect-https: expected true or false, got "1"`},
}

func TestVersion1BadInput(t *testing.T) {
	v1.refuses(t, append([]refused{
		{"junk", megabytes, "junk: too large: the bag holds 2097190 bytes, and the limit is 64 KiB"},
	}, plainBadInput...))
}

func TestPerUnitBadInput(t *testing.T) {
	perUnit.refuses(t, append([]refused{
		{"mode", "udp", `mode: expected http or tcp, got "udp"`},
		{"scheme", "ftp", `scheme: expected http, https or h2c, got "ftp"`},
		{"junk", megabytes, "junk: too large: the bag holds 2097188 bytes, and the limit is 64 KiB"},
	}, plainBadInput...))
}

func TestAnUpgradeFromVersion1NeverLosesTheRoute(t *testing.T) {
	type step struct {
		do     func(workload)
		served string
	}
	follower := func(w workload) { w.unitSays(1, bag{"host": `"shop-1"`}) }
	leader := func(w workload) { w.unitSays(0, bag{"host": `"shop-0"`}) }
	keepsOldHost := func(w workload) { w.say(v2Bag("shop")) }
	clearsFirst := func(w workload) { w.say(with(v2Bag("shop"), bag{"host": ""})) }
	for name, steps := range map[string][]step{
		"a follower first":       {{follower, "leader"}, {keepsOldHost, "shop-1"}, {leader, "shop-0,shop-1"}},
		"the old host is left":   {{keepsOldHost, "leader"}, {leader, "shop-0"}, {follower, "shop-0,shop-1"}},
		"the old host is erased": {{clearsFirst, "leader"}, {leader, "shop-0"}, {follower, "shop-0,shop-1"}},
	} {
		t.Run(name, func(t *testing.T) {
			l, w := v1.start(t)
			w.Scale(2)
			for _, step := range steps {
				step.do(w)
				assert.Equal(t, []string{"lab-shop " + step.served + ":8080"}, l.served())
				assert.Equal(t, v1.answer, w.answer())
				assert.Equal(t, hooks.StatusActive, l.status().Name)
			}
		})
	}
}
