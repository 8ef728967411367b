package traefikcfg

import (
	"slices"
	"strconv"

	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// secondEntryPoint stands beside web or websecure while its port is moved.
type secondEntryPoint struct {
	schema.EntryPoint
	beside string
}

// secondEntryPoints returns the entry points for AlsoHTTPPort and AlsoHTTPSPort.
func (c *Config) secondEntryPoints() (second []secondEntryPoint) {
	add := func(port int, beside string) {
		if port != 0 {
			second = append(second, secondEntryPoint{schema.EntryPoint{Name: schema.OwnPrefix + "tcp-" + strconv.Itoa(port), Port: port}, beside})
		}
	}
	add(c.AlsoHTTPPort, schema.Web)
	add(c.AlsoHTTPSPort, schema.WebSecure)
	return second
}

// ownEntryPoints returns the entry points that all routes share.
func (c *Config) ownEntryPoints() []schema.EntryPoint {
	own := []schema.EntryPoint{{Name: schema.Web, Port: c.HTTPPort}, {Name: schema.WebSecure, Port: c.HTTPSPort}}
	for _, second := range c.secondEntryPoints() {
		own = append(own, second.EntryPoint)
	}
	return own
}

// addSecondEntryPoints has every router of web or websecure answer on the entry
// point beside it too. It is the last step, so that no router is missed.
func (b *builder) addSecondEntryPoints() {
	for _, second := range b.secondEntryPoints() {
		for _, routers := range []map[string]*schema.Router{b.HTTP.Routers, b.TCP.Routers} {
			for _, r := range routers {
				if slices.Contains(r.EntryPoints, second.beside) {
					r.EntryPoints = slices.Concat(r.EntryPoints, schema.Names{second.Name})
				}
			}
		}
	}
}
