package simulation

import (
	"fmt"
	"maps"
	"net"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
)

// checkSettled checks that all is exactly as asked for, and notes what is owed
// from now on.
func (s *simulation) checkSettled() {
	for _, g := range s.settings() {
		g.settle()
	}
	leader, unreadable := s.replica(s.proxy.Leader()), s.anyRefused()
	for _, r := range s.staying() {
		v, theirs := s.common(r.Serves()), s.common(leader.Serves())
		s.expect(v.Ready, "%s is not ready", r.Unit.Name())
		s.expect(reflect.DeepEqual(v, theirs), "%s and its leader disagree:\n%v\n%v", r.Unit.Name(), v, theirs)
		s.checkOwed(r)
		s.checkGuards(r)
		s.checkNoStrays(r)
		s.checkImpostor(r)
		s.checkStatus(r, s.checkRequests(r), unreadable)
		r.witness, r.secretless = true, false
	}
	s.expect(s.proxy.Status().Name == leader.Unit.Status().Name, "the application is %v, and its leader %v", s.proxy.Status(), leader.Unit.Status())
	s.checkUsers(leader.Serves())
	s.checkPorts(leader)
	s.checkURLs(leader)
	s.checkURLsLead("settling")
	if !unreadable {
		s.promise(leader)
	}
	s.promiseCertificates(leader)
}

// common returns as much of what is served as all replicas must agree on. While Juju refuses
// a relation, a follower may have read a backend there that its leader never could.
func (s *simulation) common(v *fake.Served) *fake.Served {
	common := &fake.Served{Ready: v.Ready, Routes: slices.Clone(v.Routes), Users: v.Users, Certificates: v.Certificates}
	for i := range common.Routes {
		if s.anyRefused() {
			common.Routes[i].Backends = nil
		}
	}
	if s.excusedByLostKey() {
		common.Certificates = nil
	}
	return common
}

// checkNoStrays checks that nothing is served for a sender that has let go.
func (s *simulation) checkNoStrays(r *simReplica) {
	var requests []*simRequest
	for sender := range s.senders() {
		// The word of a sender whose bag cannot be read has not reached the proxy.
		unheard := sender.rel.unreadable && sender.canWrite()
		if sender.rel.live() && (sender.wants != nil || sender.invalid || unheard) {
			requests = append(requests, sender.possible...)
		}
	}
	for _, route := range r.Serves().Routes {
		s.expect(slices.ContainsFunc(requests, func(request *simRequest) bool { return isFor(&route, request) }), "%s serves %+v, which nobody asks for", r.Unit.Name(), route)
		for _, backend := range route.Backends {
			s.expect(slices.ContainsFunc(requests, func(request *simRequest) bool { return request.mark == backend }),
				"%s keeps the backend %s in %s", r.Unit.Name(), backend, route.Router)
		}
	}
}

// checkRequests checks that each valid request is served unless another holds its
// claim, and returns how the problem of each blocked sender starts.
func (s *simulation) checkRequests(r *simReplica) (blocked []string) {
	v := r.Serves()
	for sender := range s.senders() {
		rel := sender.rel
		request, _ := find(v, sender)
		switch {
		case !rel.live() || rel.unreadable:
		case sender.invalid:
			blocked = append(blocked, rel.String()+" ")
		case sender.wants == nil || sender.wants == request || sender.isBackend() && !balances(v, rel):
		case !sender.hasBackend(request):
		default:
			s.saw(simSawClash, true)
			s.expect(s.taken(r, sender), "%s does not serve %s of %s, which is valid and free: %v", r.Unit.Name(), sender.wants.mark, sender, r.Unit.Status())
			blocked = append(blocked, rel.String()+" ")
		}
	}
	return blocked
}

