package site

// sticky keeps a client on one backend, by a cookie.
type sticky struct{ toggle }

func (sticky) scope() scope { return httpRoutes | defaults }

func (s sticky) render(d *draft) { d.route.Sticky = s.toggle == on }
