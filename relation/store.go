package relation

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/upgrade"
)

// This file has the two places that a ledger keeps anything in: the peer application bag
// and unit state. Both hold entries, each a key and a JSON value. docs/architecture.md
// lists the keys.

// format is the version of all that is stored.
const format = 3

// ErrNewerState means that a later version of this package wrote the unit's state or
// the peer bag. Both are left untouched.
var ErrNewerState = errors.New("state is in a newer format")

// headKey has the format, in both places. Every format keeps that key and that field.
const headKey = "holdfast"

const (
	keyPrefix  = headKey + "/"
	replicaKey = keyPrefix + "replica"
	restoreKey = keyPrefix + "restore"
)

func recordKey(endpoint string, id int) string { return keyPrefix + endpoint + ":" + strconv.Itoa(id) }
func valueKey(name string) string              { return keyPrefix + "value/" + name }
func memoKey(name string) string               { return keyPrefix + "memo/" + name }
func localKey(endpoint string) string          { return keyPrefix + "local/" + endpoint }

// parseRecordKey undoes recordKey. Only such a key has a colon and no second slash.
func parseRecordKey(key string) (rel hooks.Relation, ok bool) {
	rest, ours := strings.CutPrefix(key, keyPrefix)
	endpoint, number, _ := strings.Cut(rest, ":")
	id, err := strconv.Atoi(number)
	return hooks.Relation{Endpoint: endpoint, ID: id}, ours && err == nil && !strings.Contains(endpoint, "/")
}

func isRecordKey(key string) bool {
	_, is := parseRecordKey(key)
	return is
}

// ownsKey reports whether a key of the peer application bag is the ledger's.
func ownsKey(key string) bool { return key == headKey || strings.HasPrefix(key, keyPrefix) }

// readHead decodes the entry under headKey, and reports whether it is whole and of our format.
func readHead(text string, head any) (ours bool, err error) {
	var found struct{ Format int }
	if json.Unmarshal([]byte(text), &found) != nil || found.Format < format {
		return false, nil
	}
	if found.Format > format {
		return false, fmt.Errorf("%w: it is format %d, and this version reads format %d", ErrNewerState, found.Format, format)
	}
	return json.Unmarshal([]byte(text), head) == nil, nil
}

// A store is entries as a hook found them, and the hook's changes.
type store struct {
	found, changes map[string]string
	// capacity is the most bytes that Juju takes. Requests may fill only a part of that, and
	// the rest is left for moves, and for recording why other requests were not accepted.
	capacity, requestQuota int
	name                   string // for messages
	// size counts the requests that this hook has read, though they are not among the changes yet.
	size int
	// others is how much of the capacity the charm's own keys take, if found leaves them out.
	others int
	ids    map[string][]int // of each endpoint's records, in order; nil until it is needed
}

func newStore(found map[string]string) *store {
	return &store{found: found, changes: map[string]string{}, size: sizeOf(found)}
}

func peerStore(bag hooks.Bag) *store {
	s := newStore(bag)
	s.name, s.capacity, s.requestQuota = "the peer bag", 15<<20, 10<<20
	return s
}

func unitStore(entries map[string]string, others int) *store {
	s := newStore(entries)
	s.size, s.others = s.size+others, others
	s.name, s.capacity, s.requestQuota = "Juju's unit state", hooks.MaxState-64<<10, hooks.MaxState*3/4
	return s
}

func (s *store) get(key string) string {
	value, changed := s.changes[key]
	if changed {
		return value
	}
	return s.found[key]
}

// set changes an entry. An empty value deletes it.
func (s *store) set(key, value string) {
	delete(s.changes, key)
	if s.found[key] != value {
		s.changes[key] = value
	}
}

func (s *store) encode(key string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("cannot encode %s: %w", key, err)
	}
	s.set(key, string(text))
	return nil
}

