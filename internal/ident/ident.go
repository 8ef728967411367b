// Package ident has Juju's names for units and relations. Both the hook tools and the
// pure state machine use them, and neither may import the other.
package ident

import (
	"strconv"
	"strings"
)

// Unit is the name of a unit, such as "shop/0".
type Unit string

// App returns the name of the unit's application.
func (u Unit) App() string {
	app, _, _ := strings.Cut(string(u), "/")
	return app
}

// Relation identifies a relation. Its ID is unique in the model.
type Relation struct {
	Endpoint string // our side's, such as "ingress"
	ID       int
}

// String returns Juju's notation, such as "ingress:3".
func (r Relation) String() string { return r.Endpoint + ":" + strconv.Itoa(r.ID) }
