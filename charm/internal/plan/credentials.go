package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// Secrets is what the dynamic file has that unit state may not. The file repeats them
// in a form that is easy to read back, which spares a quick hook from asking Juju.
type Secrets struct {
	Users []string `json:"users,omitempty"`
	// Serial is [Shared.Secrets] as of Users.
	Serial int `json:"serial,omitempty"`
	// Keys are in PEM, by the ID of the public key.
	Keys map[string]string `json:"keys,omitempty"`
	// Placeholder is a self-signed certificate for when there is no other.
	Placeholder traefikcfg.Certificate `json:"placeholder"`
}

// credentials are the passwords and certificates that a unit serves with.
type credentials struct {
	Secrets
	// certificates are those that should be served, and pairs those whose keys are at hand.
	certificates []Certificate
	pairs        []traefikcfg.Certificate
	// asked are the names that the authority is asked for.
	asked []string
	// parsed has the keys in each text that was searched for one, by their IDs.
	parsed map[string]map[string]string

	// secure says that the application serves TLS, whether or not this unit can.
	secure bool
	// lacking says that this unit cannot serve as its peers do, and must take no traffic.
	lacking bool
	// behind says that it serves all that is published, but lacks the key for what is next.
	behind  bool
	reasons reasons
}

// find gets the users and the certificates' keys from wherever they are nearest.
func (c *credentials) find(q *inquiry, t *terms, accepted *Accepted) {
	c.secure = len(c.certificates) > 0
	if q.Workload == nil {
		return
	}
	c.Placeholder = q.Workload.Secrets.Placeholder
	leaving := slices.Clone(t.Retired)
	for i := range c.certificates {
		cert := &c.certificates[i]
		// One that only a departing URL needs will not be issued again, should its key be lost.
		if i > 0 && !cert.Own && !cert.isForAny(c.asked) {
			leaving = append(leaving, *cert)
		} else {
			c.findKey(q, t, cert)
		}
	}
	if c.lacking && !publishesHTTPS(t, accepted) {
		c.lacking, c.behind, c.secure = false, true, len(c.pairs) > 0
	}
	for i := range leaving {
		// A URL that is on its way out is no reason to take a replica out of service.
		key, _ := c.privateKey(q, t, &leaving[i])
		if key != "" {
			c.addPair(&leaving[i], key, q.Now)
		}
	}
	c.findUsers(q, t)
	if !c.secure && t.tls.meant && certificateUnread(q.Facts) {
		c.secure, c.lacking = true, true
		c.reasons.add(Waiting, "cannot read the certificates relation or its private key, so this unit takes no traffic yet")
	}
}

// publishesHTTPS reports whether any URL says https, or none has been published at all.
func publishesHTTPS(t *terms, accepted *Accepted) bool {
	for now := range t.everyWhereabouts(accepted) {
		if now.published.Scheme == state.HTTPS {
			return true
		}
	}
	return accepted.Own[gatewayName].Published == nil
}

// certificateUnread reports whether there may be an issued certificate that a new
// table has been unable to read.
func certificateUnread(f *Facts) bool {
	return f.Held.Own[gatewayName].Published == nil && slices.ContainsFunc(f.Held.Reports, func(r state.Report) bool {
		return r.Relation.Endpoint == CertificatesEndpoint && r.Unreadable
	})
}

// findUsers finds none if they cannot be had, and then no password opens a route.
func (c *credentials) findUsers(q *inquiry, t *terms) {
	found := q.Workload.Secrets
	switch {
	case !t.Settings.Good.Auth.Basic:
		return
	case t.judged != nil && !t.Settings.Invalid(options.GroupAuth):
		c.Users, c.Serial = t.judged.Users, t.Secrets
		return
	case q.untouched() && found.Serial == t.Secrets && len(found.Users) > 0:
		c.Users, c.Serial = found.Users, found.Serial
		return
	}
	held, err := q.heldSecrets()
	c.Users, c.Serial = held.Users, held.Serial
	if len(c.Users) == 0 {
		c.Users, c.Serial = found.Users, -1 // The next hook asks again.
	}
	if err != nil {
		c.reasons.fail(fmt.Errorf("cannot read the last good basic_auth_user: %w", err))
		c.lacking = c.lacking || len(c.Users) == 0
	}
}

