package simulation

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
)

// simRequirers are the honest applications that ask for routes. The last is in another model.
var simRequirers = []string{"shop", "blog", "wiki"}

// simImpostor is in a third model, and says that it is shop of the proxy's own.
const simImpostor = "spy"

func simModelOf(app string) string {
	return cmp.Or(map[string]string{"wiki": "far", simImpostor: "away"}[app], "lab")
}

type simRelation struct {
	*harness.Relation
	app      *harness.App
	endpoint string
	senders  []*simSender // the application, then its units by number

	suspended, unreadable bool
	// refused says that it has been unreadable since it was last seen settled and readable.
	// wasSuspended says that it has been suspended since each of its URLs could last be given.
	refused, wasSuspended bool
}

func (r *simRelation) live() bool { return r.Life() == harness.Alive && !r.suspended }

func (r *simRelation) String() string { return fmt.Sprintf("%s:%d", r.endpoint, r.ID()) }

// unit returns a sender's unit, or nil if it has none that is staying.
func (r *simRelation) unit(number int) *harness.Unit {
	for _, u := range r.app.Units() {
		if fake.Number(u) == number && u.Life() == harness.Alive {
			return u
		}
	}
	return nil
}

// simSender is the writer of one bag. A unit that takes the number of one that
// has left is the same sender, as on Kubernetes it has the same address.
type simSender struct {
	rel    *simRelation
	number int // of the unit, or -1 for the application

	wants   *simRequest // what its bag asks for, if it is valid
	invalid bool
	// possible is what may be served for it: what was when the model last settled,
	// and all that it has asked for since, which a hook may or may not have seen.
	possible []*simRequest
	// It had a route, or a URL, when the model last settled, and has not let go.
	owed, owedURL bool
	withdrew      bool // since then
	dispossessed  bool // It may have lost its name to the owner since then.
}

func (s *simSender) String() string {
	if s.number < 0 {
		return fmt.Sprintf("%s %s", s.rel, s.rel.app.Name())
	}
	return fmt.Sprintf("%s %s/%d", s.rel, s.rel.app.Name(), s.number)
}

// withdraw is the sender's own word that it wants nothing.
func (s *simSender) withdraw() {
	s.wants, s.invalid, s.owed, s.owedURL, s.withdrew = nil, false, false, false, true
}

// isImpostor reports whether it gives the name of another model's application.
func (s *simSender) isImpostor() bool {
	return s.rel.app.Name() == simImpostor && s.rel.endpoint != plan.RouteEndpoint
}

// isBackend reports whether it is a unit of ingress, which has no route of its own.
func (s *simSender) isBackend() bool { return s.rel.endpoint == plan.IngressEndpoint && s.number >= 0 }

type simKind int

const (
	simV2 simKind = iota
	simV1
	simBackend
	simUnitHTTP
	simUnitTCP
	simTenant
)

// simRequest is one valid bag. Its mark shows in whatever is served for it.
type simRequest struct {
	kind simKind
	mark string
	app  string // the name that it gives
	unit int
	port int
}

const (
	// simReservedPort is one that Traefik has for itself.
	simReservedPort = 8082
	// simHTTPPort is where every backend serves HTTP.
	simHTTPPort = 8000
)

func (r *simRequest) name() string {
	if r.kind == simUnitHTTP || r.kind == simUnitTCP {
		return r.app + "/" + strconv.Itoa(r.unit)
	}
	return r.app
}

func (r *simRequest) prefix() string {
	return simModelOf(r.app) + "-" + strings.ReplaceAll(r.name(), "/", "-")
}

// claim is what no two senders can both have.
func (r *simRequest) claim() string {
	switch r.kind {
	case simUnitTCP:
		return "port " + strconv.Itoa(r.port)
	case simTenant:
		return "own-" + r.app
	case simBackend:
		return r.mark
	}
	return "juju-" + r.prefix() + "-router"
}

// mayClash also allows for a TCP route's name, and for a spare port.
func (r *simRequest) mayClash(other *simRequest) bool {
	return r.claim() == other.claim() || r.kind == simUnitTCP && other.kind == simUnitTCP
}

func (r *simRequest) bag() harness.Bag {
	host, port := r.mark+".test", strconv.Itoa(r.port)
	switch r.kind {
	case simV2:
		return harness.Bag{
			"model": strconv.Quote(simModelOf(r.app)), "name": strconv.Quote(r.name()), "port": port,
			"healthcheck_params": `{"path": "/` + r.mark + `"}`,
		}
	case simBackend:
		return harness.Bag{"host": strconv.Quote(host)}
	case simTenant:
		return harness.Bag{"config": fmt.Sprintf(`{"http": {
			"routers": {%[1]q: {"entryPoints": ["web"], "rule": "PathPrefix(%[2]s)", "service": %[1]q}},
			"services": {%[1]q: {"loadBalancer": {"servers": [{"url": "http://%[3]s:80"}]}}}}}`, r.claim(), "`/"+r.claim()+"`", host)}
	}
	bag := harness.Bag{"model": simModelOf(r.app), "name": r.name(), "host": host, "port": port}
	if r.kind == simUnitTCP {
		bag["mode"] = "tcp"
	}
	return bag
}

