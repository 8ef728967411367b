package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// Secrets is what the dynamic file has that unit state may not. The file repeats them
// in a form that is easy to read back, which spares a quick hook from asking Juju.
type Secrets struct {
	Users []string `json:"users,omitempty"`
	// Keys are in PEM, by the ID of the public key.
	Keys map[string]string `json:"keys,omitempty"`
	// Placeholder is a self-signed certificate for when there is no other.
	Placeholder traefikcfg.Certificate `json:"placeholder"`
}

// credentials are the passwords and certificates that a unit serves with.
type credentials struct {
	Secrets
	// names are all that an issued certificate would be of use for.
	names []string
	// certificates are those that should be served, and pairs those whose keys are at hand.
	certificates []Certificate
	pairs        []traefikcfg.Certificate
	// parsed has the keys in each text that was searched for one, by their IDs.
	parsed map[string]map[string]string

	// secure says that the application serves TLS, whether or not this unit can.
	secure bool
	// lacking says that this unit cannot serve as its peers do, and must take no traffic.
	lacking bool
	reasons reasons
}

// findCredentials gets the users and keys from wherever they are nearest.
func findCredentials(q *inquiry, t *terms, accepted *Accepted) (c credentials) {
	if q.Providers.Authority != nil {
		c.names = append(t.order(accepted).inUse(), t.host())
	}
	c.certificates = t.certificates(q.Facts, c.names...)
	if c.secure = len(c.certificates) > 0; q.Workload == nil {
		return c
	}
	c.Placeholder = q.Workload.Secrets.Placeholder
	c.findUsers(q, t)
	for i := range c.certificates {
		c.findKey(q, t, &c.certificates[i])
	}
	if !c.secure && certificateUnread(q.Facts) {
		c.secure, c.lacking = true, true
		c.reasons.add(Waiting, "cannot read the certificates relation or its private key, so this unit takes no traffic yet")
	}
	return c
}

// certificateUnread reports whether there may be an issued certificate that a unit
// with no history has been unable to read.
func certificateUnread(f *Facts) bool {
	if f.Leaders != nil || strings.HasPrefix(f.Memory.Base, "http:") || f.Memory.Upstream {
		return false // The leader, or the unit's own past, shows that there was none.
	}
	return slices.ContainsFunc(f.Held.Reports, func(r Report) bool {
		return r.Relation.Endpoint == CertificatesEndpoint && r.Unreadable
	})
}

// findUsers finds none if they cannot be had, and then no password opens a route.
func (c *credentials) findUsers(q *inquiry, t *terms) {
	found := q.Workload.Secrets.Users
	switch {
	case !t.Settings.Good.Auth.Basic:
		return
	case t.judged != nil && !t.Settings.Invalid(options.GroupAuth):
		c.Users = t.judged.Users
		return
	case t.judged == nil && len(found) > 0:
		c.Users = found
		return
	}
	held, err := q.heldSecrets()
	if c.Users = held.Users; len(c.Users) == 0 {
		c.Users = found
	}
	if err != nil {
		c.reasons.fail(fmt.Errorf("cannot read the last good basic_auth_user: %w", err))
		c.lacking = c.lacking || len(c.Users) == 0
	}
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
		if c.Keys == nil {
			c.Keys = map[string]string{}
		}
		c.Keys[cert.KeyID] = key
		c.pairs = append(c.pairs, traefikcfg.Certificate{Chain: cert.Chain, Key: key})
	}
}

// privateKey returns a certificate's key in PEM, or "" if it is lost.
func (c *credentials) privateKey(q *inquiry, t *terms, cert *Certificate) (string, error) {
	id := cert.KeyID
	switch found := q.Workload.Secrets.Keys[id]; {
	case found != "" && (q.untouched() || c.keyIn(found, id) != ""):
		return found, nil
	case !cert.own:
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

// heldChange returns what a leader that has judged the options is to keep of them.
func heldChange(q *inquiry, t *terms) *HeldChange {
	hasSecrets := func(v *options.Values) bool { return v.Auth.Basic || v.TLS != nil }
	if t.judged == nil || !q.Role.Leader || !hasSecrets(&q.Memory.Settings.Good) && !hasSecrets(&t.Settings.Good) {
		return nil
	}
	held, err := q.heldSecrets()
	change := &HeldChange{Was: Reply[options.Secrets]{held, err}, Next: *t.judged}
	if t.Settings.Invalid(options.GroupAuth) {
		change.Next.Users = held.Users
	}
	if t.Settings.Invalid(options.GroupTLS) {
		change.Next.Key = held.Key
	}
	return change
}
