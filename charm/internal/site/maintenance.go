package site

// maintenance answers 503 to whoever passes the guards. The URL stays published.
type maintenance struct{ toggle }

func (maintenance) scope() scope { return httpRoutes | defaults | subPaths }

// render comes after all that gives a route backends.
func (m maintenance) render(d *draft) {
	if m.toggle == on {
		d.route.Suspend()
		d.after("retry-after", "headers", map[string]any{"customResponseHeaders": headers{"Retry-After": "300"}})
	}
}
