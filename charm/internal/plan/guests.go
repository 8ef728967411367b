package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/site"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// This file says which keys of the routes option are a sender's.
//
// An application in this model has Juju's names, and so the key "<model>-<name>". A guest, which
// is an application in another model, names itself. It cannot take the name of an application
// here, a key under this model's name, or a key that another model had first.

// A Guest is how an application of another model was first served.
type Guest struct {
	// Model is [state.Route.Foreign], and Name the application's own name for itself.
	Model string `json:"model"`
	Name  string `json:"name,omitempty"`
	// Key is "<its model>-<its name>". It is empty once the guest has had to give that up.
	Key string `json:"key,omitempty"`
}

// key returns a route's key in the routes option.
func key(r *state.Route) string { return site.Key(r.Prefix) }

// appKey returns a key without any unit's number. No application's name ends in one.
func appKey(key string) string {
	rest := strings.TrimRight(key, "0123456789")
	if rest != key && strings.HasSuffix(rest, "-") {
		return rest[:len(rest)-1]
	}
	return key
}

// keyOf returns the key of the application that Juju has by this name.
func (u Unit) keyOf(app string) string { return site.Key(u.Model + "-" + app) }

// namesItself reports whether a route has a name that is not Juju's. Besides a guest's, that is
// one which an earlier charm accepted, and which is held.
func (u Unit) namesItself(r *state.Route) bool {
	return r.Foreign != "" || r.Model != u.Model || appOf(r.Name) != r.App
}

func (u Unit) senderOf(r *state.Route) site.Sender {
	sender := site.Sender{Key: key(r), IPs: r.IPs}
	if r.Unit != "" {
		sender.AppKey = appKey(sender.Key)
	}
	if u.namesItself(r) {
		sender.OtherKey = u.keyOf(r.App)
	}
	return sender
}

// senderNamed returns the keys of a tenant, or of an application that has no route. A guest's
// tenant has the settings of the guest's own key, unless there are any under Juju's name for it.
func (s *Shared) senderNamed(proxy Unit, app string) site.Sender {
	jujus, own := proxy.keyOf(app), s.Guests[app].Key
	if _, set := s.Settings.Good.Routes[jujus]; set || own == "" {
		return site.Sender{Key: jujus, OtherKey: own}
	}
	return site.Sender{Key: own, OtherKey: jujus}
}

// senders returns everyone whom a key of the routes option may mean, served or not yet.
func (s *Shared) senders(proxy Unit, a *Accepted) (senders []site.Sender) {
	named := map[state.Relation]bool{}
	for i := range a.Routes {
		senders, named[a.Routes[i].Relation] = append(senders, proxy.senderOf(&a.Routes[i])), true
	}
	for _, r := range a.Reports {
		if asksForRoutes(r.Relation.Endpoint) && !named[r.Relation] && r.App != "" {
			senders = append(senders, s.senderNamed(proxy, r.App))
		}
	}
	return senders
}

// localKeys returns the keys of the proxy, and of the applications of its model that ask for routes.
func (u Unit) localKeys(a *Accepted) map[string]bool {
	keys := map[string]bool{u.keyOf(u.App()): true}
	for _, r := range a.Reports {
		if asksForRoutes(r.Relation.Endpoint) && r.Foreign == "" && r.App != "" {
			keys[u.keyOf(r.App)] = true
		}
	}
	return keys
}

// hasStrangers reports whether any sender may name itself.
func (u Unit) hasStrangers(a *Accepted) bool {
	for i := range a.Routes {
		if u.namesItself(&a.Routes[i]) {
			return true
		}
	}
	return slices.ContainsFunc(a.Reports, func(r state.Report) bool { return r.Foreign != "" })
}

// namedKeys returns the applications' keys that the routes option names.
func (s *Shared) namedKeys() map[string]bool {
	named := map[string]bool{}
	for _, key := range s.Settings.Sites().Named() {
		named[appKey(key)] = true
	}
	return named
}

