// Package store has the two places that a ledger keeps anything in: the peer application bag
// and unit state. Both hold entries, each a key and a JSON value. docs/architecture.md
// lists the keys.
package store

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

// Format is the version of all that is stored.
const Format = 3

// ErrNewer is relation.ErrNewerState.
var ErrNewer = errors.New("state is in a newer format")

// HeadKey has the format, in both places. Every format keeps that key and that field.
const HeadKey = "holdfast"

const keyPrefix = HeadKey + "/"

// The keys of unit state for its place among the replicas, and for having read the backup.
const (
	ReplicaKey = keyPrefix + "replica"
	RestoreKey = keyPrefix + "restore"
)

// RecordKey is the key of one relation.
func RecordKey(endpoint string, id int) string { return keyPrefix + endpoint + ":" + strconv.Itoa(id) }

// ValueKey is the key of a value that the replicas share.
func ValueKey(name string) string { return keyPrefix + "value/" + name }

// MemoKey is the key of a value that one unit remembers.
func MemoKey(name string) string { return keyPrefix + "memo/" + name }

// LocalKey is the key of what one unit knows of an endpoint.
func LocalKey(endpoint string) string { return keyPrefix + "local/" + endpoint }

// parseRecordKey undoes RecordKey. Only such a key has a colon and no second slash.
func parseRecordKey(key string) (rel hooks.Relation, ok bool) {
	rest, ours := strings.CutPrefix(key, keyPrefix)
	endpoint, number, _ := strings.Cut(rest, ":")
	id, err := strconv.Atoi(number)
	return hooks.Relation{Endpoint: endpoint, ID: id}, ours && err == nil && !strings.Contains(endpoint, "/")
}

// IsRecordKey reports whether [RecordKey] made a key.
func IsRecordKey(key string) bool {
	_, is := parseRecordKey(key)
	return is
}

// OwnsKey reports whether a key of the peer application bag is the ledger's.
func OwnsKey(key string) bool { return key == HeadKey || strings.HasPrefix(key, keyPrefix) }

// ReadHead decodes the entry under HeadKey, and reports whether it is whole and of our format.
func ReadHead(text string, head any) (ours bool, err error) {
	var found struct{ Format int }
	if json.Unmarshal([]byte(text), &found) != nil || found.Format < Format {
		return false, nil
	}
	if found.Format > Format {
		return false, fmt.Errorf("%w: it is format %d, and this version reads format %d", ErrNewer, found.Format, Format)
	}
	return json.Unmarshal([]byte(text), head) == nil, nil
}

// A Store is entries as a hook found them, and the hook's changes.
type Store struct {
	Found, Changes map[string]string
	// capacity is the most bytes that Juju takes. Requests may fill only a part of that, and
	// the rest is left for moves, and for recording why other requests were not accepted.
	capacity, RequestQuota int
	Name                   string // for messages
	// Size counts the requests that this hook has read, though they are not among the changes yet.
	Size int
	// Others is how much of the capacity the charm's own keys take, if found leaves them out.
	Others int
	ids    map[string][]int // of each endpoint's records, in order; nil until it is needed
}

// New returns a store with no capacity, for reading.
func New(found map[string]string) *Store {
	return &Store{Found: found, Changes: map[string]string{}, Size: SizeOf(found)}
}

// InPeerBag returns the store in the peer application bag.
func InPeerBag(bag hooks.Bag) *Store {
	s := New(bag)
	s.Name, s.capacity, s.RequestQuota = "the peer bag", 15<<20, 10<<20
	return s
}

// InUnitState returns the store in unit state, beside that many bytes of the charm's own.
func InUnitState(entries map[string]string, others int) *Store {
	s := New(entries)
	s.Size, s.Others = s.Size+others, others
	s.Name, s.capacity, s.RequestQuota = "Juju's unit state", hooks.MaxState-64<<10, hooks.MaxState*3/4
	return s
}

// Get returns an entry with the hook's changes, or "".
func (s *Store) Get(key string) string {
	value, changed := s.Changes[key]
	if changed {
		return value
	}
	return s.Found[key]
}

