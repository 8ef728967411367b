package fake

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Served is what a Traefik does with a dynamic file. It is read with types of its
// own, so that it shares no mistake with the code that writes the file.
type Served struct {
	File []byte

	Ready        bool
	Routes       []ServedRoute // by router
	Users        []string
	Certificates []string

	// routers has every one, with backends or not.
	routers []router
}

// ServedRoute is one router that leads to backends, with the guards in its way.
type ServedRoute struct {
	Router, Rule, EntryPoint string
	TCP, TLS                 bool
	Mark                     string   // of the request that it was made from, if that shows
	Backends                 []string // the mark of each

	Closed, Allow, Basic, Forward bool
}

type servedSection struct {
	Routers map[string]struct {
		Rule, Service                        string
		EntryPoints, Middlewares, ParentRefs []string
		Priority                             int
		TLS                                  *struct{}
	}
	Services map[string]struct {
		LoadBalancer struct {
			Servers     []struct{ URL, Address string }
			HealthCheck struct{ Path string }
		}
		Failover *struct{ Service string }
		Weighted *struct{ Services []struct{ Name string } }
	}
	Middlewares map[string]struct {
		IPAllowList *struct{ SourceRange []string }
		BasicAuth   *struct{ Users []string }
		ForwardAuth *struct{ Address string }

		RedirectRegex struct{ Replacement string }
	}
}

// reserved is the service that answers 503 for a route that is away.
const reserved = "holdfast-reserved"

// ReadServed reads a dynamic file. One that does not parse serves nothing.
func ReadServed(file []byte) *Served {
	v := &Served{File: file}
	var config struct {
		HTTP, TCP servedSection
		TLS       struct {
			Certificates []struct{ CertFile string }
			Stores       map[string]struct{ DefaultCertificate struct{ CertFile string } }
		}
	}
	if json.Unmarshal(withoutNotes(file), &config) != nil {
		return v
	}
	_, v.Ready = config.HTTP.Middlewares["holdfast-ready"]
	v.add(&config.HTTP, false)
	v.add(&config.TCP, true)
	for _, cert := range config.TLS.Certificates {
		v.Certificates = append(v.Certificates, cert.CertFile)
	}
	// Where certificates overlap, one may be served only as the default. With none listed, that is the placeholder.
	fallback := config.TLS.Stores["default"].DefaultCertificate.CertFile
	if len(v.Certificates) > 0 && !slices.Contains(v.Certificates, fallback) {
		v.Certificates = slices.Insert(v.Certificates, 0, fallback)
	}
	return v
}

// joinReads makes one router of each that was divided to resend its reads, so long as the
// copy has every guard.
func (section *servedSection) joinReads() {
	for name, router := range section.Routers {
		reads, divided := section.Routers["holdfast-reads-"+name]
		if divided && slices.Equal(reads.Middlewares, router.Middlewares[:len(router.Middlewares)-1]) {
			router.Rule = router.Rule[1:strings.LastIndex(router.Rule, ") && !((Method(")]
			section.Routers[name] = router
			delete(section.Routers, "holdfast-reads-"+name)
		}
	}
}

func (v *Served) add(section *servedSection, tcp bool) {
	section.joinReads()
	for _, name := range slices.Sorted(maps.Keys(section.Routers)) {
		router := section.Routers[name]
		service, hasBackend := section.Services[router.Service]
		v.noteRouter(section, name, tcp)
		if !hasBackend || router.Service == reserved { // a redirect, or an answer of the proxy's own
			continue
		}
		for service.Failover != nil || service.Weighted != nil && len(service.Weighted.Services) == 1 {
			if service.Failover != nil {
				service = section.Services[service.Failover.Service]
			} else {
				service = section.Services[service.Weighted.Services[0].Name]
			}
		}
		r := ServedRoute{Router: name, Rule: router.Rule, TCP: tcp}
		for len(router.ParentRefs) > 0 { // Among many routes, its parent has the entry point.
			router = section.Routers[router.ParentRefs[0]]
		}
		r.EntryPoint, r.TLS = router.EntryPoints[0], router.TLS != nil
		for _, server := range service.LoadBalancer.Servers {
			if strings.HasPrefix(server.URL, "HTTP") { // a backend's second entry, as a last resort
				continue
			}
			r.Mark, _, _ = strings.Cut(strings.TrimPrefix(server.URL, "http://")+server.Address, ".")
			r.Backends = append(r.Backends, r.Mark)
		}
		if path := service.LoadBalancer.HealthCheck.Path; path != "" {
			r.Mark = path[1:]
		}
		for _, name := range section.Routers[name].Middlewares {
			switch m := section.Middlewares[name]; {
			case m.IPAllowList != nil:
				r.Allow, r.Closed = true, r.Closed || slices.Equal(m.IPAllowList.SourceRange, []string{"255.255.255.255/32"})
			case m.BasicAuth != nil:
				r.Basic, v.Users = true, m.BasicAuth.Users
			case m.ForwardAuth != nil:
				r.Forward = true
			}
		}
		v.Routes = append(v.Routes, r)
	}
}

func (v *Served) String() string {
	return fmt.Sprintf("ready %t, %d certificates, users %v, routes %+v", v.Ready, len(v.Certificates), v.Users, v.Routes)
}

var servedAddress = regexp.MustCompile(`address\W+(\d+)`)

// Serves returns what Traefik has loaded.
func (c *Container) Serves() *Served {
	if c.view == nil || !bytes.Equal(c.view.File, c.Loaded) {
		c.view = ReadServed(c.Loaded)
	}
	return c.view
}

// Port returns where Traefik listens for an entry point, or "".
func (c *Container) Port(entryPoint string) string {
	_, rest, _ := bytes.Cut(c.Static, []byte("entryPoints"))
	for _, opening := range []string{" " + entryPoint + ":", `"` + entryPoint + `":`} {
		if _, after, found := bytes.Cut(rest, []byte(opening)); found {
			return string(servedAddress.FindSubmatch(after)[1])
		}
	}
	return ""
}
