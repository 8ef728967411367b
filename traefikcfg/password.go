package traefikcfg

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// This file keeps the operator's password from the network, and from applications.
//
// A browser that has been asked for it at one path sends it unasked to the other paths of
// that host. A route that does not ask therefore removes it. Traefik cannot check a password
// without demanding one, so the user's name tells ours from the application's own.

const ownUnasked = schema.OwnPrefix + "unasked-password"

// An origin is a host, or "" for any, on a tenant's entry point, or "" for the web ports.
type origin struct{ entryPoint, host string }

// prompts says where the password is asked for.
type prompts struct {
	at map[origin]bool
	// open has the entry points with such a host on which the routers for any host answer too.
	open map[string]bool
	// pattern matches an Authorization header that names one of the users.
	pattern string
}

// findPrompts comes after findSites, and before any router is added.
func (b *builder) findPrompts() {
	if len(b.Users) == 0 {
		return
	}
	b.prompts = prompts{at: map[origin]bool{}, open: map[string]bool{}, pattern: credentialsOf(b.Users)}
	var asking []origin
	for i := range b.Routes {
		r := &b.Routes[i]
		for _, s := range b.spotsOf(r) {
			if r.AsksPassword() && r.ListenPort == 0 {
				asking = append(asking, originsOf(&schema.Router{Spot: &s, EntryPoints: schema.Names{schema.Web}})...)
			}
		}
	}
	for i := range b.Tenants {
		for _, r := range b.Tenants[i].Vetted.HTTP.Routers {
			if b.Tenants[i].Guard.BasicAuth {
				asking = append(asking, originsOf(r)...)
			}
		}
	}
	for _, o := range asking {
		b.prompts.at[o] = true
		b.prompts.open[o.entryPoint] = b.prompts.open[o.entryPoint] || !b.fenced(o)
	}
}

// fenced reports whether a site keeps the routers that answer for any host out of an origin.
func (b *builder) fenced(o origin) bool {
	at := b.sites[o.host]
	return o.entryPoint == "" && (at.closed || at.whole)
}

func originsOf(r *schema.Router) (origins []origin) {
	spots := []schema.Spot{{}}
	if r.Spot != nil {
		spots[0] = *r.Spot
	} else if r.Parsed != nil {
		spots = r.Parsed.Spots()
	}
	for _, entryPoint := range r.EntryPoints {
		if schema.IsShared(entryPoint) {
			entryPoint = ""
		}
		for _, s := range spots {
			if strings.Contains(s.Host, schema.AnyHost) {
				s.Host = ""
			}
			origins = append(origins, origin{entryPoint, s.Host})
		}
	}
	return origins
}

// prompted reports whether browsers may have been asked for the password in an origin.
func (b *builder) prompted(o origin) bool {
	if o.host == "" {
		return b.prompts.open[o.entryPoint]
	}
	return b.prompts.at[o] || b.prompts.at[origin{entryPoint: o.entryPoint}] && !b.fenced(o)
}

// shieldPassword returns the ways to a router, parted further where the password needs it.
func (b *builder) shieldPassword(r *schema.Router, g Guard, ways []arrival) []arrival {
	redirected := b.secure() && len(b.Plain) == 0 && slices.Equal(r.EntryPoints, schema.Names{schema.Web})
	if g.BasicAuth && b.SecureOnly && r.TLS == nil && !r.Encrypted && !redirected {
		if len(b.TrustedProxies) == 0 {
			return []arrival{{refused: true}}
		}
		plain, secure := fork(ways, "secure", b.endedTLS(r))
		for i := range plain {
			plain[i].refused = true
		}
		return append(plain, secure...)
	}
	forwards := r.Service != noService && !r.Fence && r.KeptFor == ""
	if g.BasicAuth || len(b.prompts.at) == 0 || !forwards || !slices.ContainsFunc(originsOf(r), b.prompted) {
		return ways
	}
	others, ours := fork(ways, "unasked", b.headerMatches(r, "Authorization", b.prompts.pattern))
	for i := range ours {
		ours[i].unasked = true
	}
	return append(others, ours...)
}

// partUsers parts off the requests that name a user whom a guard leaves out. That needs no second
// list of hashes. It goes by the others' names, since a request may have several Authorization headers.
func (b *builder) partUsers(r *schema.Router, g Guard, ways []arrival) []arrival {
	if !g.BasicAuth || g.Users == nil {
		return ways
	}
	others := slices.DeleteFunc(slices.Clone(b.Users), func(line string) bool {
		name, _, _ := strings.Cut(line, ":")
		return slices.Contains(g.Users, name)
	})
	if len(others) == 0 {
		return ways
	}
	ways, outsiders := fork(ways, "outsider", b.headerMatches(r, "Authorization", credentialsOf(others)))
	for i := range outsiders {
		outsiders[i].outsider = true
	}
	return append(ways, outsiders...)
}

// credentialsOf returns a pattern for the basic credentials of the users in htpasswd lines.
// They are "name:password" in base64, whose last digit for the colon may also have the first
// bits of the password.
func credentialsOf(users []string) string {
	const digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	starts := make([]string, len(users))
	for i, line := range users {
		name, _, _ := strings.Cut(line, ":")
		text := base64.RawStdEncoding.EncodeToString([]byte(name + ":"))
		spareBits := 6*len(text) - 8*(len(name)+1)
		last := strings.IndexByte(digits, text[len(text)-1])
		starts[i] = regexp.QuoteMeta(text[:len(text)-1]) + "[" + digits[last:last+1<<spareBits] + "]"
	}
	return `^(?i:basic)\s+(?:` + strings.Join(starts, "|") + ")"
}