// meetGuests brings [Shared.Guests] up to date with what is accepted.
func (s *Shared) meetGuests(f *Facts, a *Accepted) {
	if len(s.Guests) == 0 && !f.Unit.hasStrangers(a) {
		return
	}
	guests, named, local := map[string]Guest{}, s.namedKeys(), f.Unit.localKeys(a)
	maps.Copy(guests, s.Guests)
	related := map[string]string{} // the model of each guest that is related
	for _, r := range a.Reports {
		// Until Juju has said which model a relation is with, Foreign is only the guest's name.
		if r.Foreign != "" && r.Foreign != r.App {
			related[r.App] = r.Foreign
		} else if r.Foreign != "" {
			related[r.App] = cmp.Or(related[r.App], guests[r.App].Model, r.App)
		}
	}
	holders := map[string]string{} // the model that is served under each key
	for i := range a.Routes {
		r := &a.Routes[i]
		if known := guests[r.App].Key; r.Foreign == "" || known != "" && known != appKey(key(r)) {
			continue
		}
		related[r.App] = cmp.Or(related[r.App], guests[r.App].Model, r.Foreign) // Its route outlasts its relation by a hook.
		g := Guest{Model: related[r.App], Name: guests[r.App].Name, Key: appKey(key(r))}
		if r.Model != "" && (g.Name == "" || guests[r.App].Key == "") { // An adopted route may have only its prefix.
			g.Name = appOf(r.Name)
		}
		guests[r.App], holders[g.Key] = g, g.Model
	}
	for app, g := range guests {
		g.Model = cmp.Or(related[app], g.Model)
		ours := local[g.Key] || named[g.Key] && g.Key == f.Unit.keyOf(g.Name)
		if ours || cmp.Or(holders[g.Key], g.Model) != g.Model {
			g.Key = ""
		}
		guests[app] = g
		if related[app] != "" {
			continue
		}
		guarded, closed := f.Providers.ForwardAuth.Verdict(func(name string) bool { return name == g.Name })
		if holders[g.Key] != "" || !named[g.Key] && !guarded && !closed { // Its successor is served, or nothing names it.
			delete(guests, app)
		}
	}
	s.Guests = guests
}

const kindName = "name"

// nameClaim is needed by a route that names itself. The routes of one model share it.
func (s *Shared) nameClaim(r *state.Route) state.Claim {
	return state.Claim{Kind: kindName, Name: appKey(key(r)), Share: cmp.Or(s.Guests[r.App].Model, r.Foreign, r.App)}
}

// reservedNames returns the names that no guest may have, or only those of one model.
func (s *Shared) reservedNames(f *Facts) (claims []state.Claim) {
	if !f.Unit.hasStrangers(&f.Held) {
		return nil
	}
	local, holders := f.Unit.localKeys(&f.Held), map[string]string{}
	for key := range local {
		claims = append(claims, state.Claim{Kind: kindName, Name: key, Why: "is that of an application in this model"})
	}
	for _, app := range slices.Sorted(maps.Keys(s.Guests)) {
		holders[s.Guests[app].Key] = s.Guests[app].Model
	}
	for key := range s.namedKeys() {
		switch {
		case local[key]:
		case holders[key] != "":
			claims = append(claims, state.Claim{
				Kind: kindName, Name: key, Share: holders[key], Why: "stays with the model that first had it, until its key is removed from routes",
			})
		case strings.HasPrefix(key, f.Unit.keyOf("")):
			claims = append(claims, state.Claim{Kind: kindName, Name: key, Why: "is a key of routes under this model's name"})
		}
	}
	return claims
}

// checkName refuses a guest's route under another name than the one that it was first served by.
// It would otherwise shed the guards of that name.
func (s *Shared) checkName(r *state.Route) error {
	known := s.Guests[r.App].Key
	if r.Foreign != "" && known != "" && appKey(key(r)) != known {
		return state.Faultf("name", "%s is known here as %s, and cannot become %s", r.App, known, r.Prefix)
	}
	return nil
}

// noteMatches brings [Shared.Matched] up to date with who is related.
func (s *Shared) noteMatches(proxy Unit, a *Accepted) {
	option, matched := s.Settings.Sites(), map[string]bool{}
	for _, key := range s.Matched {
		matched[key] = true
	}
	for key := range option.Routes {
		if !matched[key] && key != site.Every && !option.IsCharmless(key) {
			for _, sender := range s.senders(proxy, a) {
				matched[sender.Key], matched[sender.AppKey], matched[sender.OtherKey] = true, true, true
			}
			break
		}
	}
	maps.DeleteFunc(matched, func(key string, _ bool) bool {
		_, given := option.Routes[key]
		return !given
	})
	s.Matched = slices.Sorted(maps.Keys(matched))
}

// strayGuards returns, sorted, the keys that have a guard and have never matched an application.
func (s *Shared) strayGuards(unused []string) []string {
	option := s.Settings.Sites()
	return slices.DeleteFunc(slices.Clone(unused), func(key string) bool {
		_, matched := slices.BinarySearch(s.Matched, key)
		return matched || option.IsCharmless(key) || !option.Guards(key)
	})
}
