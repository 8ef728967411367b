// Package explain is what the explain, preview and show-config actions print. It does no I/O.
package explain

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/traefikapi"
)

// Report is one unit's account of itself. Its JSON keys are kept for ever.
type Report struct {
	Unit    string `json:"unit"`
	Leader  bool   `json:"leader"`
	Status  string `json:"status"`
	Message string `json:"message"`
	Traefik string `json:"traefik,omitempty"` // its version

	URL          *Verdict      `json:"url,omitempty"`
	Relations    []Relation    `json:"relations"`
	Sites        []Route       `json:"sites,omitempty"` // those that no charm runs
	NotInEffect  []string      `json:"not-in-effect,omitempty"`
	Balancer     Balancer      `json:"load-balancer"`
	Certificates []Certificate `json:"certificates,omitempty"`
	TrafficSince time.Time     `json:"traffic-since,omitzero"`

	// Runtime is Traefik's own account, which tells where a tenant's router leads.
	Runtime traefikapi.Runtime `json:"-"`
}

// routes returns those of all relations, and then the sites.
func (r *Report) routes() (routes []Route) {
	for _, rel := range r.Relations {
		routes = append(routes, rel.Routes...)
	}
	return append(routes, r.Sites...)
}

// Relation is one relation's state.
type Relation struct {
	ID  string `json:"id"`
	App string `json:"application"`
	// Name and Key are those of an application in another model: its own name, and its key in routes.
	Name     string    `json:"name,omitempty"`
	Key      string    `json:"key,omitempty"`
	State    string    `json:"state"`
	Since    time.Time `json:"since"`
	Why      string    `json:"why,omitempty"` // it is waiting, or unreadable
	Routes   []Route   `json:"routes,omitempty"`
	Problems []Problem `json:"problems,omitempty"`
}

// Route is what is served for one sender.
type Route struct {
	Name        string    `json:"name"`
	Sender      string    `json:"sender"`
	App         string    `json:"-"` // the application's own name for itself
	URL         string    `json:"url,omitempty"`
	Rules       []string  `json:"rules,omitempty"` // of a traefik-route requirer
	Backends    []Backend `json:"backends"`
	Services    []string  `json:"-"` // as Traefik's metrics name them
	Traffic     *Traffic  `json:"traffic,omitempty"`
	Settings    []string  `json:"settings,omitempty"` // from the routes option, each as "key: value"
	NotInEffect []string  `json:"not-in-effect,omitempty"`
}

// Backend is one server and what Traefik thinks of it.
type Backend struct {
	Address string `json:"address"`
	// Health is up or down; unchecked with no health check; or unknown if Traefik
	// does not say.
	Health string `json:"health"`
}

// Problem is why a sender is blocked.
type Problem struct {
	Sender string `json:"sender"`
	Field  string `json:"field,omitempty"`
	Cause  string `json:"cause"`
	Holder string `json:"holder,omitempty"`
	Held   bool   `json:"held"`
	Remedy string `json:"remedy"`
}

// Balancer is the Service.
type Balancer struct {
	Name          string   `json:"name"`
	Address       string   `json:"address,omitempty"`
	Ports         []string `json:"ports,omitempty"`
	TrafficPolicy string   `json:"external-traffic-policy,omitempty"`
	Trouble       string   `json:"trouble,omitempty"`
	Warnings      []string `json:"warnings,omitempty"` // the latest first
}

// Certificate is one that is served.
type Certificate struct {
	Source  string    `json:"source"`
	Names   []string  `json:"names"`
	Issuer  string    `json:"issuer"`
	Expires time.Time `json:"expires"`
}

// Verdict says which route takes a URL.
type Verdict struct {
	URL    string `json:"url"`
	Route  string `json:"route,omitempty"`
	Router string `json:"router,omitempty"`
	Reason string `json:"reason"`
	// MovedTo is where a route that would have taken the URL is served now.
	MovedTo string   `json:"moved-to,omitempty"`
	Guards  []string `json:"guards,omitempty"`
	Probes  []Probe  `json:"probes,omitempty"`
}

// A Probe is one try of a backend, made as Traefik would pass the request on.
type Probe struct {
	// Backend is a URL with no path, or for TCP "host:port".
	Backend string `json:"backend"`
	// Host and Target are those of the request. Target has the path and the query.
	Host   string `json:"-"`
	Target string `json:"-"`
	// Result says what happened.
	Result string `json:"result"`
}

// Backends returns a service's servers as Traefik has them, or else those that
// it should have.
func Backends(runtime traefikapi.Runtime, service string, intended []string) []Backend {
	backends := []Backend{}
	for _, kind := range []string{"services", "tcpServices", "udpServices"} {
		loaded := runtime[kind][service+"@file"]
		for _, server := range loaded.LoadBalancer.Servers {
			backend := Backend{Address: cmp.Or(server.URL, server.Address), Health: "unchecked"}
			if i := slices.IndexFunc(intended, func(url string) bool { return strings.EqualFold(url, strings.TrimSuffix(server.URL, "/")) }); i >= 0 {
				backend.Address = intended[i] // Traefik may have it twice, in other spellings.
			}
			if slices.ContainsFunc(backends, func(b Backend) bool { return b.Address == backend.Address }) {
				continue
			}
			if loaded.LoadBalancer.HealthCheck != nil { // without one, Traefik calls a dead server up
				backend.Health = cmp.Or(map[string]string{"UP": "up", "DOWN": "down"}[loaded.ServerStatus[cmp.Or(server.URL, server.Address)]], "unknown")
			}
			backends = append(backends, backend)
		}
	}
	if len(backends) == 0 {
		for _, address := range intended {
			backends = append(backends, Backend{Address: address, Health: "unknown"})
		}
	}
	return backends
}
