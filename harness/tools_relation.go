package harness

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// relation resolves a command's -r option.
func (c *hookContext) relation(cmd command) (*member, error) {
	text := cmd.flag("relation")
	if text == "" {
		if c.hook.member == nil {
			return nil, usagef("no relation id specified")
		}
		return c.hook.member, nil
	}
	id, err := strconv.Atoi(text[strings.LastIndexByte(text, ':')+1:])
	if err != nil {
		return nil, usagef("invalid value %q for option -r: invalid relation id", text)
	}
	for _, mem := range c.unit.members {
		if mem.inScope && mem.end.rel.id == id {
			return mem, nil
		}
	}
	return nil, usagef("invalid value %q for option -r: relation not found", text)
}

// listed returns the remote units as this hook sees them.
func (c *hookContext) listed(mem *member) []string {
	names := []string{}
	for _, remote := range mem.joined() {
		if c.hook.kind != hooks.RelationDeparted || remote != c.hook.remote {
			names = append(names, remote.alias)
		}
	}
	if c.hook.kind == hooks.RelationJoined && c.hook.member == mem {
		names = append(names, c.hook.remote.alias)
		slices.Sort(names)
	}
	return names
}

func (c *hookContext) relationIDs(cmd command) (any, error) {
	endpoint := cmd.arg(0)
	if endpoint == "" && c.hook.member != nil {
		endpoint = c.hook.subject
	}
	if endpoint == "" {
		return nil, usagef("no endpoint name specified")
	}
	ids := []string{}
	for _, mem := range c.unit.members {
		e := mem.end
		if e.endpoint != endpoint || !mem.inScope {
			continue
		}
		if e.isPeer() || !e.rel.ending() || len(mem.seen) > 0 {
			ids = append(ids, e.ref().String())
		}
	}
	slices.Sort(ids)
	return ids, nil
}

func (c *hookContext) relationList(cmd command) (any, error) {
	mem, err := c.relation(cmd)
	if err != nil {
		return nil, err
	}
	if cmd.has("app") {
		return mem.end.other.alias, nil
	}
	return c.listed(mem), nil
}

func (c *hookContext) relationGet(cmd command) (any, error) {
	mem, err := c.relation(cmd)
	if err != nil {
		return nil, err
	}
	name := cmd.arg(1)
	var bag Bag
	if cmd.has("app") {
		bag, err = c.appBag(mem, hooks.Unit(name).App())
	} else {
		bag, err = c.unitBag(mem, name)
	}
	switch key := cmd.arg(0); {
	case err != nil:
		return nil, err
	case mem.end.rel.unreadable:
		return nil, errDenied
	case key != "" && key != "-":
		if value, ok := bag[key]; ok {
			return value, nil
		}
		return null, nil
	case bag == nil:
		return Bag{}, nil
	}
	return bag, nil
}

func (c *hookContext) appBag(mem *member, name string) (Bag, error) {
	e := mem.end
	switch {
	case name == c.unit.app.name && (e.isPeer() || c.leads()):
		return c.ownBag(mem, true), nil
	case name == "" || name == e.other.alias:
		return e.other.bag, nil
	}
	return nil, errDenied
}

func (c *hookContext) unitBag(mem *member, name string) (Bag, error) {
	if name == "" && c.hook.remote != nil {
		name = c.hook.remote.alias
	}
	app, number, isUnit := strings.Cut(name, "/")
	switch _, err := strconv.ParseUint(number, 10, 31); {
	case name == "":
		return nil, usagef("no unit or application specified")
	case !isUnit && appName.MatchString(name):
		return nil, usagef("expected unit name, got application name %q", name)
	case err != nil:
		return nil, usagef("invalid unit name %q", name)
	case name == string(c.unit.name):
		return c.ownBag(mem, false), nil
	case app != mem.end.other.alias:
		return nil, errDenied
	}
	remote := c.remoteUnit(mem, name)
	if remote == nil {
		return nil, fmt.Errorf("cannot read settings for unit %q in relation %q: settings not found", name, mem.end.rel)
	}
	_, joined := mem.seen[remote]
	if !joined || c.hook.kind == hooks.RelationDeparted && c.hook.remote == remote || mem.end.rel.unreadable {
		return remote.bag, nil
	}
	// The agent keeps a member's bag until that unit's own changed hook.
	if _, ok := mem.cache[remote]; !ok {
		if mem.cache == nil {
			mem.cache = map[*member]Bag{}
		}
		mem.cache[remote] = remote.bag
	}
	return mem.cache[remote], nil
}