// hasBackend reports whether a valid request is complete. An application's waits
// for a unit, unless it is already served in the same version.
func (s *simSender) hasBackend(served *simRequest) bool {
	switch kind := s.wants.kind; {
	case served != nil && served.kind == kind:
	case kind == simV1:
		return len(s.rel.app.Units()) > 0
	case kind == simV2:
		return slices.ContainsFunc(s.rel.senders[1:], func(unit *simSender) bool { return unit.wants != nil })
	}
	return true
}

// taken reports whether what a sender wants is the proxy's own, or is served for
// another sender that is still there. That may be at an address which it has yet to leave.
func (s *simulation) taken(r *simReplica, sender *simSender) bool {
	wants := sender.wants
	if sender.isImpostor() && s.mayBeShops() {
		return true
	}
	if wants.kind == simUnitTCP && s.routing.surely(func(v *simValue) bool { return v.spare }) {
		return false
	}
	for rival := range s.senders() {
		request, route := find(r.Serves(), rival)
		if rival == sender || request == nil {
			continue
		}
		if s.names(s.url(rival), wants) {
			return true
		}
		if request.claim() == wants.claim() && (!route.TCP || slices.Contains([]string{"", strconv.Itoa(wants.port)}, r.Door(ownRoute(r.Serves(), request).EntryPoint))) {
			return true
		}
	}
	return wants.port == simReservedPort
}

// names reports whether a URL is at an address that a request would get.
func (s *simulation) names(text string, request *simRequest) bool {
	if text == "" {
		return false
	}
	u, prefix := fake.ParseURL(text), request.prefix()
	if u.Scheme == "tcp" || request.kind == simUnitTCP {
		return u.Scheme == "tcp" && request.kind == simUnitTCP && u.Port() == strconv.Itoa(request.port)
	}
	return request.kind != simTenant && (strings.HasSuffix(u.Path, "/"+prefix) || strings.HasPrefix(u.Host, prefix+".") ||
		slices.ContainsFunc(s.routes.good, func(v *simValue) bool {
			return v.sites[prefix] == u.Hostname() || v.paths[prefix] != "" && strings.HasSuffix(u.Path, v.paths[prefix])
		}))
}

func (s *simulation) checkUsers(v *fake.Served) {
	if v.Users != nil {
		s.expect(slices.ContainsFunc(s.auth.good, func(good *simValue) bool {
			return slices.Equal(v.Users, []string{good.user}) || good.user == "" && !s.auth.now().valid() && !simHasSecret(strings.Join(v.Users, ""))
		}), "the users are %v, which is not the last good value", v.Users)
	}
}

// checkPorts checks that the Service forwards to every route.
func (s *simulation) checkPorts(leader *simReplica) {
	lb := s.proxy.Service
	// Turning it off is invalid once the last good hostname has been forgotten.
	valid := s.balancer.now().valid() && (!s.balancer.now().off || s.routing.surely(simHasHostname))
	if lb.Err != nil || lb.ReadOnly != nil || !valid {
		return
	}
	s.expect(lb.Exists != s.balancer.now().off, "the Service exists: %t", lb.Exists)
	for _, route := range leader.Serves().Routes {
		port := leader.Port(route.EntryPoint)
		s.expect(port != "", "Traefik does not listen for %s", route.Router)
		s.expect(!lb.Exists || len(lb.Doors(port)) > 0, "the Service does not lead to port %s of %s", port, route.Router)
	}
}

// forwards reports whether a port can be known to be reached from outside. While
// Kubernetes does not answer, only one that is already published can.
func (s *simulation) forwards(port string) bool {
	lb, leader := s.proxy.Service, s.replica(s.proxy.Leader())
	known := lb.Err == nil || slices.Equal(lb.Doors(leader.Port("web")), []string{port}) || slices.Equal(lb.Doors(leader.Port("websecure")), []string{port})
	for sender := range s.senders() {
		known = known || sender.rel.live() && !sender.rel.wasSuspended && s.url(sender) != "" && fake.ParseURL(s.url(sender)).Port() == port
	}
	return s.balancer.surely(simIsOff) || known && port != "" && lb.HasPort(fake.Must(strconv.Atoi(port)))
}

