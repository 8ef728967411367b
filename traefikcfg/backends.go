package traefikcfg

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/internal/period"
	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// This file keeps a dead backend from costing a request. A route with one backend
// and no health check has nowhere else to turn, and gets none of it.
//
// Traefik retries only a request of which nothing was written, so no request is
// sent twice.

const (
	ownRetry  = schema.OwnPrefix + "retry"
	systemCAs = "/etc/ssl/certs/ca-certificates.crt"

	// dialTimeout is how long a backend has to accept, where another could be tried.
	dialTimeout = time.Second
	// attempts is far more than the number of backends, since concurrent requests
	// share one round robin and each may draw the dead one again. If none answers,
	// they take about as long as Traefik's own 30 s for one attempt.
	attempts = 32
	// idleConnections is Traefik's default, which a transport of our own lacks.
	idleConnections = 200
	// usualWeight is how many requests a backend gets for each that it gets as a
	// last resort.
	usualWeight = 500
)

// passiveCheck rests a backend that fails again and again. Traefik counts a 5xx as
// a failure too, so one alone must not be enough.
var passiveCheck = &passiveHealthCheck{MaxFailedAttempts: 3, FailureWindow: "10s"}

// rootCAs names the system's bundle too, since a list replaces it. Traefik
// passes over a path that the image does not have.
func (b *builder) rootCAs() []string { return append([]string{systemCAs}, b.CAs...) }

// addBackends adds what an HTTP route's requests are sent to. It returns the
// service for its routers, and whether a second attempt may find another backend.
func (b *builder) addBackends(r *Route) (name string, several bool) {
	name = b.addPool(r.Service(), r, r)
	var parts []weightedPart
	left := 100
	for _, share := range r.Split {
		target := b.named(share.Route)
		if target == nil || target.Name == r.Name || target.size() == 0 || share.Percent <= 0 {
			continue // its share stays with the route's own backends
		}
		part := weightedPart{Name: target.front(target.Service()), Weight: share.Percent}
		if target.Timeout != r.Timeout || target.Sticky != r.Sticky || !target.hasChoice() {
			part.Name = b.addPool(schema.OwnPrefix+"split-"+r.Name+"+"+target.Name, target, r)
		}
		parts, left = append(parts, part), left-share.Percent
	}
	if len(parts) == 0 {
		return name, r.size() > 1
	}
	if left > 0 && r.size() > 0 {
		parts = append(parts, weightedPart{Name: name, Weight: left})
	}
	name = schema.OwnPrefix + "split-" + r.Name
	b.HTTP.Services[name] = service{Weighted: &weighted{Services: parts, Sticky: b.sticky(r)}}
	return name, true
}

// named returns the HTTP route with a name, or nil.
func (b *builder) named(name string) *Route {
	if b.byName == nil {
		b.byName = make(map[string]*Route, len(b.Routes))
		for i := range b.Routes {
			if r := &b.Routes[i]; r.ListenPort == 0 {
				b.byName[r.Name] = r
			}
		}
	}
	return b.byName[name]
}

func (r *Route) size() int { return cmp.Or(len(r.URLs), len(r.Backends)) }

func (r *Route) hasChoice() bool { return r.size() > 1 || len(r.Split) > 0 }

// front returns the service that stands before the pool of r with this name.
func (r *Route) front(pool string) string {
	if r.HealthCheck == nil {
		return pool
	}
	return schema.OwnPrefix + "failover-" + pool
}

