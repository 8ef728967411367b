package traefikcfg

import (
	"slices"
	"strconv"
)

// secondEntryPoint stands beside web or websecure while its port is moved.
type secondEntryPoint struct {
	entryPoint
	beside string
}

// secondEntryPoints returns the entry points for AlsoHTTPPort and AlsoHTTPSPort.
func (c *Config) secondEntryPoints() (second []secondEntryPoint) {
	add := func(port int, beside string) {
		if port != 0 {
			second = append(second, secondEntryPoint{entryPoint{name: ownPrefix + "tcp-" + strconv.Itoa(port), port: port}, beside})
		}
	}
	add(c.AlsoHTTPPort, web)
	add(c.AlsoHTTPSPort, websecure)
	return second
}

// ownEntryPoints returns the entry points that all routes share.
func (c *Config) ownEntryPoints() []entryPoint {
	own := []entryPoint{{name: web, port: c.HTTPPort}, {name: websecure, port: c.HTTPSPort}}
	for _, second := range c.secondEntryPoints() {
		own = append(own, second.entryPoint)
	}
	return own
}

// addSecondEntryPoints has every router of web or websecure answer on the entry
// point beside it too. It is the last step, so that no router is missed.
func (b *builder) addSecondEntryPoints() {
	for _, second := range b.secondEntryPoints() {
		for _, routers := range []map[string]*router{b.HTTP.Routers, b.TCP.Routers} {
			for _, r := range routers {
				if slices.Contains(r.EntryPoints, second.beside) {
					r.EntryPoints = slices.Concat(r.EntryPoints, names{second.name})
				}
			}
		}
	}
}