func (s *simulation) forwardsWebPorts() bool {
	return s.routing.surely(func(v *simValue) bool {
		return (v.port == "8080" || s.forwards("80")) && (v.port == "8443" || s.forwards("443")) && (v.port == "" || s.forwards(v.port))
	})
}

// hosts returns the hosts that URLs may be built on, or nil if the proxy may have
// none, or only one that it remembers.
func (s *simulation) hosts() []string {
	hosts := s.wantedHosts()
	if hosts == nil {
		return nil
	}
	return append(hosts, s.formerHosts(hosts)...)
}

func (s *simulation) wantedHosts() (hosts []string) {
	for _, v := range s.routing.good {
		switch lb := s.proxy.Service; {
		case v.hostname != "":
			hosts = append(hosts, v.hostname)
		case lb.Exists && lb.Err == nil && lb.Address != "" && !slices.ContainsFunc(s.balancer.good, simIsOff):
			hosts = append(hosts, lb.Address)
		default:
			return nil
		}
	}
	return hosts
}

// checkURLs checks that each route has a URL that leads to it, and no other URL is out.
func (s *simulation) checkURLs(leader *simReplica) {
	hosts := s.hosts()
	for _, rel := range s.relations {
		if !rel.live() || rel.unreadable {
			continue
		}
		if rel.endpoint == plan.RouteEndpoint {
			host := strings.FieldsFunc(rel.AppBag(s.proxy.App)["external_host"]+":none", func(r rune) bool { return r == ':' || r == '/' })[0]
			fits := slices.ContainsFunc(s.upstream.good, func(v *simValue) bool {
				return v.base == "" && slices.Contains(hosts, host) || v.base != "" && host == simFront
			})
			s.expect(hosts == nil || !s.forwardsWebPorts() || fits, "%s is told the host %q", rel, host)
			continue
		}
		urls, irreplaceable := s.urls(rel), false
		for _, sender := range rel.senders {
			request, first := find(leader.Serves(), sender)
			if request == nil || sender.isBackend() {
				continue
			}
			key := ""
			if sender.number >= 0 {
				key = request.name()
			}
			// No URL may name a port that the Service lacks, so none is owed for one.
			route := ownRoute(leader.Serves(), request)
			owed := hosts != nil && s.forwardsWebPorts() && (!route.TCP || s.forwards(leader.Door(route.EntryPoint)))
			// Nor is a first one on a subdomain that the authority has yet to certify.
			if host, _, _ := strings.Cut(strings.TrimPrefix(route.Rule, "Host(`"), "`"); urls[key] == "" && strings.HasSuffix(host, ".edge.test") {
				owed = owed && (!s.awaits(leader, host) || len(leader.Serves().Certificates) == 0)
			}
			s.expect(!owed || route == first, "%s is still served at an address that it has left: %+v", sender, *first)
			s.expect(!owed || s.leadsTo(urls[key], hosts, leader, route), "%s has the URL %q for %+v", sender, urls[key], *route)
			if owed {
				s.checkSite(leader, request, urls[key])
			}
			irreplaceable = irreplaceable || !owed && urls[key] != ""
			delete(urls, key)
			if !owed { // A unit that changes its name then keeps the URL under its old one.
				maps.DeleteFunc(urls, func(name, _ string) bool { return strings.HasSuffix(name, fmt.Sprint("/", sender.number)) })
			}
		}
		rel.wasSuspended = rel.wasSuspended && (len(urls) > 0 || irreplaceable)
		s.expect(len(urls) == 0 || rel.wasSuspended, "%s has URLs with no route: %v", rel, urls)
	}
}

