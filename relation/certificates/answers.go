package certificates

import (
	"cmp"
	"crypto/x509"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/internal/quote"
	"github.com/holdfast-ingress/holdfast/relation/internal/wire"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// answers is what a provider has said to all the requests of a [Set].
type answers struct {
	Certs    []granted
	Failures []failure
}

// granted is one good certificate. It repeats what routine hooks need of its leaf,
// so that they parse none.
type granted struct {
	Leaf    string   `json:"leaf"` // in PEM
	Issuers string   `json:"-"`    // the rest of the chain
	CA      string   `json:"-"`
	Names   []string `json:"names"`
	KeyID   string   `json:"key"`
	From    int64    `json:"from"` // Unix time
	Until   int64    `json:"until"`
	Request string   `json:"request,omitempty"` // the digest of the request that it answers
	// Held says that it is no longer in the provider's bag, or no longer good there.
	Held bool `json:"held,omitempty"`
}

// failure is an answer that is no certificate to serve.
type failure struct {
	Request string   `json:"request"`
	Names   []string `json:"names"`
	Reason  string   `json:"reason"`
	Spent   bool     `json:"spent,omitempty"` // A new request would mend it.
	Revoked bool     `json:"revoked,omitempty"`
}

func grant(chain []*x509.Certificate, ca, request string) granted {
	leaf := chain[0]
	return granted{
		Leaf: pki.EncodeCertificates(leaf), Issuers: pki.EncodeCertificates(chain[1:]...), CA: ca, Request: request,
		Names: pki.Names(leaf), KeyID: pki.KeyID(leaf.PublicKey), From: leaf.NotBefore.Unix(), Until: leaf.NotAfter.Unix(),
	}
}

func (g *granted) renewAt() time.Time {
	return renewalTime(time.Unix(g.From, 0), time.Unix(g.Until, 0))
}

// decodeAnswers judges each answer by itself. The bag as a whole is at fault only
// if it has no good answer, and a bad one that is to no request that can be told. With perUnit,
// the bag also answers other units' requests, which are no failures of ours.
func decodeAnswers(bag hooks.Bag, keys Keyring, now time.Time, perUnit bool) (*answers, error) {
	var entries []entry
	var refusals []wireRefusal
	if err := wire.Field(bag, field, &entries, "a JSON list of certificates"); err != nil {
		return nil, err
	}
	stray := wire.Field(bag, refusalsKey, &refusals, "a JSON list of errors")
	var a answers
	fail := func(csr string, fault error, f failure) {
		request, err := pki.ParseRequest(csr)
		if err == nil && perUnit {
			if ours, err := keys.Holds(request.PublicKey); err == nil && !ours {
				return
			}
		}
		if err != nil || len(requestNames(request)) == 0 {
			stray = cmp.Or(stray, fault)
		} else if len(a.Failures) < 2*MaxNames {
			f.Request, f.Names, f.Reason = digest.Of(request.Raw), requestNames(request), quote.Line(f.Reason, 300)
			a.Failures = append(a.Failures, f)
		}
	}
	for _, e := range entries {
		cert, err := e.read(keys)
		if err == nil {
			err = e.lapse(cert, now)
		}
		switch _, isFault := errors.AsType[*state.Fault](err); {
		case err == nil:
			a.Certs = append(a.Certs, *cert)
		case isFault:
			fail(e.Request, err, failure{Reason: err.Error(), Spent: cert != nil, Revoked: cert != nil && e.Revoked})
		default:
			return nil, err
		}
	}
	for _, r := range refusals {
		fail(r.Request, state.Faultf(refusalsKey, "%s", r.reason()), failure{Reason: r.reason()})
	}
	if len(a.Certs) == 0 && stray != nil {
		return nil, stray
	}
	a.Failures = slices.DeleteFunc(a.Failures, func(f failure) bool { return a.answer(f.Request) != nil })
	return a.tidy(), nil
}

// answer returns the longest-lived certificate for a request, or nil.
func (a *answers) answer(request string) (best *granted) {
	for i := range a.Certs {
		if g := &a.Certs[i]; g.Request == request && (best == nil || g.Until > best.Until) {
			best = g
		}
	}
	return best
}

func (a *answers) failure(request string) *failure {
	if i := slices.IndexFunc(a.Failures, func(f failure) bool { return f.Request == request }); i >= 0 {
		return &a.Failures[i]
	}
	return nil
}

// merge returns a new reading with the certificates that only an earlier one has.
func merge(earlier, fresh *answers) *answers {
	merged := answers{Certs: slices.Clone(fresh.Certs), Failures: fresh.Failures}
	for _, g := range earlier.Certs {
		g.Held = true
		merged.Certs = append(merged.Certs, g)
	}
	return merged.tidy()
}

// tidy gives equal answers one form, in which each certificate is once.
func (a *answers) tidy() *answers {
	slices.SortStableFunc(a.Certs, func(x, y granted) int { return cmp.Or(slices.Compare(x.Names, y.Names), cmp.Compare(x.Leaf, y.Leaf)) })
	a.Certs = append([]granted(nil), slices.CompactFunc(a.Certs, func(x, y granted) bool { return x.Leaf == y.Leaf })...)
	a.Failures = append([]failure(nil), a.Failures...)
	return a
}

// storedAnswers has each issuer once, since most certificates share theirs.
type storedAnswers struct {
	Certs       []storedCert `json:"certs,omitempty"`
	Authorities []string     `json:"authorities,omitempty"`
	Failures    []failure    `json:"failures,omitempty"`
}

type storedCert struct {
	granted
	IssuersAt int `json:"issuers"` // an index of Authorities
	CAAt      int `json:"ca"`
}

func (a answers) MarshalJSON() ([]byte, error) {
	stored, at := storedAnswers{Failures: a.Failures}, map[string]int{}
	index := func(text string) int {
		if _, known := at[text]; !known {
			at[text], stored.Authorities = len(stored.Authorities), append(stored.Authorities, text)
		}
		return at[text]
	}
	for _, g := range a.Certs {
		stored.Certs = append(stored.Certs, storedCert{g, index(g.Issuers), index(g.CA)})
	}
	return json.Marshal(stored)
}

func (a *answers) UnmarshalJSON(text []byte) error {
	var stored storedAnswers
	if err := json.Unmarshal(text, &stored); err != nil {
		return err
	}
	*a = answers{Failures: stored.Failures}
	for _, c := range stored.Certs {
		if min(c.IssuersAt, c.CAAt) < 0 || max(c.IssuersAt, c.CAAt) >= len(stored.Authorities) {
			return errors.New("a stored certificate has lost its issuers")
		}
		c.Issuers, c.CA = stored.Authorities[c.IssuersAt], stored.Authorities[c.CAAt]
		a.Certs = append(a.Certs, c.granted)
	}
	return nil
}
