package traefikcfg

import (
	"maps"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// divide has some routers hand a part of their requests to a copy, since a router's middlewares
// and service cannot depend on the request. For each router, part returns the condition for the
// copy, as one operand of a rule, and a function that edits the copy. An empty condition leaves
// the router whole. The copy is named holdfast-<kind>-<name>, and has the router's children too.
func (b *builder) divide(kind string, part func(*schema.Router) (condition string, edit func(*schema.Router))) {
	copies := map[string]*schema.Router{}
	prefix := schema.OwnPrefix + kind + "-"
	for name, r := range b.HTTP.Routers {
		condition, edit := part(r)
		if condition == "" {
			continue
		}
		whole := "(" + r.Rule + ")"
		if r.Parsed != nil {
			whole = schema.Bracketed(r.Rule)
		}
		r.Priority = priority(r.Rank()) // A longer rule must not raise it.
		other := *r
		r.Rule, other.Rule = whole+" && !"+condition, whole+" && "+condition
		edit(&other)
		copies[prefix+name] = &other
	}
	b.addCopies(prefix, copies)
}

// addCopies adds routers that are named by a prefix and the name of another, whose children they share.
func (b *builder) addCopies(prefix string, copies map[string]*schema.Router) {
	if len(copies) == 0 {
		return
	}
	maps.Copy(b.HTTP.Routers, copies)
	for _, child := range b.HTTP.Routers {
		for _, parent := range child.ParentRefs {
			copied := prefix + strings.TrimSuffix(parent, schema.FileProvider)
			if copies[copied] != nil {
				child.ParentRefs = append(slices.Clip(child.ParentRefs), copied)
			}
		}
	}
}
