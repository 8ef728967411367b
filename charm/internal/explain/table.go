package explain

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/holdfast-ingress/holdfast/internal/quote"
)

// sheet writes tables with a blank line between them.
type sheet struct {
	text strings.Builder
}

// table writes nothing if there are no rows.
func (s *sheet) table(rows [][]string, heading ...string) {
	if len(rows) == 0 {
		return
	}
	if s.text.Len() > 0 {
		s.text.WriteByte('\n')
	}
	var padded strings.Builder
	w := tabwriter.NewWriter(&padded, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{heading}, rows...) {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = quote.Line(cell, 1000) // some of it is others' text
		}
		_, _ = fmt.Fprintln(w, strings.Join(cells, "\t")) // a Builder does not fail
	}
	_ = w.Flush()
	for line := range strings.Lines(padded.String()) {
		s.text.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
}

func (r *Report) table() string {
	var s sheet
	unit := r.Unit
	if r.Leader {
		unit += "*"
	}
	s.table([][]string{{unit, r.Status, cmp.Or(r.Traefik, "-"), r.Message}}, "Unit", "Status", "Traefik", "Message")
	if r.URL != nil {
		s.table([][]string{{r.URL.URL, r.URL.Reason}}, "URL", "Verdict")
		s.table(rowsOf(r.URL.Guards), "Guards that it meets")
		var probes [][]string
		for _, probe := range r.URL.Probes {
			probes = append(probes, []string{probe.Backend, probe.Result})
		}
		s.table(probes, "Backend", "Tried from this pod")
	}

	var relations, routes, traffic, settings, problems, notes [][]string
	for _, route := range r.routes() {
		routes = append(routes, route.rows()...)
		if route.Traffic != nil {
			traffic = append(traffic, route.Traffic.row(route.Name))
		}
		for _, setting := range route.Settings {
			settings = append(settings, []string{route.Name, setting})
		}
		for _, note := range route.NotInEffect {
			notes = append(notes, []string{route.Name, note})
		}
	}
	for _, rel := range r.Relations {
		relations = append(relations, []string{rel.ID, rel.application(), rel.State, rel.Since.Format(time.DateTime) + "Z", cmp.Or(rel.Why, "-")})
		for _, p := range rel.Problems {
			problems = append(problems, p.rows(rel.ID)...)
		}
	}
	for _, note := range r.NotInEffect {
		notes = append(notes, []string{"the proxy", note})
	}
	s.table(relations, "Relation", "Application", "State", "Since", "Note")
	s.table(routes, "Route", "URL or rule", "Backend", "Health")
	s.table(traffic, "Route", "Requests since "+r.TrafficSince.Format(time.DateTime)+"Z", "5xx", "Mean latency", "95% within")
	s.table(settings, "Route", "Setting")
	s.table(problems, "Blocked", "", "Why")
	s.table(notes, "For", "Not in effect")

	b := r.Balancer
	s.table([][]string{{b.Name, cmp.Or(b.Address, "-"), cmp.Or(strings.Join(b.Ports, ","), "-"), cmp.Or(b.TrafficPolicy, "-"), cmp.Or(b.Trouble, "-")}},
		"Load balancer", "Address", "Ports", "Traffic policy", "Note")
	s.table(rowsOf(b.Warnings), "Kubernetes' warnings, the latest first")
	var certificates [][]string
	for _, c := range r.Certificates {
		certificates = append(certificates, []string{strings.Join(c.Names, ","), c.Issuer, c.Expires.UTC().Format(time.DateTime) + "Z", c.Source})
	}
	s.table(certificates, "Certificate for", "Issuer", "Expires", "Source")
	return s.text.String()
}

func (r *Relation) application() string {
	if r.Key == "" {
		return r.App
	}
	return fmt.Sprintf("%s (%s of another model, key %s)", r.App, cmp.Or(r.Name, "an application"), r.Key)
}

func (r *Route) rows() [][]string {
	addresses, backends := r.Rules, r.Backends
	if len(addresses) == 0 {
		addresses = []string{cmp.Or(r.URL, "not published yet")}
	}
	if len(backends) == 0 {
		backends = []Backend{{Address: "none", Health: "-"}}
	}
	rows := make([][]string, max(len(addresses), len(backends)))
	for i := range rows {
		rows[i] = make([]string, 4)
		if i < len(addresses) {
			rows[i][1] = addresses[i]
		}
		if i < len(backends) {
			rows[i][2], rows[i][3] = backends[i].Address, backends[i].Health
		}
	}
	rows[0][0] = r.Name
	return rows
}

func (p *Problem) rows(relation string) [][]string {
	held := "nothing: no earlier request of it was accepted"
	if p.Held {
		held = "its last accepted request, which stays in effect"
	}
	return [][]string{
		{relation + " " + p.Sender, "fault", strings.TrimPrefix(p.Field+": "+p.Cause, ": ")},
		{"", "held", held},
		{"", "remedy", p.Remedy},
	}
}