func (c *credentials) addPair(cert *Certificate, key string, now time.Time) {
	if c.Keys == nil {
		c.Keys = map[string]string{}
	}
	c.Keys[cert.KeyID] = key
	c.pairs = append(c.pairs, traefikcfg.Certificate{Chain: cert.Chain, Key: key, Expired: now.After(cert.NotAfter)})
}

func (c *credentials) findKey(q *inquiry, t *terms, cert *Certificate) {
	switch key, err := c.privateKey(q, t, cert); {
	case err != nil:
		c.lacking = true
		c.reasons.fail(fmt.Errorf("cannot read the private key of %s: %w", cert.source(), err))
	case key == "":
		// A single unit has no peer to leave the traffic to, and serves what it can.
		c.lacking = c.lacking || q.Role.Replicated
		c.reasons.add(Blocked, fmt.Sprintf("the private key of %s is no longer in Juju's secrets, so it is not served", cert.source()))
	default:
		c.addPair(cert, key, q.Now)
	}
}

// privateKey returns a certificate's key in PEM, or "" if it is lost.
func (c *credentials) privateKey(q *inquiry, t *terms, cert *Certificate) (string, error) {
	id := cert.KeyID
	switch found := q.Workload.Secrets.Keys[id]; {
	case found != "" && (q.untouched() || c.keyIn(found, id) != ""):
		return found, nil
	case !cert.Own:
		return q.key(id)
	case t.judged != nil && c.keyIn(t.judged.Key, id) != "":
		return c.keyIn(t.judged.Key, id), nil
	}
	held, err := q.heldSecrets()
	return c.keyIn(held.Key, id), err
}

// keyIn returns the key with an ID from among those in PEM text, or "".
func (c *credentials) keyIn(text, id string) string {
	if c.parsed == nil {
		c.parsed = map[string]map[string]string{}
	}
	if c.parsed[text] == nil {
		c.parsed[text] = map[string]string{}
		keys, _ := pki.ParseKeys(text) // What cannot be read has no key.
		for _, key := range keys {
			c.parsed[text][pki.KeyID(key.Public())], _ = pki.EncodeKey(key)
		}
	}
	return c.parsed[text][id]
}

// A HeldChange is new content for the secret that keeps the secret part of the last
// good options, for when they are no longer good.
type HeldChange struct {
	// Was is what the secret holds now, or why that could not be read.
	Was  Reply[options.Secrets]
	Next options.Secrets
}

// heldChange returns what a leader that has judged the options is to keep of them. Followers
// have the hashes and keys from there, and learn of a change by its serial number in the table.
func heldChange(q *inquiry, t *terms) *HeldChange {
	hasSecrets := func(s *Shared) bool {
		return s.Settings.Good.Auth.Basic || s.Settings.Good.TLS != nil || slices.ContainsFunc(s.Retired, func(c Certificate) bool { return c.Own })
	}
	if t.judged == nil || !q.Role.Leader || !hasSecrets(&q.Shared) && !hasSecrets(&t.Shared) {
		return nil
	}
	held, err := q.heldSecrets()
	change := &HeldChange{Was: Reply[options.Secrets]{held, err}, Next: *t.judged}
	next := &change.Next
	if t.Settings.Invalid(options.GroupAuth) {
		next.Users = held.Users
		// A file as new as the secret may have users that an earlier hook failed to store.
		if q.untouched() && q.Workload.Secrets.Serial == held.Serial && len(q.Workload.Secrets.Users) > 0 {
			next.Users = q.Workload.Secrets.Users
		}
	}
	if t.Settings.Invalid(options.GroupTLS) {
		next.Key = held.Key
	}
	var keys credentials
	for _, cert := range t.Retired {
		if cert.Own && keys.keyIn(next.Key, cert.KeyID) == "" {
			next.Key += keys.keyIn(held.Key, cert.KeyID)
		}
	}
	next.Serial = held.Serial
	if !slices.Equal(next.Users, held.Users) || next.Key != held.Key {
		next.Serial = max(held.Serial, t.Secrets) + 1
	}
	if err == nil {
		t.Secrets = next.Serial
	}
	return change
}
