package traefikcfg

import (
	"regexp"

	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// addPrefix adds the middlewares that take a route's path off its requests, and
// tell the backend all that was taken off on the way.
func (b *builder) addPrefix(r *Route, s schema.Spot) (chain schema.Names) {
	var taken string
	tell := map[string]string{}
	if r.StripPrefix && s.Path != "" {
		name, strip := "juju-sidecar-noprefix-"+r.Name, middleware{StripPrefix: &stripPrefix{Prefixes: []string{s.Path}}}
		if b.stripsByPattern() {
			strip = middleware{ReplacePathRegex: &replacePathRegex{Regex: "^" + regexp.QuoteMeta(s.Path) + "/?", Replacement: "/"}}
			tell["X-Forwarded-Prefix"], tell["X-Replaced-Path"] = s.Path, ""
		}
		b.HTTP.Middlewares[name] = strip
		chain, taken = schema.Names{name}, s.Path
	}
	if b.UpstreamPrefix != "" && s.Host == "" {
		tell["X-Forwarded-Prefix"] = b.UpstreamPrefix + taken
	}
	if len(tell) == 0 {
		return chain
	}
	name := schema.OwnPrefix + "prefix"
	if taken != "" {
		name += "-" + r.Name
	}
	b.HTTP.Middlewares[name] = middleware{Headers: &headers{Request: tell}}
	return append(chain, name)
}

// stripsByPattern reports whether this Traefik's stripPrefix would merge the slashes of a//b, or
// refuse them, while its replacePathRegex leaves them alone. Later ones refuse them in both.
func (c *Config) stripsByPattern() bool {
	return c.between(2, 11, 43, 52) || c.between(3, 6, 14, 23) || c.between(3, 7, 0, 7)
}
