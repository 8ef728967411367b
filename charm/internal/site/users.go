package site

import (
	"errors"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/typed"
)

// users are the only ones of basic_auth_user who are let in. Giving any asks for the password.
type users []string

func (u *users) parse(node *yaml.Node) error {
	*u = items(node, typed.List)
	switch {
	case len(*u) == 0:
		return expected("one or more names of basic_auth_user", scalar(node))
	case slices.ContainsFunc(*u, func(name string) bool { return strings.Contains(name, ":") }):
		*u = nil
		return errors.New("expected names alone: their hashes go in basic_auth_user")
	}
	slices.Sort(*u)
	*u = slices.Compact(*u)
	return nil
}

func (users) check(key string, option *checking) error {
	if option.routes[key].Auth.toggle == off {
		return errors.New("auth is false, so nobody would be asked who they are")
	}
	return nil
}

func (users) scope() scope { return httpRoutes | tenants | subPaths }

func (u users) render(d *draft) {
	if d.guard.BasicAuth = d.option.BasicAuth; !d.guard.BasicAuth {
		d.close("it has users, and basic_auth_user is not set")
		return
	}
	wider := d.guard.Users
	d.guard.Users = slices.DeleteFunc(slices.Clone(u), func(name string) bool { return wider != nil && !slices.Contains(wider, name) })
	for _, name := range u {
		if !slices.ContainsFunc(d.config.Users, func(line string) bool { return strings.HasPrefix(line, name+":") }) {
			d.note("users: %s is not in basic_auth_user", name)
		}
	}
	if len(d.guard.Users) == 0 {
		d.close("none of its users is let in around it")
	}
}

func (u users) String() string { return strings.Join(u, ", ") }

func (u users) guards() bool { return len(u) > 0 }

func (users) meantBy(key, _ string) bool { return typed.Distance(key, "users") <= 1 }

func (users) fail(d *draft) { d.close("its users in routes cannot be applied") }
