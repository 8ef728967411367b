package certificates

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/internal/wire"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// An Order is all that a [Set] asks for.
type Order struct {
	// Requests get a certificate each. A name that a wildcard among them covers is
	// left out, since ACME authorities refuse the two together.
	Requests []Request
	// Subject goes into every request, with the request's first name as its common name.
	Subject pkix.Name
	// Retry makes each request anew that was refused, or is inherited and unanswered.
	// It is heeded in a hook that checks our bag, such as update-status or a resync.
	Retry bool
	// Rotate makes every request anew, with a new key. Each name keeps its certificate meanwhile.
	// Set it in one hook only.
	Rotate bool
	// KeyType is that of a new key. With RSA, a key of another type is replaced unless the
	// provider has issued a certificate for it.
	KeyType KeyType
	// Serving has the [Issued.KeyID] of any certificate that the caller has kept from an
	// earlier provider. Those keys are not thrown away.
	Serving []string
}

// ownMark starts the unique identifier of a request that a Set made. Any other is
// inherited, from an earlier version or another charm.
const ownMark = "set-"

// Ask keeps the order's requests in our bag, and no others. One that is there stays,
// byte for byte, while it has a key of ours, the subject and just those names. It is
// replaced at update-status once its certificate is two thirds through its life, or
// with a new key once that has been revoked.
//
// An inherited request may have other names too, and stand for several of ours.
// Such a one is split when it is replaced, or as soon as it is refused.
//
// An invalid order, or one past [MaxNames], fails with relation.ErrInvalidRequest.
func (s *Set) Ask(order Order) error {
	wanted, err := order.tidy()
	if err != nil {
		return err
	}
	a, _ := s.answers()
	inputs := fmt.Sprint(wanted, order.Subject, order.KeyType, order.Rotate, len(a.Failures))
	scope := relation.AppBag
	if s.perUnit {
		scope = relation.UnitBag
	}
	return s.tracker.Publish(scope, inputs, func(current hooks.Bag) (hooks.Bag, error) {
		text := current[requestsKey]
		if text == "" {
			text = s.unitRequests()
		}
		existing, listed := parseSent(text)
		key, existing, err := s.chooseKey(existing, &order)
		if err != nil {
			return nil, err
		}
		existing = slices.DeleteFunc(existing, func(e sent) bool { return s.stale(&e, &order, wanted) })
		kept, missing := match(existing, wanted)
		if len(kept) == listed && len(missing) == 0 {
			return hooks.Bag{requestsKey: text}, nil
		}
		for _, names := range missing {
			request, err := newRequest(key, order.Subject, names)
			if err != nil {
				return nil, err
			}
			kept = append(kept, request)
		}
		encoded, err := json.Marshal(kept)
		return hooks.Bag{requestsKey: string(encoded)}, err
	})
}

// tidy returns the requests with no name that is needless, and none that another has in full.
func (o *Order) tidy() ([]Request, error) {
	if len(o.Requests) == 0 {
		return nil, errNoNames
	}
	all := map[string]bool{}
	for _, r := range o.Requests {
		if err := r.check(); err != nil {
			return nil, err
		}
		for _, name := range r.Names {
			all[name] = true
		}
	}
	var wanted []Request
	count := map[string]bool{}
	for _, r := range o.Requests {
		tidied := Request{Also: r.Also}
		for _, name := range r.Names {
			if wildcard := pki.Wildcard(name); (wildcard == name || !all[wildcard]) && !slices.Contains(tidied.Names, name) {
				tidied.Names, count[name] = append(tidied.Names, name), true
			}
		}
		if len(count) > MaxNames {
			return nil, wire.InvalidRequest(fmt.Errorf("cannot ask for certificates for more than the limit of %d names", MaxNames))
		}
		if len(tidied.Names) > 0 && !slices.ContainsFunc(wanted, func(w Request) bool { return covers(w.Names, tidied.Names) }) {
			wanted = append(wanted, tidied)
		}
	}
	return wanted, nil
}

func covers(names, wanted []string) bool { return len(pki.Uncovered(names, wanted)) == 0 }

// sent is a request that is in our bag.
type sent struct {
	*x509.CertificateRequest
	wire      wireRequest
	names     []string
	inherited bool
}

// parseSent returns the requests that can be read, and how many the text lists.
func parseSent(text string) (requests []sent, listed int) {
	var wires []wireRequest
	if json.Unmarshal([]byte(text), &wires) != nil {
		return nil, 0
	}
	for _, wire := range wires {
		if request, err := pki.ParseRequest(wire.Request); err == nil {
			own := slices.ContainsFunc(request.Subject.Names, func(attribute pkix.AttributeTypeAndValue) bool {
				return attribute.Type.Equal(uniqueIdentifier) && strings.HasPrefix(fmt.Sprint(attribute.Value), ownMark)
			})
			requests = append(requests, sent{request, wire, requestNames(request), !own})
		}
	}
	return requests, len(wires)
}

// stale reports whether a request must go even if its names are still wanted.
// Only the passing of time renews one, so a provider that answers with old
// certificates cannot keep the hooks going.
func (s *Set) stale(e *sent, order *Order, wanted []Request) bool {
	a, sender := s.answers()
	id, subject := digest.Of(e.Raw), pki.SubjectOf(order.Subject)
	answer, failure := a.answer(id), a.failure(id)
	switch {
	case pki.SubjectOf(e.Subject) != subject && (!e.inherited || subject != ""):
		return true
	case s.ledger.Hook().Event.Kind == hooks.UpdateStatus &&
		(failure != nil && failure.Spent || answer != nil && !s.ledger.Now().Before(answer.renewAt())):
		return true
	case !e.inherited || len(e.DNSNames) < 2:
		return order.Retry && failure != nil
	case failure != nil:
		return true // One of its names may be holding up the rest.
	case answer != nil || sender == nil || sender.Reading != state.Valid && sender.Reading != state.Empty:
		return false
	}
	// It is unanswered, perhaps for a name that is no longer wanted.
	var names []string
	for _, w := range wanted {
		names = slices.Concat(names, w.Names, w.Also)
	}
	return order.Retry || !covers(names, e.names)
}

// match returns the requests that stand for a wanted one, in the order that they
// had, and the names of each that is yet to be made.
func match(existing []sent, wanted []Request) (kept []wireRequest, missing [][]string) {
	used := make([]bool, len(existing))
	own := map[string]int{}
	key := func(names []string) string { return strings.Join(slices.Sorted(slices.Values(names)), " ") }
	for i, e := range existing {
		if !e.inherited {
			own[key(e.names)] = i
		}
	}
	for _, w := range wanted {
		all := slices.Concat(w.Names, pki.Uncovered(w.Names, w.Also))
		i, found := own[key(all)]
		if !found {
			i, found = own[key(w.Names)]
		}
		if !found {
			i = slices.IndexFunc(existing, func(e sent) bool { return e.inherited && covers(e.names, w.Names) })
		}
		if i >= 0 {
			used[i] = true
		} else {
			missing = append(missing, all)
		}
	}
	for i, e := range existing {
		if used[i] {
			kept = append(kept, e.wire)
		}
	}
	return kept, missing
}
