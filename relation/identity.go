package relation

import (
	"cmp"
	"strconv"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/version"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// A sender is who Juju says it is. Any application can write any model and name into its
// bag, and a proxy gives hosts, certificates and guards by those names.

// locate asks Juju which model a relation's other side is in, unless the record says.
// A follower reads only backends, which have no names.
func (t *Tracker[R]) locate(rec *state.Record[R]) error {
	h := t.ledger.hook
	if !t.spec.Located || rec.Origin != "" || t.role == follower {
		return nil
	}
	juju, _ := version.Parse(h.JujuVersion) // "4.1-beta1" still gives 4.1.
	if juju.Before(3, 6, 2) {
		return nil
	}
	uuid, err := h.RemoteModel(t.Relation(rec))
	if err != nil {
		return err
	}
	rec.Origin = uuid
	if uuid == h.ModelUUID {
		rec.Origin = state.Here
	}
	return nil
}

// vouch refuses a request in which a sender of this model does not give Juju's names for itself.
func (e *endpoint) vouch(model string, rec *record, unit hooks.Unit, r *request) error {
	name := cmp.Or(string(unit), rec.App)
	switch {
	case rec.Foreign() != "" || unit != "" && !e.perUnit:
		return nil
	case r.Model != model:
		return state.Expected("model", strconv.Quote(model)+", the model that Juju has it in", r.Model)
	case r.Name != name:
		return state.Expected("name", strconv.Quote(name)+", its name in Juju", r.Name)
	}
	return nil
}
