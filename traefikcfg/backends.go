package traefikcfg

import (
	"cmp"
	"crypto/sha1" //nolint:gosec // Traefik names its cookies with it.
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// This file has the services of routes. They keep a dead backend from costing a request, by
// the checks of health.go and the tries of resend.go. A route with one backend and no health
// check has nowhere else to turn, and gets none of it.

const (
	systemCAs = "/etc/ssl/certs/ca-certificates.crt"

	ownSplit     = schema.OwnPrefix + "split-"
	ownUnchecked = schema.OwnPrefix + "unchecked-"

	// dialTimeout is how long a backend has to be looked up and to accept, where another could
	// be tried. It outlasts a slow resolver, and the kernel's second try of a full queue at 3 s.
	dialTimeout = 4 * time.Second
	// idleConnections is Traefik's default, which a transport of our own lacks.
	idleConnections = 200
)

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
		part := weightedPart{Name: b.front(target, target.Service()), Weight: share.Percent}
		if target.Timeout != r.Timeout || target.Sticky != r.Sticky || !target.hasChoice() {
			part.Name = b.addPool(ownSplit+r.Name+"+"+target.Name, target, r)
		}
		parts, left = append(parts, part), left-share.Percent
	}
	if len(parts) == 0 {
		return name, r.size() > 1
	}
	if left > 0 && r.size() > 0 {
		parts = append(parts, weightedPart{Name: name, Weight: left})
	}
	name = ownSplit + r.Name
	b.HTTP.Services[name] = service{Weighted: &weighted{Services: parts, Sticky: b.sticky(name, r)}}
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
func (b *builder) front(r *Route, pool string) string {
	if r.HealthCheck == nil && b.LivenessPath(r) == "" {
		return pool
	}
	return schema.OwnPrefix + "failover-" + pool
}

// addPool adds the backends of one route as a service for the requests of
// another, or of the same, and returns the service to send them to.
func (b *builder) addPool(name string, of, asked *Route) string {
	probed := *of
	probed.Sticky = asked.Sticky
	front, plain := b.front(&probed, name), b.balancer(name, of, asked, false)
	if front == name {
		b.HTTP.Services[name] = service{LoadBalancer: plain}
		return name
	}
	// A check that condemns every backend is not believed.
	checked := b.balancer(name, of, asked, true)
	checked.HealthCheck = b.activeCheck(&probed)
	b.HTTP.Services[name] = service{LoadBalancer: checked}
	b.HTTP.Services[ownUnchecked+name] = service{LoadBalancer: plain}
	b.HTTP.Services[front] = service{Failover: &failover{Service: name, Fallback: ownUnchecked + name}}
	return front
}

// balancer returns a pool without its active check.
//
// A URL gets a final slash, which Traefik ignores, wherever the metric of a server's health would
// mislead, so that alerts can pass over it. A passive check's stays down if a reload comes while
// the server rests, and a liveness probe's is down all along if the page is missing. A sticky
// cookie stands for a URL, so both pools of a sticky route have the same.
func (b *builder) balancer(name string, of, asked *Route, probed bool) *loadBalancer {
	pool := &loadBalancer{Sticky: b.sticky(name, asked), Transport: b.addTransport(of, asked), PassiveHealthCheck: b.passiveCheck(of, asked, probed)}
	marked := pool.PassiveHealthCheck != nil && !probed
	if asked.Sticky {
		marked = of.HealthCheck == nil && of.size() > 1
	}
	pool.Servers = make([]server, of.size())
	for i, url := range of.Servers() {
		if marked {
			url += "/"
		}
		pool.Servers[i].URL = url
	}
	if pool.PassiveHealthCheck != nil && !probed {
		pool.Servers = withLastResort(pool.Servers)
	}
	return pool
}

// sticky names the cookie as Traefik would for a service, so that a fallback can share it.
func (b *builder) sticky(service string, r *Route) *sticky {
	if !r.Sticky {
		return nil
	}
	sum := sha1.Sum([]byte("_TRAEFIK_BACKEND_" + service + schema.FileProvider)) //nolint:gosec // It is only a name.
	return &sticky{cookie{Name: "_" + hex.EncodeToString(sum[:])[:5], HTTPOnly: true, Secure: b.SecureAt(b.HostOf(r))}}
}

// CountedUnder returns the [Route.Service] of the route that a service of Traefik's metrics
// takes requests for. Any other service is returned as it is.
func CountedUnder(service string) string {
	service = strings.TrimPrefix(service, ownUnchecked)
	routes, split := strings.CutPrefix(service, ownSplit)
	ofPart, ours := strings.CutPrefix(service, "juju-")
	if !split {
		if routes = ofPart; !ours || !strings.Contains(service, "+") {
			return service
		}
	}
	asked, _, _ := strings.Cut(routes, "+")
	return (&Route{Name: asked}).Service()
}

// addTransport returns the name of how a pool's backends are reached, which is
// empty for Traefik's own way. Routes that need the same share one.
func (b *builder) addTransport(of, asked *Route) string {
	name, timeouts := schema.OwnTransport, forwardingTimeouts{}
	dial := 30 * time.Second // Traefik's own
	if asked.hasChoice() {
		name, dial, timeouts.Dial = name+"-quick", dialTimeout, dialTimeout.String()
	}
	if asked.Timeout > 0 {
		timeouts.ResponseHeader = asked.Timeout.String()
		name += "-within-" + timeouts.ResponseHeader
		// A backend that never accepts has not sent its first byte either.
		timeouts.Dial = min(asked.Timeout, dial).String()
	}
	if name == schema.OwnTransport && !of.speaksTLS() {
		return ""
	}
	if of.BackendHost+of.BackendCA != "" {
		name += "-to-" + digest.Of(of.BackendHost+of.BackendCA)
	}
	if b.HTTP.Transports[name] == nil {
		t := transport{ServerName: of.BackendHost, RootCAs: b.rootCAs(), MaxIdleConnsPerHost: idleConnections, Timeouts: timeouts}
		if of.BackendCA != "" {
			t.RootCAs = []string{of.BackendCA}
		}
		b.HTTP.Transports[name] = t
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
	if r.size() > 1 && b.from3(6) { // Traefik never retries a TCP connection
		balancer.HealthCheck = &tcpHealthCheck{Interval: "1s", Timeout: "1s"}
	}
	b.TCP.Services[r.Service()] = service{LoadBalancer: balancer}
	b.addTCPRouter("juju-"+r.Name+"-tcp-router", schema.Router{
		EntryPoints: schema.Names{b.entryPointFor(r.entryPoint()).Name}, Rule: "HostSNI(`*`)", Service: r.Service(), Owner: r.owner(),
	}, r.Guard)
}