// addPool adds the backends of one route as a service for the requests of
// another, or of the same, and returns the service to send them to.
func (b *builder) addPool(name string, of, asked *Route) string {
	urls := of.Servers()
	all := &loadBalancer{Servers: make([]server, len(urls)), Sticky: b.sticky(asked), Transport: b.addTransport(of, asked)}
	for i, url := range urls {
		all.Servers[i].URL = url
	}
	if len(urls) > 1 && b.atLeast(3, 6) {
		all.PassiveHealthCheck = passiveCheck
	}
	front := of.front(name)
	if front != name {
		// A check that condemns every backend is not believed.
		checked, check := *all, *of.HealthCheck
		check.Path, check.Timeout = cmp.Or(check.Path, "/"), cmp.Or(check.Timeout, "5s")
		check.Interval = period.AtLeastFloor(cmp.Or(check.Interval, "30s"))
		checked.HealthCheck = &check
		fallback := schema.OwnPrefix + "unchecked-" + name
		b.HTTP.Services[name] = service{LoadBalancer: &checked}
		b.HTTP.Services[front] = service{Failover: &failover{Service: name, Fallback: fallback}}
		name = fallback
	}
	if all.PassiveHealthCheck != nil {
		all.Servers = withLastResort(all.Servers, asked.Sticky)
	}
	b.HTTP.Services[name] = service{LoadBalancer: all}
	return front
}

// withLastResort lists each server a second time, with a small weight, so that a
// route is still served when the passive check rests them all. Otherwise a few
// requests that cause a 500 would shut everyone out, as a failover cannot follow
// a passive check. Traefik rests a server by its URL in the normal form, so it
// never rests one whose scheme is in capitals.
//
// The usual entry gets a final slash, which Traefik ignores. Its metrics call a
// server down for good if a reload comes while it rests, and the slash lets alerts
// pass over those. A sticky cookie stands for a URL, though, so that must not change.
func withLastResort(servers []server, sticky bool) []server {
	both := make([]server, 2*len(servers))
	for i, s := range servers {
		scheme, rest, _ := strings.Cut(s.URL, ":")
		both[len(servers)+i] = server{URL: strings.ToUpper(scheme) + ":" + rest, Weight: 1}
		if both[i] = (server{URL: s.URL, Weight: usualWeight}); !sticky {
			both[i].URL += "/"
		}
	}
	return both
}

func (b *builder) sticky(r *Route) *sticky {
	if !r.Sticky {
		return nil
	}
	return &sticky{cookie{HTTPOnly: true, Secure: b.SecureAt(b.HostOf(r))}}
}

// addTransport returns the name of how a pool's backends are reached, which is
// empty for Traefik's own way. Routes that need the same share one.
func (b *builder) addTransport(of, asked *Route) string {
	name, timeouts := schema.OwnTransport, forwardingTimeouts{}
	if asked.hasChoice() {
		name, timeouts.Dial = name+"-quick", dialTimeout.String()
	}
	if asked.Timeout > 0 {
		timeouts.ResponseHeader = asked.Timeout.String()
		name += "-within-" + timeouts.ResponseHeader
		// A backend that never accepts has not sent its first byte either.
		timeouts.Dial = cmp.Or(timeouts.Dial, min(asked.Timeout, 30*time.Second).String())
	}
	if name == schema.OwnTransport && !of.speaksTLS() {
		return ""
	}
	if b.HTTP.Transports[name] == nil {
		b.HTTP.Transports[name] = transport{RootCAs: b.rootCAs(), MaxIdleConnsPerHost: idleConnections, Timeouts: timeouts}
	}
	return name
}

func (r *Route) speaksTLS() bool {
	return r.Scheme == "https" || r.HealthCheck != nil && r.HealthCheck.Scheme == "https" ||
		slices.ContainsFunc(r.URLs, func(url string) bool { return strings.HasPrefix(url, "https:") })
}

func (b *builder) addTCP(r *Route) {
	balancer := &loadBalancer{Servers: make([]server, r.size())}
	for i, address := range r.Servers() {
		balancer.Servers[i].Address = address
	}
	if r.size() > 1 && b.atLeast(3, 6) { // Traefik never retries a TCP connection
		balancer.HealthCheck = &tcpHealthCheck{Interval: "1s", Timeout: dialTimeout.String()}
	}
	b.TCP.Services[r.Service()] = service{LoadBalancer: balancer}
	b.addTCPRouter("juju-"+r.Name+"-tcp-router", schema.Router{
		EntryPoints: schema.Names{r.entryPoint()}, Rule: "HostSNI(`*`)", Service: r.Service(), Owner: r.owner(),
	}, r.Guard)
}