func (s *simulation) senders() iter.Seq[*simSender] {
	return func(yield func(*simSender) bool) {
		for _, rel := range s.relations {
			for _, sender := range rel.senders {
				if !yield(sender) {
					return
				}
			}
		}
	}
}

// anySender returns one that can write, or nil.
func (s *simulation) anySender(d *simDice) *simSender {
	able := slices.DeleteFunc(slices.Collect(s.senders()), func(sender *simSender) bool { return !sender.canWrite() })
	if len(able) == 0 {
		return nil
	}
	return simPick(d, able...)
}

func (s *simSender) canWrite() bool {
	return s.rel.live() && (s.number < 0 || s.rel.unit(s.number) != nil)
}

// anyRelation returns one that has not been removed, or nil.
func (s *simulation) anyRelation(d *simDice) *simRelation {
	alive := slices.DeleteFunc(slices.Clone(s.relations), func(rel *simRelation) bool { return rel.Life() != harness.Alive })
	if len(alive) == 0 {
		return nil
	}
	return simPick(d, alive...)
}

// relate adds a relation, and says nothing on it.
func (s *simulation) relate(d *simDice) {
	app := s.app(simPick(d, append(slices.Repeat(simRequirers, 2), simImpostor)...))
	endpoint := simPick(d, plan.IngressEndpoint, plan.IngressEndpoint, plan.PerUnitEndpoint, plan.PerUnitEndpoint, plan.RouteEndpoint)
	if len(app.Relations(endpoint)) == 0 {
		s.addRelation(app, endpoint)
	}
}

func (s *simulation) addRelation(app *harness.App, endpoint string) *simRelation {
	rel := &simRelation{Relation: s.model.Relate(s.proxy.Name()+":"+endpoint, app.Name()+":"+endpoint), app: app, endpoint: endpoint}
	for _, number := range map[string][]int{plan.IngressEndpoint: {-1, 0, 1}, plan.PerUnitEndpoint: {0, 1}, plan.RouteEndpoint: {-1}}[endpoint] {
		rel.senders = append(rel.senders, &simSender{rel: rel, number: number})
	}
	s.relations = append(s.relations, rel)
	s.tell("relate %s to %s", rel, app.Name())
	return rel
}

// join adds a relation on which every bag is valid.
func (s *simulation) join(d *simDice) {
	known := len(s.relations)
	s.relate(d)
	for _, rel := range s.relations[known:] {
		for _, sender := range rel.senders {
			if sender.canWrite() {
				s.ask(sender, d)
			}
		}
	}
}

// inherit relates an application of another model whose bag is invalid, and for which
// traefik-k8s has left a route on every unit's storage.
func (s *simulation) inherit(d *simDice) {
	app := s.app("wiki")
	if len(app.Relations(plan.IngressEndpoint)) > 0 || len(app.Units()) == 0 || app.Units()[0].Life() != harness.Alive {
		return
	}
	rel := s.addRelation(app, plan.IngressEndpoint)
	sender, unit := rel.senders[0], rel.senders[1]
	sender.invalid = true
	s.write(sender, harness.Bag{"port": "banana"})
	s.ask(unit, d)
	s.settle()

	s.serial++
	request := &simRequest{kind: simV2, mark: "w" + strconv.Itoa(s.serial), app: "wiki", port: 8000}
	sender.possible = append(sender.possible, request)
	s.tell("traefik-k8s has left the route %s for %s", request.mark, rel)
	for _, r := range s.staying() {
		r.Tamper(fmt.Sprintf("%s/juju_ingress_ingress_%d_wiki.yaml", path.Dir(fake.DynamicFile), rel.ID()), fmt.Appendf(nil,
			`http: {services: {juju-far-wiki-service: {loadBalancer: {servers: [{url: "http://%s.test:8000"}], healthCheck: {path: /%s}}}}}`,
			unit.wants.mark, request.mark))
	}
	s.behind = true
	s.settle()
	s.saw(simSawAdopted, sender.owed)
}

func (s *simulation) unrelate(d *simDice) {
	if rel := s.anyRelation(d); rel != nil {
		s.tell("remove %s", rel)
		rel.Remove()
		for _, sender := range rel.senders {
			sender.withdraw()
		}
	}
}

