package simulation

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
)

var (
	// simFormer marks the router of an address that a route is leaving.
	simFormer = regexp.MustCompile(`holdfast-former-\d+-`)
	// simCopy also marks the router that takes the proxy's password off a request, and a TLS twin.
	simCopy = regexp.MustCompile(`holdfast-former-\d+-|holdfast-unasked-|-tls$`)
)

// isFor reports whether the route was made from a request.
func isFor(r *fake.ServedRoute, request *simRequest) bool {
	return r.Mark == request.mark || request.kind == simV1 && r.Mark == "" && simCopy.ReplaceAllString(r.Router, "") == request.claim()
}

// find returns the latest of a sender's possible requests that is served, and its
// route. For a unit of ingress, that is the route that it is a backend of.
func find(v *fake.Served, sender *simSender) (*simRequest, *fake.ServedRoute) {
	for _, request := range slices.Backward(sender.possible) {
		for i := range v.Routes {
			if r := &v.Routes[i]; isFor(r, request) || slices.Contains(r.Backends, request.mark) {
				return request, r
			}
		}
	}
	return nil, nil
}

// ownRoute returns the route of a served request that is not at a former address.
func ownRoute(v *fake.Served, request *simRequest) *fake.ServedRoute {
	return &v.Routes[slices.IndexFunc(v.Routes, func(r fake.ServedRoute) bool {
		return isFor(&r, request) && !simFormer.MatchString(r.Router)
	})]
}

// balances reports whether a relation's units are what its route is served from.
func balances(v *fake.Served, rel *simRelation) bool {
	request, _ := find(v, rel.senders[0])
	return request != nil && request.kind == simV2
}

// urls returns what the proxy has published on a relation: by the name of each
// unit, or under "" for an application.
func (s *simulation) urls(rel *simRelation) map[string]string {
	text := rel.AppBag(s.proxy.App)["ingress"]
	if text == "" {
		return nil
	}
	if rel.endpoint == plan.IngressEndpoint {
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

// publishesHTTPS reports whether any relation has been told to use HTTPS.
func (s *simulation) publishesHTTPS() bool {
	return slices.ContainsFunc(s.relations, func(rel *simRelation) bool {
		bag := rel.AppBag(s.proxy.App)
		return rel.live() && (bag["scheme"] == "https" || strings.Contains(bag["ingress"], "https://"))
	})
}

// url returns what the proxy has published for a sender, or "".
func (s *simulation) url(sender *simSender) string {
	if sender.isBackend() || sender.rel.endpoint == plan.RouteEndpoint {
		return ""
	}
	for name, url := range s.urls(sender.rel) {
		if sender.rel.senderNamed(name) == sender {
			return url
		}
	}
	return ""
}
