package plan_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	_ "github.com/holdfast-ingress/holdfast/charm"
	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
)

// TestScripts runs the stories in testdata, whose README describes the commands. Each
// command acts on a model with the real charm in it, and prints what each hook then
// changed. "go test -rewrite" writes what is printed back into the files.
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		if !strings.HasSuffix(path, ".txt") {
			return
		}
		fake.Parallel(t)
		s := &script{}
		datadriven.RunTest(t, path, s.run)
	})
}

// script is the model that a file's commands act on.
type script struct {
	*harness.Model
	edge       *fake.Proxy
	neighbours map[string]fake.Neighbour
	ca         *fake.CA
	secrets    map[string]*harness.Secret
	// words are what "$name" stands for in a command's input.
	words map[string]string

	transcript
}

// command is one entry of a script.
type command struct {
	*testing.T
	*datadriven.TestData
}

// word returns the argument at a position.
func (c command) word(i int) string {
	require.Less(c, i, len(c.CmdArgs), "%s needs more arguments", c.Pos)
	return c.CmdArgs[i].Key
}

// value returns the argument written name=value, or else a default.
func (c command) value(name, otherwise string) string {
	if arg, given := c.Arg(name); given {
		return strings.Join(arg.Vals, ",")
	}
	return otherwise
}

func (c command) number(name string, otherwise int) int {
	return fake.Must(strconv.Atoi(c.value(name, strconv.Itoa(otherwise))))
}

var commands = map[string]func(*script, command){
	"deploy": (*script).deploy, "relate": (*script).relate, "send": (*script).send,
	"ask": (*script).ask, "ask-tcp": (*script).askTCP, "certify": (*script).certify,
	"pebble": (*script).pebble, "kubernetes": (*script).kubernetes, "service": (*script).service,
	"action": (*script).action, "secret": (*script).secret, "pair": (*script).pair, "show": (*script).show,

	"configure":  func(s *script, c command) { s.edge.Configure(input[harness.Config](s, c)) },
	"remove":     func(s *script, c command) { s.neighbours[c.word(0)].Remove() },
	"unreadable": func(s *script, c command) { s.neighbours[c.word(0)].SetUnreadable(!c.HasArg("off")) },
	"scale":      func(s *script, c command) { s.edge.Scale(c.number("units", 1)) },
	"elect":      func(s *script, c command) { s.edge.Elect(c.number("unit", 0)) },
	"lose-state": func(s *script, c command) { s.unit(c).ReplaceState(nil) },
	"new-pod":    func(s *script, c command) { s.unit(c).Churn() },
	"destroy":    func(s *script, _ command) { s.edge.Remove() },
	"update-status": func(s *script, c command) {
		s.edge.Now = s.edge.Now.Add(time.Duration(c.number("days", 0)) * 24 * time.Hour)
		s.UpdateStatus()
	},
	"break-tool": func(s *script, c command) { s.edge.BreakTool(c.value("unit", "edge/0"), c.word(0)) },
	"mend-tools": func(s *script, _ command) { s.edge.MendTools() },
}

func (s *script) run(t *testing.T, data *datadriven.TestData) string {
	c := command{t, data}
	act := commands[c.Cmd]
	require.NotNil(t, act, "%s: there is no command %s", c.Pos, c.Cmd)
	s.costs = c.HasArg("costs")
	act(s, c)
	s.Settle()
	if text := s.flush(); !c.HasArg("quiet") {
		return cmp.Or(text, "nothing changes")
	}
	return "ok"
}

// input decodes the YAML below a command.
func input[M ~map[string]V, V any](s *script, c command) M {
	text, decoded := c.Input, M{}
	for name, value := range s.words {
		text = strings.ReplaceAll(text, "$"+name, strconv.Quote(value))
	}
	require.NoError(c, yaml.Unmarshal([]byte(text), &decoded), c.Pos)
	return decoded
}

func (s *script) unit(c command) *harness.Unit { return s.edge.Unit(c.number("unit", 0)) }

