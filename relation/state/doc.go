// Package state is the state machine behind every relation interface. It is pure:
// package relation reads Juju, feeds it, and writes what comes out.
//
// A [Sender] is one bag on the other side of a relation. Reading the bag changes what
// the sender wants, and nothing that is served. [Table.Decide] then accepts each request
// whose claims are free, and gives its route a next [Address]. Once every replica
// serves that address, [Advance] makes it the published one.
//
// All that is accepted is one [Table], which only the leader changes. docs/states.md
// tells the whole of it.
package state

import "github.com/holdfast-ingress/holdfast/internal/ident"

type (
	// Unit is the same type as hooks.Unit.
	Unit = ident.Unit
	// Relation is the same type as hooks.Relation.
	Relation = ident.Relation
)
