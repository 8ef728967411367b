package observe

import (
	"fmt"
	"strings"
	"time"
)

// Counts is how a unit's relations stand.
type Counts struct {
	Ready   int
	Waiting int
	Blocked []Relation
	// Expiry is when the first of the served certificates runs out, if any is served.
	Expiry time.Time
}

// Relation names a relation and its remote application.
type Relation struct {
	Endpoint string
	ID       int
	App      string
}

// Text renders the counts in Prometheus's text format, in stable bytes.
func (c Counts) Text() []byte {
	text := fmt.Appendf(nil, `# HELP holdfast_relations The number of relations in each state.
# TYPE holdfast_relations gauge
holdfast_relations{state="ready"} %d
holdfast_relations{state="waiting"} %d
holdfast_relations{state="blocked"} %d
# HELP holdfast_relation_blocked Present while a relation is blocked.
# TYPE holdfast_relation_blocked gauge
`, c.Ready, c.Waiting, len(c.Blocked))
	for _, rel := range c.Blocked {
		text = fmt.Appendf(text, "holdfast_relation_blocked{endpoint=%s,relation=\"%d\",remote_app=%s} 1\n",
			quote(rel.Endpoint), rel.ID, quote(rel.App))
	}
	if !c.Expiry.IsZero() {
		text = fmt.Appendf(text, `# HELP holdfast_certificate_expiry_timestamp_seconds When the first served certificate expires.
# TYPE holdfast_certificate_expiry_timestamp_seconds gauge
holdfast_certificate_expiry_timestamp_seconds %d
`, c.Expiry.Unix())
	}
	return text
}

// quote makes a label value. The format knows three escapes and only UTF-8, so
// Go's own quoting could make Prometheus drop the whole scrape.
func quote(value string) string {
	value = strings.ToValidUTF8(value, "\uFFFD")
	value = strings.ReplaceAll(value, `\`, `\\`)
	value = strings.ReplaceAll(value, `"`, `\"`)
	value = strings.ReplaceAll(value, "\n", `\n`)
	return `"` + value + `"`
}
