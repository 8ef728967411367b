package site

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/sets"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// split gives percentages of a route's requests to the backends of other routes,
// by key. The requests meet this route's guards, and not the others' allow lists.
type split map[string]int

const maxShares = 10

func (s *split) parse(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return expected("a map of <model>-<name> to percent, such as {lab-shop-next: 10}", scalar(node))
	}
	if len(node.Content) > 2*maxShares {
		return fmt.Errorf("more than the limit of %d routes", maxShares)
	}
	*s = split{}
	total := 0
	for name, value := range entries(node) {
		key := Key(name.Value)
		if !isKey(key) {
			return expected("a route's <model>-<name>", name.Value)
		}
		if _, twice := (*s)[key]; twice {
			return fmt.Errorf("%s is given twice", key)
		}
		percent, err := strconv.Atoi(strings.TrimSpace(strings.TrimSuffix(scalar(value), "%")))
		if err != nil || percent < 0 || percent > 100 {
			return fmt.Errorf("%s: %w", key, withShape(expected("a whole percentage from 0 to 100", scalar(value)), value))
		}
		(*s)[key], total = percent, total+percent
	}
	if total > 100 {
		return fmt.Errorf("the percentages add up to %d, which is more than 100", total)
	}
	return nil
}

func (s split) check(key string, _ *checking) error {
	if _, itself := s[key]; itself {
		return errors.New("it names the route itself, whose backends get whatever is left")
	}
	return nil
}

func (split) scope() scope { return httpRoutes }

func (s split) render(d *draft) {
	for _, key := range slices.Sorted(maps.Keys(s)) {
		target, its := d.byKey[key], d.option.Routes.of(Sender{Key: key})
		switch {
		case target == nil:
			d.note("split: %s is not an HTTP route that is served, so its share stays here", key)
		case its.Maintenance.toggle == on || len(target.Backends)+len(its.Backends) == 0:
			d.note("split: %s has no backend in service, so its share stays here", key)
		default:
			d.route.Split = append(d.route.Split, traefikcfg.Share{Route: target.Name, Percent: s[key]})
		}
	}
}

// keepGuardedShares takes back each share whose target authenticates its requests in a way
// that this route does not.
func (d *draft) keepGuardedShares() {
	ours := d.guard
	d.route.Split = slices.DeleteFunc(d.route.Split, func(share traefikcfg.Share) bool {
		var lacking string
		target := d.byKey[Key(share.Route)]
		switch theirs := &target.Guard; {
		case theirs.ClientCA != "" && theirs.ClientCA != ours.ClientCA:
			lacking = "asks for a client certificate that this route does not"
		case theirs.Closed || theirs.Unjudged:
			lacking = "is closed"
		case theirs.ForwardAuth && !ours.ForwardAuth:
			lacking = "has forward auth and this route has not"
		case theirs.BasicAuth && !ours.BasicAuth:
			lacking = "asks for the password and this route does not"
		case slices.ContainsFunc(target.Parts, d.lacksPasswordOf), theirs.Users != nil && !isSubset(ours.Users, theirs.Users):
			lacking = "asks for a password, or for users, where this route does not"
		case target.BackendHost != d.route.BackendHost || target.BackendPath != d.route.BackendPath:
			lacking = "has another backend_host, or another path in its backends"
		default:
			return false
		}
		d.note("split: %s %s, so its share stays here", Key(share.Route), lacking)
		return true
	})
}

// lacksPasswordOf reports whether a user could reach another route's path through this route, and not through that.
func (d *draft) lacksPasswordOf(theirs traefikcfg.Part) bool {
	ours := d.guard
	if part := d.route.PartAt(theirs.Path); part != nil {
		ours = &part.As.Guard
	}
	return theirs.As.Guard.BasicAuth && (!ours.BasicAuth || theirs.As.Guard.Users != nil && !isSubset(ours.Users, theirs.As.Guard.Users))
}

// isSubset takes nil for all users.
func isSubset(users, of []string) bool { return users != nil && len(sets.Without(users, of)) == 0 }

// Named returns every key that the option has, or names as the target of a split. It may repeat one.
func (o Option) Named() (names []string) {
	for key, own := range o.Routes {
		if key != Every {
			names = slices.AppendSeq(append(names, key), maps.Keys(own.Split))
		}
	}
	return names
}

func (s split) String() string {
	var each []string
	for _, key := range slices.Sorted(maps.Keys(s)) {
		each = append(each, fmt.Sprintf("%d%% to %s", s[key], key))
	}
	return "{" + strings.Join(each, ", ") + "}"
}
