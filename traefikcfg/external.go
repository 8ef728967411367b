package traefikcfg

import (
	"slices"
	"strconv"

	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// This file is for a load balancer or CDN that ends TLS: see [Config.External].

const ownEnded = schema.OwnPrefix + "ended"

// takeEndedTLS gives each router of the HTTPS port a copy that takes plain HTTP there. One with TLS
// options gets none, since those may demand a client's certificate. It comes after groupRouters.
func (b *builder) takeEndedTLS() {
	if !b.External {
		return
	}
	b.HTTP.Middlewares[ownEnded] = middleware{Headers: &headers{Request: map[string]string{
		"X-Forwarded-Proto": "https", "X-Forwarded-Port": strconv.Itoa(b.HTTPSPort),
	}}}
	copies := map[string]*schema.Router{}
	for name, r := range b.HTTP.Routers {
		if r.TLS != nil && r.TLS.Options == "" && slices.Contains(r.EntryPoints, schema.WebSecure) {
			ended := *r
			ended.EntryPoints, ended.TLS, ended.Encrypted = schema.Names{schema.WebSecure}, nil, true
			ended.Middlewares = slices.Concat(schema.Names{ownEnded}, r.Middlewares)
			copies[ownEnded+"-"+name] = &ended
		}
	}
	b.addCopies(ownEnded+"-", copies)
}
