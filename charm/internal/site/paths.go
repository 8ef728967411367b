package site

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/typed"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// paths gives settings to paths below the route's own, from which they are counted. Each has the
// settings of the route and of the paths around it too, and can lift no guard of theirs.
type paths map[string]Settings

const maxPaths = 50

func (p *paths) parse(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return expected("a map of paths to settings, such as {/admin: {auth: true}}", scalar(node))
	}
	if len(node.Content) > 2*maxPaths {
		return fmt.Errorf("more than the limit of %d paths", maxPaths)
	}
	*p = paths{}
	for name, value := range entries(node) {
		var at path
		if err := at.parse(name); err != nil {
			return err
		}
		_, twice := (*p)[string(at)]
		switch {
		case twice:
			return fmt.Errorf("%s is given twice", at)
		case slices.Contains(keys, settingKey(name.Value)):
			return fmt.Errorf("%s is a setting: indent it under its path, or write the path as /%s", name.Value, name.Value)
		case at == "/":
			return errors.New("/ is the whole route: give its settings beside paths")
		}
		var own Settings
		if err := own.parse(string(at), subPaths, value); err != nil {
			return err
		}
		(*p)[string(at)] = own
	}
	return nil
}

func (p paths) sorted() []string { return slices.Sorted(maps.Keys(p)) }

func isWithin(path, around string) bool { return strings.HasPrefix(path+"/", around+"/") }

func (p paths) check(key string, option *checking) error {
	base := string(option.routes[key].Path)
	for _, at := range p.sorted() {
		own := p[at]
		for _, prefix := range []string{base, "/" + key} {
			// Read as it is meant to be, such a path would guard nothing.
			if len(prefix) > 1 && isWithin(at, prefix) {
				return fmt.Errorf("%s: a path here is counted from the route's own, so leave out %s", at, prefix)
			}
		}
		switch {
		case own.Auth.toggle == off, own.Allow != nil && !own.Allow.guards(), own.RateLimit < 0:
			return fmt.Errorf("%s: a path cannot lift a guard: take it from the route, and give it to the paths that need it", at)
		case own.Redirect != "" && isWithin(string(own.Redirect), at):
			return fmt.Errorf("%s: redirect: it leads back there", at)
		}
		if err := own.Allow.check(key, option); err != nil {
			return fmt.Errorf("%s: allow: %w", at, err)
		}
	}
	return nil
}

func (paths) scope() scope { return httpRoutes }

// render comes last, since each path starts as a copy of the route.
func (p paths) render(d *draft) {
	whole := *d.route
	for i, at := range p.sorted() { // A path sorts after those around it.
		part := traefikcfg.Part{As: whole}
		if around := d.route.PartAt(at); around != nil {
			part = traefikcfg.Part{As: around.As, Strip: around.Strip}
		}
		part.Path, part.As.Guard.Before, part.As.After = at, slices.Clone(part.As.Guard.Before), slices.Clone(part.As.After)
		sub := &draft{applying: d.applying, Sender: d.Sender, Settings: p[at], part: &part, suffix: "+" + strconv.Itoa(i+1), route: &part.As, guard: &part.As.Guard}
		for _, s := range sub.given {
			s.render(sub)
		}
		if d.Maintenance.toggle == on {
			part.As.Suspend()
		}
		if part.Strip != "" && p.guards() && slices.Equal(part.As.Servers(), whole.Servers()) && len(whole.Servers()) > 0 {
			sub.close("stripped on the same backends, it would be a way round the guards of paths")
		}
		for _, note := range sub.notes {
			d.notes = append(d.notes, note+" (at "+at+")")
		}
		d.route.Parts = append(d.route.Parts, part)
	}
}

func (p paths) String() string {
	var each []string
	for _, at := range p.sorted() {
		own := p[at]
		each = append(each, at+": {"+strings.Join(own.lines(), ", ")+"}")
	}
	return "{" + strings.Join(each, ", ") + "}"
}

func (p paths) guards() bool {
	for _, own := range p {
		if own.Allow.guards() || own.Auth.guards() || own.Users.guards() {
			return true
		}
	}
	return false
}

// pathGuard is the value that [walkKeys] gives for paths that seem to have a guard.
const pathGuard = "a guard"

func (paths) meantBy(key, value string) bool { return isPathsKey(key) && value == pathGuard }

func isPathsKey(key string) bool { return typed.Distance(key, "paths") <= 1 }

// seemsGuarded reports whether any key in the value of paths, however indented, seems to ask for a guard.
func seemsGuarded(node *yaml.Node, depth int) bool {
	for name, value := range entries(node) {
		key, text := settingKey(name.Value), scalar(value)
		isPath := strings.HasPrefix(key, "/")
		if !isPath && (allow{}.meantBy(key, text) || auth{}.meantBy(key, text) && key != "path" || users{}.meantBy(key, text)) || depth > 0 && seemsGuarded(value, depth-1) {
			return true
		}
	}
	return false
}

func (paths) fail(d *draft) { d.close("the guards of its paths in routes cannot be applied") }
