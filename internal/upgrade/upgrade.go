// Package upgrade converts what formats 1 and 2 stored into today's entries. It only reads
// them, and no other package knows their shapes. Both the library and the charm kept state,
// so it lies below both.
//
// Those formats had a head under "holdfast", and each endpoint's records as one JSON list
// under "holdfast/<endpoint>". Unit state cut a long value into pages, "…#1" and on, and an
// endpoint with a ledger of its own had the keys "holdfast:<endpoint>" and
// "holdfast:<endpoint>/<endpoint>". The peer bag and the backups held a snapshot, which had
// the same keys with only the accepted requests.
package upgrade

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/ident"
)

// Stored is what an earlier format had, as today's JSON.
type Stored struct {
	Records map[ident.Relation]json.RawMessage
	// Values are for the table, and Memos for unit state. Both are by name.
	Values, Memos map[string]json.RawMessage
	Leaving       bool
}

const headKey = "holdfast"

type head struct {
	Format  int
	Model   string
	Leaving bool
	// Asking marks a snapshot of a new replica, which knew nothing yet.
	Asking bool
	Memos  map[string]json.RawMessage
}

// sectionKey matches each key of an earlier format, and captures its head, its endpoint and
// its page. Of today's keys only the head matches, and the peer bag has no others like these.
var sectionKey = regexp.MustCompile(`^(holdfast(?::[^/#]+)?)(?:/([^/#:]+))?(#\d+)?$`)

// Keys returns the keys that an earlier format has left in unit state or the peer bag.
func Keys(stored map[string]string) (keys []string) {
	for key, value := range stored {
		if value != "" && key != headKey && sectionKey.MatchString(key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// UnitState converts a unit's state. Whatever is damaged is left out.
func UnitState(state map[string]string) Stored {
	stored := convertRecords(state, func(head) bool { return true }, true)
	main, _ := readHead(state, headKey)
	stored.Leaving, stored.Memos = main.Leaving, main.Memos
	for name, memo := range main.Memos {
		var config struct{ Good json.RawMessage }
		if name == charmName {
			convertCharm(memo, stored.Values)
		} else if json.Unmarshal(memo, &config) == nil && config.Good != nil {
			stored.Values[name] = config.Good
		}
	}
	return stored
}

// Snapshot converts the peer bag or a backup. That of another model holds nothing.
func Snapshot(snapshot map[string]string, modelUUID string) Stored {
	counts := func(h head) bool { return h.Model == modelUUID && !h.Asking }
	stored := convertRecords(snapshot, counts, false)
	main, whole := readHead(snapshot, headKey)
	if !whole || !counts(main) {
		return stored
	}
	for name, memo := range main.Memos {
		if name == charmName {
			convertCharm(memo, stored.Values)
		} else {
			stored.Values[name] = memo
		}
	}
	return stored
}

func readHead(stored map[string]string, key string) (h head, whole bool) {
	if json.Unmarshal([]byte(section(stored, key)), &h) != nil || h.Format < 1 || h.Format > 2 {
		return head{}, false
	}
	return h, true
}

// section returns the text under a key, with its pages joined.
func section(stored map[string]string, key string) string {
	pages := []string{stored[key]}
	for stored[key+"#"+strconv.Itoa(len(pages))] != "" {
		pages = append(pages, stored[key+"#"+strconv.Itoa(len(pages))])
	}
	return strings.Join(pages, "")
}

// convertRecords converts each endpoint whose head counts. judged says that the senders have
// their readings, which a snapshot left out.
func convertRecords(stored map[string]string, counts func(head) bool, judged bool) Stored {
	converted := Stored{Records: map[ident.Relation]json.RawMessage{}, Values: map[string]json.RawMessage{}}
	for _, key := range slices.Sorted(maps.Keys(stored)) {
		parts := sectionKey.FindStringSubmatch(key)
		if parts == nil || parts[2] == "" || parts[3] != "" {
			continue
		}
		h, whole := readHead(stored, parts[1])
		var records []*record
		if !whole || !counts(h) || json.Unmarshal([]byte(section(stored, key)), &records) != nil || !sound(records) {
			continue
		}
		for _, old := range records {
			if old.Presence != "gone" {
				converted.Records[ident.Relation{Endpoint: parts[2], ID: old.ID}] = encode(old.convert(judged))
			}
		}
	}
	return converted
}

// encode is for values that were decoded from JSON, and so cannot fail.
func encode(value any) json.RawMessage {
	text, _ := json.Marshal(value)
	return text
}
