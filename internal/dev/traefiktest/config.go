// Package traefiktest builds small configurations of Traefik for tests, and reads
// back what is written for them.
package traefiktest

import (
	"github.com/holdfast-ingress/holdfast/internal/admission"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// Proxy returns a Traefik 3 at gw.test that serves the routes.
func Proxy(routes ...traefikcfg.Route) *traefikcfg.Config {
	return &traefikcfg.Config{Major: 3, Host: "gw.test", HTTPPort: 80, HTTPSPort: 443, Routes: routes}
}

// Shop returns the route lab-shop, which has two backends.
func Shop() traefikcfg.Route {
	return traefikcfg.Route{Name: "lab-shop", Backends: []string{"shop-0.test", "2001:db8::1"}, Port: 8080, Scheme: "http"}
}

// Secured turns TLS on in c, and returns c.
func Secured(c *traefikcfg.Config) *traefikcfg.Config {
	c.Certificates = []traefikcfg.Certificate{{Chain: "CHAIN", Key: "KEY"}}
	return c
}

// Hosting gives c the tenants, and returns c.
func Hosting(c *traefikcfg.Config, tenants ...admission.Tenant) *traefikcfg.Config {
	c.Tenants = nil
	for _, tenant := range tenants {
		c.Tenants = append(c.Tenants, tenant.Tenant)
	}
	return c
}
