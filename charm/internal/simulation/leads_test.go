package simulation

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
)

// checkURLsLead checks that every published URL leads through the Service to its own
// sender, with its guards, on every replica that takes traffic.
func (s *simulation) checkURLsLead(when any) {
	for _, rel := range s.relations {
		if rel.endpoint == plan.RouteEndpoint || rel.Life() != harness.Alive {
			continue
		}
		urls := s.urls(rel)
		for _, name := range slices.Sorted(maps.Keys(urls)) {
			sender := rel.senderNamed(name)
			for _, r := range s.takingTraffic() {
				err := s.follow(r, sender, urls[name])
				s.expect(err == nil, "after %v, the URL %s of %s is dead on %s: %v", when, urls[name], sender, r.Unit.Name(), err)
			}
		}
	}
}

// senderNamed returns the sender whose URL is under a name in our answer.
func (r *simRelation) senderNamed(name string) *simSender {
	if name == "" {
		return r.senders[0]
	}
	_, number, _ := strings.Cut(name, "/")
	return r.senders[fake.Must(strconv.Atoi(number))]
}

// takingTraffic returns the replicas that are ready, and that the Service selects.
func (s *simulation) takingTraffic() (replicas []*simReplica) {
	for _, u := range s.proxy.Units() {
		if s.proxy.Containers[u.Name()] == nil || s.proxy.Containers[u.Name()].Unit != u {
			continue
		}
		r, selective := s.replica(u), s.proxy.Service.Exists && s.proxy.Service.Spec.ServingOnly
		if r.Serves().Ready && (!selective || s.proxy.Pod(u).Labelled) && !s.excusedByRemoval(r) {
			replicas = append(replicas, r)
		}
	}
	return replicas
}

// follow returns why a request for a URL would not reach a sender through one replica.
func (s *simulation) follow(r *simReplica, sender *simSender, text string) error {
	u := s.throughUpstream(fake.ParseURL(text))
	if u == nil || s.excusedByRefusal(sender) || s.excusedByOwner(sender) {
		return nil
	}
	for range 2 {
		port := fake.Must(strconv.Atoi(u.Port()))
		route, redirect, err := r.Request(u)
		// A spare port with no router is as deaf as one that is closed.
		spare := u.Scheme == "tcp" && s.proxy.Service.Target(port) != port
		heard := r.listens(s.proxy.Service.Target(port)) && (!spare || err == nil)
		switch excused := s.excusedByService(); {
		case excused && !heard:
			return nil
		case !excused && !s.reaches(u):
			return fmt.Errorf("the Service does not forward %s", u.Host)
		}
		switch secure := u.Scheme == "https"; {
		case secure && s.isStranded(u.Hostname()) && len(r.Serves().Certificates) == 0: // See excusedByLostKey.
			return nil
		case secure && r.keyless() && !s.excusedByLostKey():
			return errors.New("there is no certificate")
		}
		if redirect != nil && u.Hostname() == simFront {
			return errors.New("the upstream's request is redirected")
		}
		if redirect != nil {
			u = redirect
			continue
		}
		if err == nil {
			err = s.checkArrival(r, sender, route)
		}
		if err != nil && s.excusedBySwap(sender) {
			return nil
		}
		return err
	}
	return errors.New("it is redirected again and again")
}

func (s *simulation) checkArrival(r *simReplica, sender *simSender, route *fake.ServedRoute) error {
	i := slices.IndexFunc(sender.possible, func(request *simRequest) bool { return isFor(route, request) })
	if i < 0 {
		return fmt.Errorf("it leads to %+v", *route)
	}
	if !route.Closed {
		s.checkGuard(r, sender, sender.possible[i], route)
	}
	return nil
}

// throughUpstream returns a request as it comes to the proxy, or nil if it is for an
// upstream that the operator has removed.
func (s *simulation) throughUpstream(u *url.URL) *url.URL {
	if u.Hostname() != simFront {
		return u
	}
	for _, rel := range s.proxy.Relations(plan.UpstreamEndpoint) {
		if asked := rel.AppBag(s.proxy.App); rel.Life() == harness.Alive && asked["port"] != "" {
			_, path, _ := strings.Cut(u.Path[1:], "/")
			scheme := map[bool]string{false: "http", true: "https"}[asked["scheme"] == `"https"`]
			return &url.URL{Scheme: scheme, Host: simFront + ":" + asked["port"], Path: "/" + path}
		}
	}
	return nil
}

// reaches reports whether a connection gets to the pods. Each hostname that the operator
// has ever given is taken to name the Service.
func (s *simulation) reaches(u *url.URL) bool {
	lb := s.proxy.Service
	if slices.Contains(simAddresses, u.Hostname()) && u.Hostname() != lb.Address {
		return false
	}
	if lb.Exists {
		return lb.HasPort(fake.Must(strconv.Atoi(u.Port())))
	}
	return slices.ContainsFunc(s.proxy.Units(), func(unit *harness.Unit) bool { return slices.Contains(unit.Ports(), u.Port()+"/tcp") })
}

// simAddresses are those that the cloud gives the Service.
var simAddresses = []string{fake.Address, "192.0.2.20", "lb.cloud.test"}
