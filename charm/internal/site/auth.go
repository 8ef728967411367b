package site

import "github.com/holdfast-ingress/holdfast/internal/typed"

// auth says whether a route asks for the password of basic_auth_user. One that
// does not say, and has no default, asks.
type auth struct{ toggle }

func (auth) scope() scope { return httpRoutes | tenants | defaults | subPaths }

func (a auth) render(d *draft) {
	if d.part != nil { // It can only be true there.
		if d.guard.BasicAuth = d.option.BasicAuth; !d.guard.BasicAuth {
			d.close("it has auth, and basic_auth_user is not set")
		}
		return
	}
	if a.toggle == off && d.guard.ForwardAuth {
		d.note("auth: false does not lift forward-auth")
	}
	if !d.guard.BasicAuth {
		d.note("auth: basic_auth_user is not set")
	}
	d.guard.BasicAuth = d.guard.BasicAuth && a.toggle == on
}

func (a auth) guards() bool { return a.toggle == on }

func (auth) meantBy(key, value string) bool {
	return typed.Distance(key, "auth") <= 2 && toggleOf(value) != off
}

// fail forgets that the password was lifted.
func (a *auth) fail(d *draft) {
	if a.toggle == off {
		a.toggle = 0
		d.note("auth: the password is asked for while the option is invalid")
	}
}

// assume gives the value that holds when none is given.
func (a *auth) assume() {
	if a.toggle == 0 {
		a.toggle = on
	}
}
