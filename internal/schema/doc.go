// Package schema has the shape of Traefik's configuration, and reads its routers' rules.
// Package admission vets a tenant's configuration in this form, and package traefikcfg
// writes it from the same, so that what is judged is what is served. It does no I/O.
package schema