func (c *hookContext) remoteUnit(mem *member, name string) *member {
	if c.hook.member == mem && c.hook.remote != nil && c.hook.remote.alias == name {
		return c.hook.remote
	}
	for remote := range mem.seen {
		if remote.alias == name {
			return remote
		}
	}
	for _, remote := range mem.end.other.members {
		if remote.alias == name && (remote.inScope || remote.hasLeft) {
			return remote
		}
	}
	return nil
}

func (c *hookContext) pendingBag(mem *member, app bool) int {
	return slices.IndexFunc(c.bags, func(p pendingBag) bool { return p.member == mem && p.app == app })
}

// ownBag returns one of our bags with this hook's writes in it.
func (c *hookContext) ownBag(mem *member, app bool) Bag {
	if i := c.pendingBag(mem, app); i >= 0 {
		return c.bags[i].bag
	}
	d, _ := pendingBag{member: mem, app: app}.target()
	return d.bag
}

func (c *hookContext) relationSet(cmd command) (any, error) {
	mem, err := c.relation(cmd)
	if err != nil {
		return nil, err
	}
	changes, err := cmd.settings()
	app := cmd.has("app")
	switch {
	case err != nil:
		return nil, err
	case app && !c.leads():
		return nil, errors.New("cannot write relation settings")
	case app && mem.end.rel.unreadable:
		return nil, errors.New("cannot read relation application settings: permission denied (unauthorized access)")
	case mem.end.rel.unreadable:
		return nil, errors.New("cannot read relation settings: permission denied")
	}
	pending := pendingBag{member: mem, app: app, bag: merged(c.ownBag(mem, app), changes)}
	if i := c.pendingBag(mem, app); i >= 0 {
		c.bags[i] = pending
	} else {
		c.bags = append(c.bags, pending)
	}
	return nil, nil
}

func (c *hookContext) relationModelGet(cmd command) (any, error) {
	mem, err := c.relation(cmd)
	if err != nil {
		return nil, err
	}
	if mem.end.rel.unreadable {
		return nil, errDenied
	}
	return map[string]string{"uuid": mem.end.other.app.modelUUID}, nil
}

func (c *hookContext) networkGet(cmd command) (any, error) {
	binding := cmd.arg(0)
	if binding == "" {
		return nil, usagef("no arguments specified")
	}
	if meta := c.unit.charm.meta; meta != nil {
		_, isEndpoint := meta.endpoints[binding]
		if _, isExtra := meta.bindings[binding]; !isEndpoint && !isExtra && binding != "juju-info" {
			return nil, fmt.Errorf("no network config found for binding %q", binding)
		}
	}
	if cmd.flag("relation") != "" {
		mem, err := c.relation(cmd)
		if err != nil {
			return nil, err
		}
		if mem.end.rel.unreadable {
			return nil, fmt.Errorf("relation %d not found", mem.end.rel.id)
		}
	}
	type address struct {
		Hostname string `json:"hostname"`
		Value    string `json:"value"`
		CIDR     string `json:"cidr"`
	}
	type device struct {
		MAC       string    `json:"mac-address"`
		Name      string    `json:"interface-name"`
		Addresses []address `json:"addresses"`
	}
	service := c.unit.app.address
	return struct {
		Bind    []device `json:"bind-addresses"`
		Egress  []string `json:"egress-subnets"`
		Ingress []string `json:"ingress-addresses"`
	}{[]device{{Addresses: []address{{Value: c.unit.address}}}}, []string{service + "/32"}, []string{service}}, nil
}

type goal struct {
	Status string `json:"status"`
	Since  string `json:"since"`
}

func goalOf(status string, life Life) goal {
	if life != Alive {
		status = string(life)
	}
	return goal{Status: status, Since: "2025-01-01 00:00:00Z"}
}

func (a *App) addGoals(goals map[string]goal) {
	for _, u := range a.units {
		status := u.status.Name
		if status == statusUnknown {
			status = hooks.StatusWaiting
		}
		goals[string(u.name)] = goalOf(string(status), u.life)
	}
}

func (c *hookContext) goalState(command) (any, error) {
	a := c.unit.app
	units, relations := map[string]goal{}, map[string]map[string]goal{}
	a.addGoals(units)
	for _, e := range a.ends {
		other := e.other.app
		if e.isPeer() || e.other.alias != other.name { // an offer does not list its consumers
			continue
		}
		if relations[e.endpoint] == nil {
			relations[e.endpoint] = map[string]goal{}
		}
		name := other.name
		if other.model == a.model {
			other.addGoals(relations[e.endpoint])
		} else {
			name = "admin/" + other.model + "." + name
		}
		relations[e.endpoint][name] = goalOf("joined", e.rel.life)
	}
	return struct {
		Units     map[string]goal            `json:"units"`
		Relations map[string]map[string]goal `json:"relations"`
	}{units, relations}, nil
}