func (s *simulation) scaleRequirer(d *simDice) {
	rel := s.anyRelation(d)
	if rel == nil {
		return
	}
	n := simPick(d, 2, 2, 1, 0)
	s.tell("scale %s to %d", rel.app.Name(), n)
	rel.app.Scale(n)
	for sender := range s.senders() {
		if sender.rel.app == rel.app && sender.number >= n {
			sender.withdraw()
		} else if sender.rel.app == rel.app && sender.number >= 0 && sender.canWrite() && sender.wants == nil && !sender.invalid {
			s.ask(sender, d)
		}
	}
}

// cutOff suspends a relation or makes it unreadable, or undoes that.
func (s *simulation) cutOff(d *simDice) {
	switch rel := s.anyRelation(d); {
	case rel == nil:
	case rel.suspended:
		s.tell("resume %s", rel)
		rel.Resume()
		rel.suspended = false
	case rel.unreadable || simModelOf(rel.app.Name()) == "lab" || d.roll(3) == 0:
		s.setUnreadable(rel, !rel.unreadable)
	default: // to a charm this is the requirer breaking the relation
		s.tell("suspend %s", rel)
		rel.Suspend()
		rel.suspended, rel.wasSuspended = true, true
		for _, sender := range rel.senders {
			sender.owed, sender.owedURL = false, false
		}
	}
}

func (s *simulation) setUnreadable(rel *simRelation, unreadable bool) {
	s.tell("make %s unreadable: %t", rel, unreadable)
	rel.SetUnreadable(unreadable)
	rel.unreadable, rel.refused, s.behind = unreadable, true, true
}

func (s *simulation) writeValid(d *simDice) {
	if sender := s.anySender(d); sender != nil {
		s.ask(sender, d)
	}
}

func (s *simulation) ask(sender *simSender, d *simDice) { s.send(sender, s.newRequest(sender, d)) }

func (s *simulation) send(sender *simSender, r *simRequest) {
	sender.wants, sender.invalid, sender.possible = r, false, append(sender.possible, r)
	s.write(sender, r.bag())
}

func (s *simulation) newRequest(sender *simSender, d *simDice) *simRequest {
	s.serial++
	own := sender.rel.app.Name()
	if sender.isImpostor() {
		own = "shop"
	}
	r := &simRequest{mark: "w" + strconv.Itoa(s.serial), app: own, unit: sender.number, port: simHTTPPort}
	switch {
	case sender.isBackend():
		r.kind = simBackend
	case sender.rel.endpoint == plan.RouteEndpoint:
		r.kind, r.app = simTenant, simPick(d, own, "shop")
	case sender.rel.endpoint == plan.PerUnitEndpoint && d.roll(2) == 0:
		r.kind = simUnitHTTP
	case sender.rel.endpoint == plan.PerUnitEndpoint:
		r.kind, r.port = simUnitTCP, simPick(d, 5432, 5432, 5433, 5433, simReservedPort, simHTTPPort, simHTTPPort)
	case d.roll(4) == 0 && !sender.isImpostor(): // With no backend it shows no mark, and is known by its name.
		r.kind = simV1
	default:
		r.kind = simV2
	}
	return r
}

func (s *simulation) writeInvalid(d *simDice) {
	sender := s.anySender(d)
	if sender == nil {
		return
	}
	r := s.newRequest(sender, d)
	bag := r.bag()
	switch r.kind {
	case simTenant:
		bag["config"] = simPick(d, "[", "http: 7", strings.Replace(bag["config"], `"servers"`, `"`+fake.Poison+`": true, "servers"`, 1))
	case simBackend:
		bag = simPick(d, harness.Bag{"host": `"no such host"`}, harness.Bag{"ip": `"192.0.2.1"`}, harness.Bag{"host": "{"})
	case simV2, simUnitHTTP:
		if simModelOf(sender.rel.app.Name()) == "lab" && d.roll(3) == 0 { // It gives its neighbour's name.
			r.app = map[string]string{"shop": "blog", "blog": "shop"}[r.app]
			bag = r.bag()
			break
		}
		fallthrough
	default:
		maps.Copy(bag, simPick(d, harness.Bag{"port": "banana"}, harness.Bag{"port": ""}, harness.Bag{"port": "70000"}, harness.Bag{"name": "\"a`) || {{\""}))
	}
	sender.wants, sender.invalid = nil, true
	s.write(sender, bag)
}

func (s *simulation) writeNothing(d *simDice) {
	if sender := s.anySender(d); sender != nil {
		sender.withdraw()
		s.write(sender, nil)
	}
}

func (s *simulation) write(sender *simSender, bag harness.Bag) {
	s.tell("%s writes %s", sender, strings.Join(strings.Fields(fmt.Sprint(bag)), " "))
	if rel := sender.rel; sender.number < 0 {
		rel.ReplaceAppBag(rel.app, bag)
	} else {
		rel.ReplaceUnitBag(rel.unit(sender.number), bag)
	}
}
