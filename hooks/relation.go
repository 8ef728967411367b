package hooks

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/ident"
)

// Relation identifies a relation by its fields Endpoint, which is our side's, and ID,
// which is unique in the model. It prints in Juju's notation, such as "ingress:3".
type Relation = ident.Relation

func parseRelation(text string) (Relation, error) {
	endpoint, number, _ := strings.Cut(text, ":")
	id, err := strconv.Atoi(number)
	if err != nil {
		return Relation{}, fmt.Errorf("relation id is %q, not <endpoint>:<number>", text)
	}
	return Relation{Endpoint: endpoint, ID: id}, nil
}

// Bag is a databag. It cannot hold an empty value: writing one deletes the key.
type Bag map[string]string

// Relations lists an endpoint's relations by ID. In relation-broken it leaves
// out the relation that is breaking, which Juju itself may still list.
func (h *Hook) Relations(endpoint string) ([]Relation, error) {
	var ids []string
	if err := h.ask(&ids, "relation-ids", endpoint); err != nil {
		return nil, err
	}
	var relations []Relation
	for _, id := range ids {
		rel, err := parseRelation(id)
		if err != nil {
			return nil, fmt.Errorf("cannot list the relations of %s: %w", endpoint, err)
		}
		if h.Event.Kind != RelationBroken || rel != h.Event.Relation {
			relations = append(relations, rel)
		}
	}
	slices.SortFunc(relations, func(a, b Relation) int { return cmp.Compare(a.ID, b.ID) })
	return relations, nil
}

// RemoteUnits lists the other side's units that this unit has seen join.
func (h *Hook) RemoteUnits(rel Relation) ([]Unit, error) {
	var units []Unit
	err := h.ask(&units, "relation-list", "-r", rel.String())
	return units, err
}

// RemoteApp returns the other side's application. Across models, that is a
// name of Juju's making, such as "remote-1f0c…".
func (h *Hook) RemoteApp(rel Relation) (string, error) {
	var app string
	err := h.ask(&app, "relation-list", "-r", rel.String(), "--app")
	return app, err
}

// AppBag reads an application's bag. Outside peer relations, only the leader
// may read our own.
func (h *Hook) AppBag(rel Relation, app string) (Bag, error) {
	var bag Bag
	err := h.ask(&bag, "relation-get", "-r", rel.String(), "--app", "-", app)
	return bag, err
}

// UnitBag reads a unit's bag.
func (h *Hook) UnitBag(rel Relation, unit Unit) (Bag, error) {
	var bag Bag
	err := h.ask(&bag, "relation-get", "-r", rel.String(), "-", string(unit))
	return bag, err
}

// SetAppBag merges changes into our application's bag. It fails with
// [ErrNotLeader] on a follower.
func (h *Hook) SetAppBag(rel Relation, changes Bag) error {
	return h.send(changes, "relation-set", "-r", rel.String(), "--app")
}

// SetUnitBag merges changes into this unit's bag.
func (h *Hook) SetUnitBag(rel Relation, changes Bag) error {
	return h.send(changes, "relation-set", "-r", rel.String())
}

// RemoteModel returns the UUID of the other side's model. It needs Juju 3.6.2.
func (h *Hook) RemoteModel(rel Relation) (string, error) {
	var model struct {
		UUID string `json:"uuid"`
	}
	err := h.ask(&model, "relation-model-get", "-r", rel.String())
	return model.UUID, err
}
