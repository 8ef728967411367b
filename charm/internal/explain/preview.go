package explain

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/sets"
)

// Preview is what other options would change.
type Preview struct {
	// Options are the names of those that differ. Their values may be secret.
	Options []string
	Invalid []string
	// Before, Next and After have all that is served, by name: now, at once, and when
	// the certificates have come.
	Before, Next, After map[string]Outline
	// Ask and Drop have the names of each certificate request that would come or go.
	Ask, Drop []string
	// Effects are those on Traefik, the pods and the Service.
	Effects []string
}

// An Outline is how one route or tenant is served.
type Outline struct {
	URL, Host                     string
	Guards, Settings, NotInEffect []string
}

// String returns the preview as tables.
func (p Preview) String() string {
	var urls, changes, certificates [][]string
	names := slices.Concat(slices.Collect(maps.Keys(p.Before)), slices.Collect(maps.Keys(p.After)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		before, was := p.Before[name]
		after, is := p.After[name]
		if before.URL != after.URL || was != is {
			when := "at once"
			if is && after.Host != p.Next[name].Host {
				when = "once there is a certificate for " + after.Host
			}
			urls = append(urls, []string{name, before.where(was), after.where(is), when})
		}
		if is {
			changes = slices.Concat(changes,
				rowsOf(sets.Without(after.Guards, before.Guards), name, "gains the guard"),
				rowsOf(sets.Without(before.Guards, after.Guards), name, "loses the guard"),
				rowsOf(sets.Without(after.Settings, before.Settings), name, "gains the setting"),
				rowsOf(sets.Without(before.Settings, after.Settings), name, "loses the setting"),
				rowsOf(sets.Without(after.NotInEffect, before.NotInEffect), name, "not in effect"))
		}
	}
	certificates = append(rowsOf(p.Ask, "asked for"), rowsOf(p.Drop, "dropped")...)

	var s sheet
	s.table([][]string{{cmp.Or(strings.Join(p.Options, ", "), "none")}}, "Options that would differ")
	s.table(rowsOf(p.Invalid), "Would be invalid")
	s.table(urls, "Route", "URL now", "URL then", "When")
	s.table(changes, "Route", "Change", "What")
	s.table(certificates, "Certificate", "For")
	s.table(rowsOf(p.Effects), "Other effects")
	if len(urls) == 0 {
		s.text.WriteString("\nNo URL would change.\n")
	}
	return s.text.String()
}

func (o *Outline) where(served bool) string {
	if !served {
		return "not served"
	}
	return cmp.Or(o.URL, "served")
}

// rowsOf returns a row for each item, which follows the same first cells.
func rowsOf(items []string, first ...string) (rows [][]string) {
	for _, item := range items {
		rows = append(rows, append(slices.Clip(first), item))
	}
	return rows
}
