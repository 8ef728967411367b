package harness

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	jujucharm "github.com/juju/charm/v12"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// Relation is a relation between two applications, or among one's peers.
type Relation struct {
	m          *Model
	id         int
	ends       []*end
	life       Life
	suspended  bool
	unreadable bool
}

// end is one application's side of a relation.
type end struct {
	rel      *Relation
	app      *App
	endpoint string
	alias    string // the application's name as the other side knows it
	other    *end   // itself in a peer relation
	members  []*member
	databag
}

func (e *end) isPeer() bool { return e.other == e }

func (e *end) ref() hooks.Relation { return hooks.Relation{Endpoint: e.endpoint, ID: e.rel.id} }

// member is one unit's part in a relation: its bag, and what it has handled.
type member struct {
	unit  *Unit
	end   *end
	alias string // the unit's name as the other side knows it
	databag

	inScope   bool
	hasLeft   bool
	created   bool
	appSeen   int             // the version of the other side's bag
	seen      map[*member]int // the units that joined, with their bags' versions
	owed      *member         // joined, and still to get its changed
	cache     map[*member]Bag
	forgotApp bool // the agent restarted while the relation was dying
}

// Relate relates two endpoints, each written "application:endpoint".
func (m *Model) Relate(a, b string) *Relation {
	m.t.Helper()
	ends, err := m.endpoints(a, b)
	if err != nil {
		m.t.Fatalf("cannot relate %s and %s: %v", a, b, err)
	}
	return m.addRelation(ends...)
}

func (m *Model) endpoints(a, b string) ([]*end, error) {
	x, errX := m.endpoint(a)
	y, errY := m.endpoint(b)
	if err := errors.Join(errX, errY); err != nil {
		return nil, err
	}
	if x.app == y.app {
		return nil, errors.New("an application cannot relate to itself")
	}
	for _, e := range x.app.ends {
		if e.endpoint == x.endpoint && e.other.app == y.app && e.other.endpoint == y.endpoint {
			return nil, fmt.Errorf("relation already exists, and is %s", e.rel.life)
		}
	}
	if mx, my := x.app.charm.meta, y.app.charm.meta; mx != nil && my != nil {
		dx, dy := mx.endpoints[x.endpoint], my.endpoints[y.endpoint]
		if dx.Interface != dy.Interface || dx.Role == dy.Role {
			return nil, fmt.Errorf("a %s of %s does not fit a %s of %s", dx.Role, dx.Interface, dy.Role, dy.Interface)
		}
	}
	return []*end{x, y}, nil
}

func (m *Model) endpoint(text string) (*end, error) {
	name, endpoint, _ := strings.Cut(text, ":")
	a := m.app(name)
	switch {
	case endpoint == "":
		return nil, fmt.Errorf("%q is not <application>:<endpoint>", text)
	case a == nil || a.life != Alive:
		return nil, fmt.Errorf("application %q not found or not alive", name)
	case slices.Contains(a.charm.peers, endpoint):
		return nil, fmt.Errorf("%s is a peer endpoint", text)
	}
	if meta := a.charm.meta; meta != nil {
		declared, ok := meta.endpoints[endpoint]
		if !ok {
			return nil, fmt.Errorf("application %q has no endpoint %q", name, endpoint)
		}
		if a.isFull(declared) {
			return nil, fmt.Errorf("%s has reached its limit of %d", text, declared.Limit)
		}
	}
	return &end{app: a, endpoint: endpoint}, nil
}

func (a *App) isFull(endpoint jujucharm.Relation) bool {
	count := 0
	for _, e := range a.ends {
		if e.endpoint == endpoint.Name {
			count++
		}
	}
	return endpoint.Limit > 0 && count >= endpoint.Limit
}

func (m *Model) addRelation(ends ...*end) *Relation {
	r := &Relation{m: m, id: len(m.relations), ends: ends, life: Alive}
	m.relations = append(m.relations, r)
	for i, e := range ends {
		e.rel, e.other, e.alias = r, ends[len(ends)-1-i], e.app.name
		if e.app.model != m.name && e.app.model != e.other.app.model {
			sum := sha256.Sum256([]byte(e.app.model + "/" + e.app.name))
			e.alias = fmt.Sprintf("remote-%x", sum[:16])
		}
		e.app.ends = append(e.app.ends, e)
		for _, u := range e.app.units {
			e.add(u)
		}
	}
	m.changed()
	return r
}

