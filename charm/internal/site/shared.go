package site

// shared lets tenants take paths below a route's, and lets other routes be
// reached on its host.
type shared struct{ toggle }

func (shared) scope() scope { return httpRoutes | tenants | defaults }

func (s shared) render(d *draft) {
	if d.route != nil { // For a tenant it changes only claims: see [Option.Shared].
		d.route.Shared = s.toggle == on
	}
}

// Shared reports whether others may serve below the route with this key.
// Claims depend on it, and they are settled before the option is applied.
func (o Option) Shared(key string) bool { return o.Routes.of(Sender{Key: key}).Shared.toggle == on }