func (s *script) deploy(c command) {
	*s = script{
		Model:      harness.NewModel(c.T, "lab", harness.Seed(1), harness.JujuVersion(c.value("juju", "3.6.9"))),
		neighbours: map[string]fake.Neighbour{}, secrets: map[string]*harness.Secret{}, ca: fake.NewCA(),
		words: map[string]string{"user": fake.User}, transcript: transcript{costs: s.costs},
	}
	s.edge = fake.Deploy(s.Model, "edge", c.number("units", 1))
	s.edge.Container(0).Release = c.value("traefik", s.edge.Container(0).Release)
	s.edge.Container(0).Absent = c.HasArg("no-pebble")
	s.edge.Service.Address = c.value("address", fake.Address)
	s.edge.Service.Exists, s.edge.Service.Foreign = c.HasArg("foreign-service"), c.HasArg("foreign-service")
	s.edge.Service.Err = answers[c.value("kubernetes", "works")]
	s.edge.Configure(input[harness.Config](s, c))
	s.Observe(s.afterHook)
}

// join relates an application, which it deploys unless it has been related before.
func (s *script) join(c command, endpoint, name string) fake.Neighbour {
	app := s.neighbours[name].App
	if app == nil {
		app = s.Deploy(name, nil, harness.Units(c.number("units", 1)), harness.FromModel(c.value("model", "lab")))
	}
	n := fake.Neighbour{Relation: s.Relate("edge:"+endpoint, name+":"+endpoint), App: app}
	s.neighbours[c.value("as", name)] = n
	return n
}

func (s *script) relate(c command) {
	s.join(c, c.word(0), c.word(1)).Send(input[harness.Bag](s, c))
}

func (s *script) send(c command) {
	switch n, bag := s.neighbours[c.word(0)], input[harness.Bag](s, c); {
	case c.HasArg("unit"):
		n.SetUnitBag(n.App.Unit(c.number("unit", 0)), bag)
	case len(bag) == 0:
		n.ReplaceAppBag(n.App, nil)
	default:
		n.Send(bag)
	}
}

func (s *script) ask(c command) {
	name := c.word(0)
	n := s.join(c, plan.IngressEndpoint, name)
	n.Send(harness.Bag{"model": strconv.Quote(c.value("model", "lab")), "name": strconv.Quote(name), "port": "8080"})
	n.Send(input[harness.Bag](s, c))
	n.SetUnitBag(n.App.Unit(0), harness.Bag{"host": strconv.Quote(name + "-0.test")})
}

func (s *script) askTCP(c command) {
	name := c.word(0)
	n := s.join(c, plan.PerUnitEndpoint, name)
	for i, unit := range n.App.Units() {
		n.SetUnitBag(unit, harness.Bag{
			"model": "lab", "name": string(unit.Name()), "host": fmt.Sprint(name, "-", i, ".test"), "port": c.value("port", "5432"), "mode": "tcp",
		})
		n.SetUnitBag(unit, input[harness.Bag](s, c))
		s.Settle()
	}
}

// certify has the authority "ca", which it relates if need be, answer our requests.
func (s *script) certify(c command) {
	n, related := s.neighbours["ca"]
	if !related {
		n = s.join(c, plan.CertificatesEndpoint, "ca")
		s.Settle()
	}
	n.ReplaceAppBag(n.App, s.ca.Rule(n.AppBag(s.edge.App), s.edge.Now, c.value("refuse", ""), c.value("ignore", "")))
}

// pair makes a certificate for the names given, as $cert and $key. With "more", it goes
// after the certificates that those have, and before their keys.
func (s *script) pair(c command) {
	cert, key := s.ca.Pair(s.edge.Now, strings.Split(c.value("names", "gw.test"), ",")...)
	if c.HasArg("more") {
		cert, key = s.words["cert"]+cert, key+s.words["key"]
	}
	if !c.HasArg("key-only") {
		s.words["cert"] = cert
	}
	if !c.HasArg("cert-only") {
		s.words["key"] = key
	}
}

// secret makes or changes a secret of the operator's, whose URI is then $<name>, or
// removes the application's with that label.
func (s *script) secret(c command) {
	switch name := c.word(0); {
	case c.HasArg("remove"):
		s.edge.Secret(name).Remove()
	case s.secrets[name] != nil:
		s.secrets[name].Set(input[map[string]string](s, c))
	default:
		s.secrets[name] = s.AddSecret(input[map[string]string](s, c))
		if s.words[name] = s.secrets[name].URI(); !c.HasArg("ungranted") {
			s.secrets[name].Grant(s.edge.App)
		}
	}
}

