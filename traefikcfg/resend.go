package traefikcfg

import (
	"slices"

	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// This file gives a request more than one try.
//
// Any request is retried while none of it was written. That does not cover a backend that
// stops gracefully, which closes connections that a request was just written to. So from
// Traefik 3.7 a GET or HEAD that gets 502 is sent once more, whatever became of it.

const (
	ownRetry    = schema.OwnPrefix + "retry"
	ownPatience = schema.OwnPrefix + "retry-slowly"
	ownDiscard  = schema.OwnPrefix + "discard-502"

	// attempts is far more than the number of backends, since concurrent requests
	// share one round robin and each may draw the dead one again.
	attempts = 32

	// maxUnannouncedBody is small, since from 3.7.7 Traefik allocates it for every request.
	maxUnannouncedBody = 1<<12 - 1
)

// addRetry returns the middleware that retries a route's requests. Each attempt of a sticky
// client goes to the same backend, so those are spread over the time that a probe needs.
func (b *builder) addRetry(r *Route) string {
	name, again := ownRetry, &retry{Attempts: attempts}
	if r.Sticky {
		name, again.InitialInterval = ownPatience, "100ms"
	}
	b.HTTP.Middlewares[name] = middleware{Retry: again}
	return name
}

// resendReads gives each router that retries a copy for its reads.
func (b *builder) resendReads() {
	if !b.from3(7) {
		return
	}
	b.divide("reads", func(r *schema.Router) (string, func(*schema.Router)) {
		last := len(r.Middlewares) - 1
		if r.Parsed != nil || last < 0 || r.Middlewares[last] != ownRetry && r.Middlewares[last] != ownPatience {
			return "", nil
		}
		// A failover would hold a body in memory, and drop trailers.
		return "(" + b.bodiless(r) + " && !" + b.headerMatches(r, "Te", ".") + ")", func(reads *schema.Router) {
			reads.Service, reads.Middlewares = b.addResend(r.Service, r.Middlewares[last]), slices.Clip(r.Middlewares[:last])
		}
	})
}

// addResend returns a service that tries another one twice, each time with a retry.
//
// Traefik's own retry by status would be simpler, but it and a failover both pass on the flush of a
// 502 that an application streams, and the client then gets 200. An errors middleware stops that.
func (b *builder) addResend(to, retry string) string {
	first, second, both := schema.OwnPrefix+"first-"+to, schema.OwnPrefix+"second-"+to, schema.OwnPrefix+"resend-"+to
	only, badGateway := &weighted{Services: []weightedPart{{Name: to, Weight: 1}}}, []string{"502"}
	b.HTTP.Middlewares[ownDiscard] = middleware{Errors: &errorPage{Status: badGateway, Service: noService}}
	b.HTTP.Services[first] = service{Weighted: only, Middlewares: []string{ownDiscard, retry}}
	b.HTTP.Services[second] = service{Weighted: only, Middlewares: []string{retry}}
	b.HTTP.Services[both] = service{Failover: &failover{
		Service: first, Fallback: second, Errors: &failoverErrors{Status: badGateway, MaxRequestBodyBytes: maxUnannouncedBody},
	}}
	return both
}
