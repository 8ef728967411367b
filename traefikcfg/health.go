package traefikcfg

import (
	"cmp"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/period"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// This file has the two ways in which Traefik learns that a backend is of no use: an active
// check probes it, and a passive check watches the requests that it is given.

const (
	// ProbeGap is the longest time between two probes of a healthy backend, where
	// [Config.Hastens] a check.
	ProbeGap = 1500 * time.Millisecond

	defaultInterval = 30 * time.Second
	// restTime is how long the passive check rests a backend.
	restTime = "20s"
	// usualWeight is how many requests a backend gets for each that it gets as a last resort.
	usualWeight = 500
)

// LivenessPath returns the path at which the backends of a sticky route are probed although it
// has no HealthCheck, or "". Only an active check moves a session off a dead backend: Traefik 2
// has no other, and the passive one takes an application's own 5xx for a failure too.
func (c *Config) LivenessPath(r *Route) string {
	if !r.Sticky || r.HealthCheck != nil || r.size() < 2 || r.ListenPort != 0 {
		return ""
	}
	return c.backendRoot(r) + "/"
}

// Hastens reports whether a route's healthy backends are probed every [ProbeGap], which is more
// often than its HealthCheck asks. Traefik 3 takes every backend for healthy from a reload until
// its next probe, and a sticky client waits for a probe to find that its backend is dead.
func (c *Config) Hastens(r *Route) bool {
	return r.HealthCheck != nil && r.size() > 1 && (c.Major != 2 || r.Sticky) && intervalOf(r.HealthCheck) > ProbeGap
}

func intervalOf(check *state.HealthCheck) time.Duration {
	interval, err := period.Parse(check.Interval)
	if err != nil || interval <= 0 {
		return defaultInterval
	}
	return interval
}

// activeCheck returns how a route's backends are probed, or nil.
func (b *builder) activeCheck(r *Route) *healthCheck {
	var check healthCheck
	var whileDown string
	switch path := b.LivenessPath(r); {
	case path != "":
		// A redirect shows that the backend is alive, and a slow page should move no session.
		check.HealthCheck = state.HealthCheck{Path: path, Interval: ProbeGap.String(), Timeout: "10s"}
		check.FollowRedirects, whileDown = new(false), "10s"
	case r.HealthCheck == nil:
		return nil
	default:
		check.HealthCheck = *r.HealthCheck
		check.Path, check.Timeout = cmp.Or(check.Path, "/"), cmp.Or(check.Timeout, "5s")
		check.Interval = period.AtLeastFloor(cmp.Or(check.Interval, defaultInterval.String()))
		if b.Hastens(r) {
			check.Interval, whileDown = ProbeGap.String(), intervalOf(r.HealthCheck).String()
		}
	}
	if b.from3(5) {
		check.UnhealthyInterval = whileDown
	}
	if host := cmp.Or(r.BackendHost, b.HostOf(r)); check.Hostname == "" && host != "" { // An application may know only its site's name.
		check.Hostname = netname.Authority(host, 0, 0)
	}
	return &check
}

// passiveCheck returns the check for the pool that takes a route's requests, or nil. Traefik
// counts an application's 5xx as a failure, so one alone must not be enough.
//
// A sticky route's sessions are left to its active check for as long as that is believed.
// After that they move only on as many failures in a row as one request's attempts on a dead
// backend add up to.
func (b *builder) passiveCheck(of, asked *Route, probed bool) *passiveHealthCheck {
	switch {
	case of.size() < 2 || !b.from3(6) || asked.Sticky && probed:
		return nil
	case asked.Sticky:
		return &passiveHealthCheck{MaxFailedAttempts: attempts - 2, FailureWindow: restTime}
	}
	return &passiveHealthCheck{MaxFailedAttempts: 3, FailureWindow: restTime}
}

// withLastResort lists each server a second time, with a small weight, so that a
// route is still served when the passive check rests them all. Otherwise a few
// requests that cause a 500 would shut everyone out, as a failover cannot follow
// a passive check. Traefik rests a server by its URL in the normal form, so it
// never rests one whose scheme is in capitals.
func withLastResort(servers []server) []server {
	both := make([]server, 2*len(servers))
	for i, s := range servers {
		scheme, rest, _ := strings.Cut(s.URL, ":")
		both[i] = server{URL: s.URL, Weight: usualWeight}
		both[len(servers)+i] = server{URL: strings.ToUpper(scheme) + ":" + rest, Weight: 1}
	}
	return both
}