func (s *script) pebble(c command) {
	container := s.edge.Container(c.number("unit", 0))
	switch c.word(0) {
	case "away":
		container.Absent = true
	case "back":
		container.Revive()
		s.unit(c).PebbleReady("traefik")
	case "restart":
		container.Replace()
		s.unit(c).PebbleReady("traefik")
	case "lose-file":
		container.Tamper(fake.DynamicFile, nil)
	case "restart-traefik": // as Pebble does after a crash, with no hook
		require.NoError(c, container.Restart("traefik"))
		s.observe("Traefik restarts")
	default:
		c.T.Fatalf("%s: Pebble cannot %s", c.Pos, c.word(0))
	}
}

var answers = map[string]error{
	"works": nil, "untrusted": plan.ErrUntrusted, "unauthorized": plan.ErrUnauthorized,
	"rejects": fmt.Errorf("%w: the quota is used up", plan.ErrRejected), "down": errors.New("status 503"),
}

func (s *script) kubernetes(c command) {
	answer, known := answers[c.word(0)]
	require.True(c, known, c.Pos)
	if s.edge.Service.Err, s.edge.Service.ReadOnly = answer, nil; c.HasArg("changes-only") {
		s.edge.Service.Err, s.edge.Service.ReadOnly = nil, answer
	}
}

// service changes the Service behind the charm's back, and has the watchers notice.
func (s *script) service(c command) {
	service := s.edge.Service
	service.Address, service.Deleting = c.value("address", service.Address), c.HasArg("deleting")
	service.Ownerless, service.Events = c.HasArg("ownerless"), strings.FieldsFunc(c.Input, func(r rune) bool { return r == '\n' })
	if c.HasArg("deleted") {
		service.Exists, service.Foreign = false, false
	}
	if s.observe("Kubernetes"); !c.HasArg("unnoticed") {
		for _, unit := range s.edge.Units() {
			unit.PebbleNotice("traefik", "holdfast.test/service")
		}
	}
}

func (s *script) action(c command) {
	run := s.unit(c).RunAction(c.word(0), input[harness.Params](s, c))
	if run.Err != nil {
		s.printf("fails: %v", run.Err)
	}
	for _, key := range slices.Sorted(maps.Keys(run.Results)) {
		s.printf("%s:", key)
		for line := range strings.Lines(run.Results[key]) {
			s.printf("%s", strings.TrimRight("| "+line, " \n"))
		}
	}
}

// show prints something that the transcript leaves out.
func (s *script) show(c command) {
	container := s.edge.Container(c.number("unit", 0))
	switch c.word(0) {
	case "revisions":
		s.printf("%v", s.edge.Secret(c.word(1)).Revisions())
	case "secret":
		s.printf("%v", slices.Sorted(maps.Keys(s.edge.Secret(c.word(1)).Content())))
	case "file":
		text, exists := container.Files[c.word(1)]
		s.printf("exists: %t, certificates: %d", exists, strings.Count(string(text), "BEGIN CERT"))
		for line := range strings.Lines(string(text)) {
			if pattern := c.value("lines", ""); pattern != "" && strings.Contains(line, pattern) && !strings.HasPrefix(line, "#") {
				s.printf("%s", strings.TrimSpace(line))
			}
		}
	case "takers":
		for url := range strings.FieldsSeq(c.Input) {
			route, redirect, err := container.Request(fake.ParseURL(url))
			switch {
			case err != nil:
				s.printf("%s: %s", url, map[bool]string{true: "503", false: "nobody"}[strings.Contains(err.Error(), "holdfast-reserved")])
			case redirect != nil:
				s.printf("%s: redirected", url)
			default:
				s.printf("%s: %s, closed %t", url, route.Mark, route.Closed)
			}
		}
	case "environment":
		s.printf("%s", fake.Must(json.Marshal(container.Planned.Services[c.word(1)].Environment[c.word(2)])))
	default:
		c.T.Fatalf("%s: cannot show %s", c.Pos, c.word(0))
	}
}
