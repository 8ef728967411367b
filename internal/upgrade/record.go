package upgrade

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

type sender = state.Sender[json.RawMessage]

// record is one relation. Its senders had today's fields, less the binding.
type record struct {
	state.Record[json.RawMessage]
	ID       int    `json:"id"`
	Presence string `json:"reading"`
	// Answers are the URLs that were published. A unit's was under the name that it gave.
	Answers []struct {
		Name, URL string
		Unit      state.Unit
	}
}

func sound(records []*record) bool {
	return !slices.ContainsFunc(records, func(r *record) bool { return r == nil || !r.Sound() }) &&
		slices.IsSortedFunc(records, func(a, b *record) int { return cmp.Compare(a.ID, b.ID) })
}

func (old *record) convert(judged bool) *state.Record[json.RawMessage] {
	rec := &old.Record
	rec.Senders = slices.DeleteFunc(rec.Senders, func(s *sender) bool { return s.Reading == state.Gone })
	for _, s := range rec.Senders {
		if !judged || s.Reading == "inherited" {
			s.Reading = state.Unheard
		}
		convertCertificate(s)
		if place := placeOf(s); place != (state.Address{}) {
			s.Next = &place
		}
	}
	for _, answer := range old.Answers {
		s := rec.Sender(answer.Unit)
		if s == nil || answer.Name != "" && answer.Unit == "" {
			continue // The leader finds it in our bag.
		}
		// The URL may name a port or a host that the route was leaving.
		s.Published, s.Alias = &state.Address{URL: answer.URL}, answer.Name
		if s.Accepted != nil {
			s.Next = new(placeOf(s))
		}
	}
	return rec
}

// placeOf returns where a route was served, which was a field of its accepted request.
func placeOf(s *sender) state.Address {
	var route struct {
		Name  string
		Port  int
		Place state.Address
	}
	if s.Accepted == nil || json.Unmarshal(*s.Accepted, &route) != nil || route.Name == "" || route.Port == 0 {
		return state.Address{}
	}
	return route.Place
}

// convertCertificate turns the one certificate that format 1 kept into a list of one.
func convertCertificate(s *sender) {
	var one struct {
		Chain, CA, Request string
		RenewAt            int64 `json:"renew-at"`
	}
	if s.Accepted == nil || json.Unmarshal(*s.Accepted, &one) != nil || one.RenewAt == 0 {
		return
	}
	chain, err := pki.ParseCertificates(one.Chain)
	if err != nil {
		return
	}
	leaf := chain[0]
	s.Salvage, s.Accepted = nil, new(encode(map[string]any{
		"authorities": []string{pki.EncodeCertificates(chain[1:]...), one.CA},
		"certs": []any{map[string]any{
			"leaf": pki.EncodeCertificates(leaf), "issuers": 0, "ca": 1, "request": one.Request,
			"names": pki.Names(leaf), "key": pki.KeyID(leaf.PublicKey), "from": leaf.NotBefore.Unix(), "until": leaf.NotAfter.Unix(),
		}},
	}))
}
