package simulation

import (
	"net/url"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
)

// checkGuards checks that no request passes a guard that neither the operator nor a provider has lifted.
func (s *simulation) checkGuards(r *simReplica) {
	v := r.Serves()
	if !v.Ready { // no traffic comes to it
		return
	}
	authenticated, direct := map[*harness.App]bool{}, map[*harness.App]string{}
	for sender := range s.senders() {
		for _, request := range sender.possible {
			for i := range v.Routes {
				route, app := &v.Routes[i], sender.rel.app
				if request.kind == simBackend || !isFor(route, request) || route.Closed {
					continue
				}
				s.checkGuard(r, sender, request, route)
				switch {
				case request.port != simHTTPPort || request.kind == simTenant:
				case route.TCP && !route.Allow:
					direct[app] = route.Router
				case (route.Basic || route.Forward) && !simFormer.MatchString(route.Router): // A unit may turn from HTTP to TCP.
					authenticated[app] = true
				}
			}
		}
	}
	for app, router := range direct {
		s.expect(!authenticated[app], "%s serves %s, which is a way round authentication", r.Unit.Name(), router)
	}
}

func (s *simulation) checkGuard(r *simReplica, sender *simSender, request *simRequest, route *fake.ServedRoute) {
	key, app := request.prefix(), request.app
	if request.kind == simTenant { // Its bag has no names. Across models, they are known from its ingress.
		app = sender.rel.app.Name()
		key = simModelOf(app) + "-" + app
		if simModelOf(app) != "lab" && !s.isKnown(sender.rel.app) {
			key, app = "", ""
		}
	}
	allow := s.routes.demands(func(v *simValue) bool {
		// An application's allow list covers its units.
		return slices.Contains(v.allow, key) || slices.Contains(v.allow, simModelOf(app)+"-"+app)
	})
	basic := s.auth.demands(func(v *simValue) bool { return v.basic }) && s.routes.surely(func(v *simValue) bool { return v.exempt != key || key == "" })
	forward := s.auth.demands(simForwards) && s.forwardAuth.demands(func(v *simValue) bool { return slices.Contains(v.guarded, app) })
	s.saw(simSawAllow, allow)
	s.saw(simSawBasic, basic)
	s.saw(simSawForward, forward)
	s.saw(simSawGuestsTenant, request.kind == simTenant && app == "wiki" && (allow || forward))
	name := r.Unit.Name()
	s.expect(route.Allow || !allow, "%s serves %s without its allow list", name, route.Router)
	s.expect(route.Basic || !basic || route.TCP, "%s serves %s without a password", name, route.Router)
	s.expect(route.Forward || !forward || route.TCP, "%s serves %s without forward-auth", name, route.Router)
	s.expect(!sender.isImpostor() || simSiteOf(route) == "", "%s gives a site to the impostor: %s", name, route.Rule)
	if route.Basic && !route.TLS {
		s.checkClearPassword(r, route)
	}
}

// isKnown reports whether an application had a route under its own name when the model last settled.
func (s *simulation) isKnown(app *harness.App) bool {
	for sender := range s.senders() {
		if sender.rel.app == app && sender.owed && sender.wants != nil && len(sender.possible) == 1 && !sender.isBackend() && sender.wants.kind != simTenant {
			return true
		}
	}
	return false
}

// checkClearPassword checks that a plain router which asks for the password gets no request once TLS is meant.
func (s *simulation) checkClearPassword(r *simReplica, route *fake.ServedRoute) {
	related := s.authority() != nil && s.authority() == s.settledAuthority
	if !s.mode.surely(simIsOn) || !related && !s.tls.surely(simHasTLS) && !s.issuer.surely(simHasTLS) {
		return
	}
	_, path, _ := strings.Cut(route.Rule, "PathPrefix(`")
	path, _, _ = strings.Cut(path, "`")
	for _, host := range slices.Concat(simSites, simAddresses, []string{"edge.test", "door.test", "lab-shop.edge.test", simFront}) {
		taker, _, _ := r.Request(&url.URL{Scheme: "http", Host: host + ":" + r.Door(route.EntryPoint), Path: "/" + strings.TrimPrefix(path, "/")})
		s.expect(taker != route, "%s asks for the password in the clear, at %s%s", r.Unit.Name(), host, path)
	}
}

// mayBeShops reports whether the name lab-shop may be kept from other models.
func (s *simulation) mayBeShops() bool {
	return !s.routes.surely(func(v *simValue) bool { return v.config == nil }) || s.apps["shop"] != nil
}

// checkImpostor checks that a settled unit serves no other model under the name of an application
// that is here, or under a key of the routes option.
func (s *simulation) checkImpostor(r *simReplica) {
	taken := s.routes.surely(func(v *simValue) bool { return v.config != nil }) ||
		slices.ContainsFunc(s.relations, func(rel *simRelation) bool { return rel.app.Name() == "shop" && rel.live() && !rel.unreadable })
	for sender := range s.senders() {
		if request, _ := find(r.Serves(), sender); taken && sender.isImpostor() && sender.wants != nil {
			s.saw(simSawImpostor, true)
			s.expect(request == nil, "%s serves %s as lab-shop", r.Unit.Name(), sender)
		}
	}
}

// guardStatuses checks that a settled unit says why a route is closed, or a guard covers nothing.
// It returns the statuses that those reasons lead to.
func (s *simulation) guardStatuses(r *simReplica) (names []hooks.StatusName) {
	status := r.Unit.Status()
	says := func(words string, possible bool, name hooks.StatusName) bool {
		said := strings.Contains(status.Message, words)
		s.expect(possible || !said, "%s has no cause to say %q: %v", r.Unit.Name(), words, status)
		if said {
			names = append(names, name)
		}
		return said
	}
	providerAway := !s.forwardAuth.now().valid() || s.anyRefused()
	hasPassword := s.auth.now().basic || !s.auth.surely(func(v *simValue) bool { return !v.basic })
	says("provider is related again", providerAway, hooks.StatusWaiting)
	s.saw(simSawProviderGone, says("provider has", providerAway, hooks.StatusBlocked))
	s.saw(simSawBypass, says("behind authentication", hasPassword || s.apps["forward-auth"] != nil, hooks.StatusBlocked))
	s.saw(simSawPasswordWaits, says("no password is asked for without TLS", hasPassword, hooks.StatusWaiting))
	says("the authority is gone", s.authority() == nil && s.apps[plan.CertificatesEndpoint] != nil, hooks.StatusBlocked)
	says("the last authority's", s.authority() != nil, hooks.StatusWaiting)
	stray := says("has never matched", !s.routes.surely(func(v *simValue) bool { return v.allow == nil }), hooks.StatusBlocked)
	s.expect(stray || s.apps["shop"] != nil || !s.routes.surely(func(v *simValue) bool { return v.allow != nil }),
		"%s does not say that lab-shop matches nothing: %v", r.Unit.Name(), status)
	for _, route := range r.Serves().Routes {
		// Where TLS is served, a plain router is closed to the hosts that have yet to get it.
		inUse := route.TLS || route.TCP || len(r.Serves().Certificates) == 0
		// A former port that would lead round a password is closed, and stays for as long as Juju refuses the move.
		inUse = inUse && (!simFormer.MatchString(route.Router) || !s.anyRefused())
		s.expect(!route.Closed || !inUse || status.Name != hooks.StatusActive, "%s has closed %s, and is %v", r.Unit.Name(), route.Router, status)
	}
	return names
}
