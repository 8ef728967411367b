package charm

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// served is what a Traefik does with a dynamic file. It is read with types of its
// own, so that it shares no mistake with the code that writes the file.
type served struct {
	file []byte

	ready        bool
	routes       []servedRoute // by router
	users        []string
	certificates []string
}

type servedRoute struct {
	router, rule, entryPoint string
	tcp, tls                 bool
	mark                     string   // of the request that it was made from, if that shows
	backends                 []string // the mark of each

	closed, allow, basic, forward bool
}

type servedSection struct {
	Routers map[string]struct {
		Rule, Service            string
		EntryPoints, Middlewares []string
		TLS                      *struct{}
	}
	Services map[string]struct {
		LoadBalancer struct {
			Servers     []struct{ URL, Address string }
			HealthCheck struct{ Path string }
		}
		Failover *struct{ Service string }
	}
	Middlewares map[string]struct {
		IPAllowList *struct{ SourceRange []string }
		BasicAuth   *struct{ Users []string }
		ForwardAuth *struct{ Address string }
	}
}

func readServed(file []byte) *served {
	v := &served{file: file}
	var config struct {
		HTTP, TCP servedSection
		TLS       struct{ Certificates []struct{ CertFile string } }
	}
	if json.Unmarshal(withoutNotes(file), &config) != nil {
		return v
	}
	_, v.ready = config.HTTP.Middlewares["holdfast-ready"]
	v.add(&config.HTTP, false)
	v.add(&config.TCP, true)
	for _, cert := range config.TLS.Certificates {
		v.certificates = append(v.certificates, cert.CertFile)
	}
	return v
}

func (v *served) add(section *servedSection, tcp bool) {
	for _, name := range slices.Sorted(maps.Keys(section.Routers)) {
		router := section.Routers[name]
		service, hasBackend := section.Services[router.Service]
		if !hasBackend { // the redirect to HTTPS
			continue
		}
		if service.Failover != nil {
			service = section.Services[service.Failover.Service]
		}
		r := servedRoute{router: name, rule: router.Rule, entryPoint: router.EntryPoints[0], tcp: tcp, tls: router.TLS != nil}
		for _, server := range service.LoadBalancer.Servers {
			if strings.HasPrefix(server.URL, "HTTP") { // a backend's second entry, as a last resort
				continue
			}
			r.mark, _, _ = strings.Cut(strings.TrimPrefix(server.URL, "http://")+server.Address, ".")
			r.backends = append(r.backends, r.mark)
		}
		if path := service.LoadBalancer.HealthCheck.Path; path != "" {
			r.mark = path[1:]
		}
		for _, name := range router.Middlewares {
			switch m := section.Middlewares[name]; {
			case m.IPAllowList != nil:
				r.allow, r.closed = true, r.closed || slices.Equal(m.IPAllowList.SourceRange, []string{"255.255.255.255/32"})
			case m.BasicAuth != nil:
				r.basic, v.users = true, m.BasicAuth.Users
			case m.ForwardAuth != nil:
				r.forward = true
			}
		}
		v.routes = append(v.routes, r)
	}
}

// isFor reports whether the route was made from a request.
func (r *servedRoute) isFor(request *simRequest) bool {
	return r.mark == request.mark || request.kind == simV1 && r.mark == "" && strings.TrimSuffix(r.router, "-tls") == request.claim()
}

// find returns the latest of a sender's possible requests that is served, and its
// route. For a unit of ingress, that is the route that it is a backend of.
func (v *served) find(sender *simSender) (*simRequest, *servedRoute) {
	for _, request := range slices.Backward(sender.possible) {
		for i := range v.routes {
			if r := &v.routes[i]; r.isFor(request) || slices.Contains(r.backends, request.mark) {
				return request, r
			}
		}
	}
	return nil, nil
}

// balances reports whether a relation's units are what its route is served from.
func (v *served) balances(rel *simRelation) bool {
	request, _ := v.find(rel.senders[0])
	return request != nil && request.kind == simV2
}

func (v *served) String() string {
	return fmt.Sprintf("ready %t, %d certificates, users %v, routes %+v", v.ready, len(v.certificates), v.users, v.routes)
}

// served returns what the unit's Traefik is serving.
func (r *simReplica) served() *served {
	if r.view == nil || !bytes.Equal(r.view.file, r.loaded) {
		r.view = readServed(r.loaded)
	}
	return r.view
}

var servedAddress = regexp.MustCompile(`address\W+(\d+)`)

// port returns where the unit's Traefik listens for an entry point, or "".
func (r *simReplica) port(entryPoint string) string {
	_, rest, _ := bytes.Cut(r.static, []byte("entryPoints"))
	for _, opening := range []string{" " + entryPoint + ":", `"` + entryPoint + `":`} {
		if _, after, found := bytes.Cut(rest, []byte(opening)); found {
			return string(servedAddress.FindSubmatch(after)[1])
		}
	}
	return ""
}

// urls returns what the proxy has published on a relation: by the name of each
// unit, or under "" for an application.
func (s *simulation) urls(rel *simRelation) map[string]string {
	text := rel.AppBag(s.proxy.App)["ingress"]
	if text == "" {
		return nil
	}
	if rel.endpoint == ingressEndpoint {
		text = `{"": ` + text + `}`
	}
	var answers map[string]struct{ URL string }
	s.expect(json.Unmarshal([]byte(text), &answers) == nil && len(answers) > 0, "%s has the answer %s", rel, text)
	urls := map[string]string{}
	for name, answer := range answers {
		urls[name] = answer.URL
	}
	return urls
}

// url returns what the proxy has published for a sender, or "".
func (s *simulation) url(sender *simSender) string {
	if sender.isBackend() {
		return ""
	}
	urls := s.urls(sender.rel)
	for _, request := range slices.Backward(sender.possible) {
		if url := urls[request.name()]; url != "" {
			return url
		}
	}
	return urls[""]
}