// recordIDs returns the relations of an endpoint that the store had records of.
func (s *store) recordIDs(endpoint string) []int {
	if s.ids == nil {
		s.ids = map[string][]int{}
		for key := range s.found {
			rel, isRecord := parseRecordKey(key)
			if isRecord {
				s.ids[rel.Endpoint] = append(s.ids[rel.Endpoint], rel.ID)
			}
		}
		for _, ids := range s.ids {
			slices.Sort(ids)
		}
	}
	return s.ids[endpoint]
}

// overflows reports whether Juju would refuse the store with its changes.
func (s *store) overflows() bool {
	size := sizeOf(s.found) + s.others
	for key, value := range s.changes {
		size += len(value) - len(s.found[key])
		if s.found[key] == "" {
			size += len(key)
		}
	}
	return size > s.capacity
}

func sizeOf(entries map[string]string) (size int) {
	for key, value := range entries {
		size += len(key) + len(value)
	}
	return size
}

// othersIn returns the bytes of unit state that are not the ledger's.
func othersIn(stored map[string]string) (size int) {
	for key, value := range stored {
		if !strings.HasPrefix(key, headKey) {
			size += len(key) + len(value)
		}
	}
	return size
}

// Unit state cannot delete a key without a call of its own, and limits each value. So its
// entries are lines of one text, which is cut into pages.

func pageKey(page int) string { return keyPrefix + "#" + strconv.Itoa(page) }

// unitHead is the entry under headKey in unit state.
type unitHead struct {
	Format int `json:"format"`
	// Leaving says that Juju is removing the unit.
	Leaving bool `json:"leaving,omitempty"`
	// Overflow says that the last hook's changes were too large to store.
	Overflow bool `json:"overflow,omitempty"`
}

// readUnitState returns the entries of unit state, converted if they are of an earlier format.
func readUnitState(stored map[string]string) (entries map[string]string, head unitHead, err error) {
	entries = map[string]string{}
	ours, err := readHead(stored[headKey], &head)
	if !ours {
		earlier := upgrade.UnitState(stored)
		addConverted(entries, earlier)
		return entries, unitHead{Leaving: earlier.Leaving}, err
	}
	var pages []string
	for stored[pageKey(len(pages))] != "" {
		pages = append(pages, stored[pageKey(len(pages))])
	}
	for line := range strings.Lines(strings.Join(pages, "")) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		entries[key] = value
	}
	return entries, head, nil
}

// addConverted adds what an earlier format had, where entries has nothing of the kind.
func addConverted(entries map[string]string, earlier upgrade.Stored) {
	known := newStore(maps.Clone(entries))
	for rel, record := range earlier.Records {
		if len(known.recordIDs(rel.Endpoint)) == 0 {
			entries[recordKey(rel.Endpoint, rel.ID)] = string(record)
		}
	}
	for name, value := range earlier.Values {
		if entries[valueKey(name)] == "" {
			entries[valueKey(name)] = string(value)
		}
	}
	for name, memo := range earlier.Memos {
		entries[memoKey(name)] = string(memo)
	}
}

// writeUnitState writes the pages that differ. It starts from the state as it is now, since
// another ledger may have committed in this hook.
func writeUnitState(h *hooks.Hook, s *store, head unitHead) error {
	stored, err := h.State()
	if err != nil {
		return err
	}
	entries, was, err := readUnitState(stored)
	if err != nil {
		return err
	}
	head.Format = format
	if len(s.changes) == 0 && head == was {
		return nil
	}
	maps.Copy(entries, s.changes)
	var lines strings.Builder
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if entries[key] != "" {
			lines.WriteString(key + "\t" + entries[key] + "\n")
		}
	}
	pages := newStore(stored)
	for _, key := range upgrade.Keys(stored) {
		pages.set(key, "")
	}
	for page, text := 0, lines.String(); text != "" || stored[pageKey(page)] != ""; page++ {
		end := min(len(text), hooks.MaxStateValue)
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end--
		}
		pages.set(pageKey(page), text[:end])
		text = text[end:]
	}
	if err := pages.encode(headKey, head); err != nil || len(pages.changes) == 0 {
		return err
	}
	return h.SetState(pages.changes)
}