func (s *simulation) leadsTo(text string, hosts []string, leader *simReplica, route *fake.ServedRoute) bool {
	if route.TCP {
		host, port, err := net.SplitHostPort(text)
		return err == nil && slices.Contains(hosts, host) && port == leader.Door(route.EntryPoint)
	}
	for _, v := range s.upstream.good {
		if path, behind := strings.CutPrefix(text, v.base); behind && v.base != "" {
			s.saw(simSawUpstream, true)
			return strings.Contains(route.Rule, "Path(`"+path+"`)")
		}
	}
	u, err := url.Parse(text)
	site := err == nil && slices.Contains(simSites, u.Hostname())
	if err != nil || !site && s.upstream.surely(func(v *simValue) bool { return v.base != "" }) {
		return false
	}
	scheme, other := "http", "8080"
	if s.wantsHTTPS(leader, u) {
		scheme, other = "https", "8443"
	}
	port := strings.TrimPrefix(u.Host, u.Hostname())
	if !slices.ContainsFunc(s.routing.good, func(v *simValue) bool { return v.port == other && port == ":"+other || v.port != other && port == "" }) {
		return false
	}
	ours := slices.ContainsFunc(hosts, func(host string) bool { return strings.HasSuffix("."+u.Host, "."+host+port) })
	if site {
		ours = strings.HasPrefix(route.Rule, "Host(`"+u.Hostname()+"`)") && u.Host == u.Hostname()+port
	}
	matches := strings.Contains(route.Rule, "Path(`"+u.Path+"`)") || route.Rule == "Host(`"+u.Hostname()+"`)"
	return u.Scheme == scheme && ours && matches
}

// wantsHTTPS reports whether a URL should say https. A host that an authority has yet to
// certify may stay on HTTP while others have TLS. A certificate that is no longer given is
// served for a URL that cannot be changed, and is no reason for any other to say https.
func (s *simulation) wantsHTTPS(leader *simReplica, u *url.URL) bool {
	switch {
	case len(leader.Serves().Certificates) == 0, s.mode.now().off, !s.underAuthority(leader) && s.tls.surely(func(v *simValue) bool { return !v.tls }):
		return false
	case u.Scheme == "https":
		return true
	case s.anyRefused() && !s.tls.surely(simHasTLS):
		return false
	}
	return !s.awaits(leader, u.Hostname()) && !s.leftOut(leader, u.Hostname())
}

// promise makes what is served now the thing that must stay.
func (s *simulation) promise(leader *simReplica) {
	v := leader.Serves()
	for sender := range s.senders() {
		request, route := find(v, sender)
		sender.rel.refused, sender.withdrew, sender.dispossessed = false, false, false
		if sender.isBackend() && !balances(v, sender.rel) && sender.rel.live() && (sender.wants != nil || sender.invalid) {
			continue // what is held for it does not show
		}
		// A route with no backend does not show which of several requests it was made from.
		sender.possible = slices.DeleteFunc(sender.possible, func(r *simRequest) bool {
			return r != request && r != sender.wants && (route == nil || !isFor(route, r))
		})
		if sender.isImpostor() { // Its name goes as soon as the real shop or the operator asks for it.
			continue
		}
		sender.owed, sender.owedURL = request != nil, request != nil && s.url(sender) != "" && s.forwards(leader.Door(route.EntryPoint))
	}
}

// checkIdle checks that a hook with nothing to do writes nothing anywhere.
func (s *simulation) checkIdle() {
	changes := func() int {
		n := s.proxy.Service.Writes
		for _, r := range s.staying() {
			n += r.Writes + r.Restarts
		}
		return n
	}
	before, states := changes(), map[hooks.Unit]string{}
	for _, r := range s.staying() {
		states[r.Unit.Name()] = fmt.Sprint(r.Unit.State())
	}
	s.model.Observe(func(run harness.Run) {
		if s.behind { // A fault that was waiting for an update-status has struck this one.
			return
		}
		was, is := states[run.Unit], fmt.Sprint(s.replicaNamed(run.Unit).Unit.State())
		s.expect(len(run.Writes) == 0 && changes() == before, "%s has nothing to do, and writes %v:\n%s\n%s", run, run.Writes, was, is)
	})
	s.tell("idle")
	s.model.UpdateStatus()
	s.model.Settle()
}