func (e *end) add(u *Unit) {
	mem := &member{unit: u, end: e, alias: e.alias + "/" + strconv.Itoa(u.number)}
	mem.bag = u.app.jujuKeys()
	e.members = append(e.members, mem)
	u.members = append(u.members, mem)
}

// matchPeers gives the application the peer relations that its charm declares.
func (a *App) matchPeers() {
	missing := slices.Clone(a.charm.peers)
	for _, e := range slices.Clone(a.ends) {
		switch {
		case !e.isPeer() || e.rel.life != Alive:
		case slices.Contains(missing, e.endpoint):
			missing = without(missing, e.endpoint)
		default:
			e.rel.destroy()
		}
	}
	for _, endpoint := range missing {
		a.m.addRelation(&end{app: a, endpoint: endpoint})
	}
}

// Relations returns the relations on one of the application's endpoints, dying
// ones included. It is how a test reaches a peer relation.
func (a *App) Relations(endpoint string) []*Relation {
	var relations []*Relation
	for _, e := range a.ends {
		if e.endpoint == endpoint {
			relations = append(relations, e.rel)
		}
	}
	return relations
}

// ID returns the relation's id. Ids count up from 0, peer relations included.
func (r *Relation) ID() int { return r.id }

// Life says whether the relation is being removed, or has been.
func (r *Relation) Life() Life { return r.life }

// String returns the relation's endpoints, such as "edge:ingress shop:ingress".
func (r *Relation) String() string {
	var names []string
	for _, e := range r.ends {
		names = append(names, e.app.name+":"+e.endpoint)
	}
	return strings.Join(names, " ")
}

// Remove removes the relation. It is dying until every unit has left it.
func (r *Relation) Remove() {
	if r.life != Alive || r.ends[0].isPeer() {
		r.m.t.Helper()
		r.m.t.Fatalf("cannot remove relation %q: it is a peer relation, or not alive", r)
	}
	r.destroy()
}

func (r *Relation) destroy() {
	r.life = Dying
	r.reap()
	r.m.changed()
}

// reap removes a dying relation that no unit is in.
func (r *Relation) reap() {
	if r.life != Dying {
		return
	}
	for _, e := range r.ends {
		if slices.ContainsFunc(e.members, func(mem *member) bool { return mem.inScope }) {
			return
		}
	}
	r.life = Dead
	for _, e := range r.ends {
		e.app.ends = without(e.app.ends, e)
		for _, mem := range e.members {
			mem.unit.members = without(mem.unit.members, mem)
		}
	}
}

// Suspend suspends a cross-model relation, which to charms looks like removal.
func (r *Relation) Suspend() {
	if r.life != Alive || r.ends[0].app.model == r.ends[0].other.app.model {
		r.m.t.Helper()
		r.m.t.Fatalf("cannot suspend relation %q: it is not a live relation across models", r)
	}
	r.suspended = true
	r.m.changed()
}

// Resume undoes [Relation.Suspend]. Units that had left start again from
// relation-created, with the same id. Their charms find their unit bags reset.
func (r *Relation) Resume() {
	r.suspended = false
	r.m.changed()
}

// SetUnreadable makes every read and write of the relation's bags fail with
// "permission denied" while it stays listed, as after a forced removal.
func (r *Relation) SetUnreadable(unreadable bool) { r.unreadable = unreadable }

// ending reports whether every unit has to leave.
func (r *Relation) ending() bool { return r.life != Alive || r.suspended }

func (mem *member) enter() {
	if mem.hasLeft && mem.unit.charm.runs() {
		mem.store(mem.unit.app.jujuKeys())
	}
	mem.inScope, mem.seen = true, map[*member]int{}
	mem.end.rel.m.changed()
}

func (mem *member) leave() {
	*mem = member{unit: mem.unit, end: mem.end, alias: mem.alias, databag: mem.databag, hasLeft: true}
	mem.end.rel.reap()
	mem.end.rel.m.changed()
}

// present reports whether other units see this one in the relation. They see a
// dying unit depart at once, whatever hooks it has still to run.
func (mem *member) present() bool { return mem.inScope && mem.unit.life == Alive }

// joined lists the units that this one has seen join, in string order.
func (mem *member) joined() []*member {
	return slices.SortedFunc(maps.Keys(mem.seen), func(a, b *member) int { return strings.Compare(a.alias, b.alias) })
}