// Set changes an entry. An empty value deletes it.
func (s *Store) Set(key, value string) {
	delete(s.Changes, key)
	if s.Found[key] != value {
		s.Changes[key] = value
	}
}

// Encode is [Store.Set] for a value in JSON.
func (s *Store) Encode(key string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("cannot encode %s: %w", key, err)
	}
	s.Set(key, string(text))
	return nil
}

// RecordIDs returns the relations of an endpoint that the store had records of.
func (s *Store) RecordIDs(endpoint string) []int {
	if s.ids == nil {
		s.ids = map[string][]int{}
		for key := range s.Found {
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

// Overflows reports whether Juju would refuse the store with its changes.
func (s *Store) Overflows() bool {
	size := SizeOf(s.Found) + s.Others
	for key, value := range s.Changes {
		size += len(value) - len(s.Found[key])
		if s.Found[key] == "" {
			size += len(key)
		}
	}
	return size > s.capacity
}

// SizeOf returns the bytes that Juju counts.
func SizeOf(entries map[string]string) (size int) {
	for key, value := range entries {
		size += len(key) + len(value)
	}
	return size
}

// OthersIn returns the bytes of unit state that are not the ledger's.
func OthersIn(stored map[string]string) (size int) {
	for key, value := range stored {
		if !strings.HasPrefix(key, HeadKey) {
			size += len(key) + len(value)
		}
	}
	return size
}

// Unit state cannot delete a key without a call of its own, and limits each value. So its
// entries are lines of one text, which is cut into pages.

func pageKey(page int) string { return keyPrefix + "#" + strconv.Itoa(page) }

// UnitHead is the entry under HeadKey in unit state.
type UnitHead struct {
	Format int `json:"format"`
	// Leaving says that Juju is removing the unit.
	Leaving bool `json:"leaving,omitempty"`
	// Overflow says that the last hook's changes were too large to store.
	Overflow bool `json:"overflow,omitempty"`
}

// ReadUnit returns the entries of unit state, converted if they are of an earlier format.
func ReadUnit(stored map[string]string) (entries map[string]string, head UnitHead, err error) {
	entries = map[string]string{}
	ours, err := ReadHead(stored[HeadKey], &head)
	if !ours {
		earlier := upgrade.UnitState(stored)
		AddConverted(entries, earlier)
		return entries, UnitHead{Leaving: earlier.Leaving}, err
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

// AddConverted adds what an earlier format had, where entries has nothing of the kind.
func AddConverted(entries map[string]string, earlier upgrade.Stored) {
	known := New(maps.Clone(entries))
	for rel, record := range earlier.Records {
		if len(known.RecordIDs(rel.Endpoint)) == 0 {
			entries[RecordKey(rel.Endpoint, rel.ID)] = string(record)
		}
	}
	for name, value := range earlier.Values {
		if entries[ValueKey(name)] == "" {
			entries[ValueKey(name)] = string(value)
		}
	}
	for name, memo := range earlier.Memos {
		entries[MemoKey(name)] = string(memo)
	}
}

// WriteUnit writes the pages that differ. It starts from the state as it is now, since
// another ledger may have committed in this hook.
func WriteUnit(h *hooks.Hook, s *Store, head UnitHead) error {
	stored, err := h.State()
	if err != nil {
		return err
	}
	entries, was, err := ReadUnit(stored)
	if err != nil {
		return err
	}
	head.Format = Format
	if len(s.Changes) == 0 && head == was {
		return nil
	}
	maps.Copy(entries, s.Changes)
	var lines strings.Builder
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if entries[key] != "" {
			lines.WriteString(key + "\t" + entries[key] + "\n")
		}
	}
	pages := New(stored)
	for _, key := range upgrade.Keys(stored) {
		pages.Set(key, "")
	}
	for page, text := 0, lines.String(); text != "" || stored[pageKey(page)] != ""; page++ {
		end := min(len(text), hooks.MaxStateValue)
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end--
		}
		pages.Set(pageKey(page), text[:end])
		text = text[end:]
	}
	if err := pages.Encode(HeadKey, head); err != nil || len(pages.Changes) == 0 {
		return err
	}
	return h.SetState(pages.Changes)
}
