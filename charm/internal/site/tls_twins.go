package site

// tlsTwins says whether a traefik-route requirer's plain routers get copies that
// take the same requests over TLS. They do unless it is false.
type tlsTwins struct{ toggle }

func (tlsTwins) scope() scope { return tenants | defaults }

func (t tlsTwins) render(d *draft) { d.tenant.NoTwins = t.toggle == off }

// NoTwins reports whether the tenant with this key does without twins. Claims
// depend on it, and they are settled before the option is applied.
func (o Option) NoTwins(key string) bool { return o.Routes.of(Sender{Key: key}).TLSTwins.toggle == off }
