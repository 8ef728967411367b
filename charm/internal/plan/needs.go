package plan

import (
	"errors"
	"slices"

	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/charm/internal/traefikapi"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// Needs lists the facts that a plan lacks. Each costs a call or a process, so it is
// gathered only for a hook whose decision depends on it.
type Needs struct {
	Options     bool
	UserSecrets []string // by URI
	HeldSecrets bool
	Keys        []string // of the certificates relation, by the ID of the public key
	Trials      []Trial
	Ports       []PodPort
	Service     bool
	Fleet       bool
	Health      bool
}

// Any reports whether a fact is missing.
func (n *Needs) Any() bool {
	return n.Options || n.HeldSecrets || n.Service || n.Fleet || n.Health || len(n.Ports)+len(n.UserSecrets)+len(n.Keys)+len(n.Trials) > 0
}

// Gathered answers [Needs]. A fact that nobody has asked for is nil, or absent from
// its map.
type Gathered struct {
	Options     *options.Raw
	UserSecrets map[string]Reply[map[string]string]
	HeldSecrets *Reply[options.Secrets]
	// Keys are in PEM. One that Juju no longer has is empty.
	Keys map[string]Reply[string]
	// Trials has Traefik's reason for refusing each, or "", by the trial's key.
	Trials map[string]Reply[string]
	// Obstacles has why each port cannot be bound, or "".
	Obstacles map[PodPort]string
	Service   *Reply[ServiceState]
	Fleet     *Fleet
	// Health is Traefik's account of what it had loaded before this hook changed anything.
	Health *Reply[traefikapi.Runtime]
}

// A Reply is the answer to a read, or why there is none.
type Reply[T any] struct {
	Value T
	Err   error
}

// A Trial is a configuration for a scratch Traefik to load.
type Trial struct {
	Key    string
	Config traefikcfg.Config
}

var errNotGathered = errors.New("it has not been read yet")

// inquiry hands out the facts that have been gathered, and notes the need for those
// that have not.
type inquiry struct {
	*Facts
	needs Needs
}

// open reports whether any question is unanswered.
func (q *inquiry) open() bool { return q.needs.Any() }

func (q *inquiry) options() *options.Raw {
	q.needs.Options = q.Options == nil
	return q.Options
}

func (q *inquiry) userSecret(uri string) (map[string]string, error) {
	return lookUp(q.UserSecrets, uri, &q.needs.UserSecrets)
}

func (q *inquiry) key(id string) (string, error) { return lookUp(q.Keys, id, &q.needs.Keys) }

func (q *inquiry) heldSecrets() (options.Secrets, error) {
	if q.needs.HeldSecrets = q.HeldSecrets == nil; q.needs.HeldSecrets {
		return options.Secrets{}, errNotGathered
	}
	return q.HeldSecrets.Value, q.HeldSecrets.Err
}

func (q *inquiry) service() { q.needs.Service = q.Service == nil }

func lookUp[T any](replies map[string]Reply[T], name string, needed *[]string) (T, error) {
	reply, gathered := replies[name]
	if !gathered {
		if reply.Err = errNotGathered; !slices.Contains(*needed, name) {
			*needed = append(*needed, name)
		}
	}
	return reply.Value, reply.Err
}
