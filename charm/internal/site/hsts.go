package site

// hsts tells browsers to use only HTTPS for the route's host, for a year. It
// leaves out subdomains, which may be somebody else's.
type hsts struct{ toggle }

var hstsOptions = struct {
	Seconds int `json:"stsSeconds"`
	// Secure says how to tell that a trusted proxy has ended TLS.
	Secure map[string]string `json:"sslProxyHeaders"`
}{365 * 24 * 60 * 60, map[string]string{"X-Forwarded-Proto": "https"}}

func (hsts) scope() scope { return httpRoutes | tenants | defaults }

func (h hsts) render(d *draft) {
	if h.toggle == off {
		return
	}
	if len(d.config.Certificates) == 0 && len(d.config.TrustedProxies) == 0 && !d.config.External {
		d.note("hsts: TLS is off, and the header is sent only over HTTPS")
	}
	d.before("hsts", "headers", hstsOptions)
}
