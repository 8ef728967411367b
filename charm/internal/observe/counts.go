package observe

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// Counts is how a unit's relations stand.
type Counts struct {
	Ready   int
	Waiting int
	Blocked map[hooks.Relation]string // the remote application of each
	// Expiry is when the first of the served certificates runs out, if any is served.
	Expiry time.Time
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
	byID := func(a, b hooks.Relation) int { return a.ID - b.ID }
	for _, rel := range slices.SortedFunc(maps.Keys(c.Blocked), byID) {
		text = fmt.Appendf(text, "holdfast_relation_blocked{endpoint=%s,relation=\"%d\",remote_app=%s} 1\n",
			quote(rel.Endpoint), rel.ID, quote(c.Blocked[rel]))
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
