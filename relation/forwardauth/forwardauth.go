// Package forwardauth is the requirer of the forward_auth interface, over which
// a proxy learns which applications' requests a service is to judge.
//
// It fails closed. An application that a provider has named stays guarded or closed,
// whatever becomes of that provider and its relation, until valid data leaves it out
// or the proxy calls [Requirer.Release].
package forwardauth

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/quote"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/internal/wire"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// A Service judges requests.
type Service struct {
	Address string   `json:"address,omitempty"`
	Headers []string `json:"headers,omitempty"` // to copy from its reply to the request
	Apps    []string `json:"apps,omitempty"`    // whose requests it judges
}

// A Verdict is what a proxy must do with an application's requests.
type Verdict int

// The verdicts, from the least strict.
const (
	Open    Verdict = iota // pass them on
	Guarded                // ask the service
	Closed                 // refuse them: a guard may be wanted, and none can be applied
)

// An Absence is why no service can be asked. It completes "the provider".
type Absence string

// The absences. Juju tells a charm that a suspended relation is broken, just like a removed one.
const (
	Present    Absence = ""
	Removed    Absence = "has been removed, or its relation is suspended"
	Unreadable Absence = "is on a relation that Juju will not show, as when that is suspended"
	Invalid    Absence = "has sent invalid data"
	Silent     Absence = "is related again, and is silent"
)

// A Requirer is a proxy's side of the relation.
type Requirer struct {
	ledger   *relation.Ledger
	tracker  *relation.Tracker[Service]
	provider *state.Sender[Service]
	// named has the applications that no valid data has left out since they were named.
	// It is in the table, and stored says that it has ever been.
	named  []string
	stored bool
}

// Require judges what the provider on the endpoint has sent.
func Require(l *relation.Ledger, endpoint string) (*Requirer, error) {
	tracker, err := relation.TrackSpec(l, endpoint, relation.Spec[Service]{
		Interface: "forward_auth", App: decode, Rules: state.Rules[Service]{Sticky: true},
	})
	if err != nil {
		return nil, err
	}
	r := &Requirer{ledger: l, tracker: tracker}
	for rec := range tracker.Live() {
		r.provider = cmp.Or(r.provider, rec.Sender(""))
	}
	r.stored = l.Shared(r.valueName(), &r.named)
	for _, rec := range tracker.Records {
		if ended := rec.Sender("").Served(); rec.Ended && ended != nil && !r.stored {
			r.named = ended.Apps
		}
	}
	if accepted := r.provider.Served(); accepted != nil {
		r.named = accepted.Apps
	}
	if r.provider != nil && r.provider.Salvage != nil {
		r.named = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.named, r.provider.Salvage.Apps))))
	}
	return r, r.store()
}

func (r *Requirer) valueName() string { return "named on " + r.tracker.Name }

func (r *Requirer) store() error {
	r.stored = r.stored || len(r.named) > 0
	if !r.stored {
		return nil
	}
	return r.ledger.Share(r.valueName(), r.named)
}

// Release forgets the applications that earlier providers named. Call it in every hook
// while the operator has forward auth turned off.
func (r *Requirer) Release() error {
	r.named = nil
	return r.store()
}

// Absence says why an application is [Closed].
func (r *Requirer) Absence() Absence {
	switch s := r.provider; {
	case s != nil && (s.Fault != nil || s.Salvage != nil):
		return Invalid
	case s.Served() != nil:
		return Present
	case s != nil && (s.Reading == state.Unread || s.Reading == state.Unreachable):
		return Unreadable
	}
	for range r.tracker.Live() {
		return Silent
	}
	return Removed
}

// Service returns the last accepted service, or the zero Service.
func (r *Requirer) Service() Service {
	if service := r.provider.Served(); service != nil {
		return *service
	}
	return Service{}
}

// Verdict returns the verdict on an application, which is the one that named
// reports true for.
func (r *Requirer) Verdict(named func(app string) bool) Verdict {
	s := r.provider
	switch {
	case s.Served() != nil && slices.ContainsFunc(s.Accepted.Apps, named):
		return Guarded
	case slices.ContainsFunc(r.named, named):
		return Closed
	case s != nil && s.Accepted == nil && s.Salvage == nil && s.Reading != state.Empty && s.Reading != state.Unheard:
		return Closed // it has sent something, and we cannot tell whom for
	}
	return Open
}

// Announce tells the provider which applications the proxy can guard. With nil
// it says nothing, as a proxy that will guard none should.
func (r *Requirer) Announce(apps []string) error {
	var text []byte
	if apps != nil {
		text, _ = json.Marshal(slices.Compact(append([]string{}, slices.Sorted(slices.Values(apps))...))) // strings cannot fail
	}
	return r.tracker.Set(hooks.Bag{"ingress_app_names": string(text)})
}

// decode returns, with a fault in any other field, the applications it names.
func decode(bag hooks.Bag) (*Service, error) {
	const wantList = "a JSON list of strings"
	var s Service
	if err := wire.Field(bag, "app_names", &s.Apps, wantList); err != nil || s.Apps == nil {
		return nil, state.Expected("app_names", wantList, bag["app_names"])
	}
	s.Apps = slices.Compact(slices.Sorted(slices.Values(s.Apps)))
	salvage := &Service{Apps: s.Apps}

	s.Address = strings.TrimSpace(bag["decisions_address"])
	_ = json.Unmarshal([]byte(s.Address), &s.Address) // it is normally plain, and may be quoted
	if _, ok := netname.ParseURL(s.Address); !ok {
		return salvage, state.Expected("decisions_address", "an http or https URL", s.Address)
	}
	if err := wire.Field(bag, "headers", &s.Headers, wantList); err != nil {
		return salvage, err
	}
	for _, header := range s.Headers {
		if !netname.Only(header, "-_.") {
			return salvage, state.Faultf("headers", "expected header names, got %s", quote.Value(header))
		}
	}
	if len(s.Headers) == 0 {
		s.Headers = nil
	}
	return &s, nil
}
