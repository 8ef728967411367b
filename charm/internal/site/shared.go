package site

// shared lets tenants take paths below a route's, and lets other routes be
// reached on its host.
type shared struct{ toggle }

func (shared) scope() scope { return httpRoutes | tenants | defaults }

func (s shared) render(*draft) {}

// Shared reports whether others may serve below the route with this key.
func (o Option) Shared(key string) bool { return o.Routes.of(Sender{Key: key}).Shared.toggle == on }
