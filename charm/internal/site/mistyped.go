package site

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/holdfast-ingress/holdfast/internal/typed"
)

// Mistyped refuses the next value of the option if it takes a guard from one of
// the related senders while it has a new key that matches none of them. That is
// what a slip in a route's key looks like.
func (o Option) Mistyped(next Routes, related []Sender) error {
	known := map[string]bool{Every: true}
	for _, sender := range related {
		known[sender.Key], known[sender.AppKey], known[sender.OtherKey] = true, true, true
	}
	strays := slices.DeleteFunc(slices.Sorted(maps.Keys(next)), func(key string) bool {
		_, old := o.Routes[key]
		return old || known[key]
	})
	if len(strays) == 0 {
		return nil
	}
	for _, sender := range related {
		for _, i := range guards {
			if o.lifts(next, sender, i) {
				return fmt.Errorf("%s matches no application, and %s would lose its %s: mend the key, or make the two changes one at a time",
					typed.Nearest(sender.Key, strays), sender.Key, keys[i])
			}
		}
	}
	return nil
}

// lifts reports whether a sender loses a guard, or falls from its own to another
// that is not given under its key.
func (o Option) lifts(next Routes, sender Sender, guard int) bool {
	before, after := o.Routes.of(sender), next.of(sender)
	if o.BasicAuth { // a route that says nothing asks for the password
		before.Auth.assume()
		after.Auth.assume()
	}
	if !before.has(guard) || !after.has(guard) {
		return before.has(guard)
	}
	inherits := func(routes Routes) bool {
		own, app, other := routes[sender.Key], routes[sender.AppKey], routes[sender.OtherKey]
		return own.field(guard).IsZero() && app.field(guard).IsZero() && other.field(guard).IsZero()
	}
	return !inherits(o.Routes) && inherits(next) && !reflect.DeepEqual(before.at(guard), after.at(guard))
}

// Guards reports whether a key has a setting that keeps somebody out.
func (o Option) Guards(key string) bool {
	own := o.Routes[key]
	return slices.ContainsFunc(guards, own.has)
}
