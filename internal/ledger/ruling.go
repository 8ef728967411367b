package ledger

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// ruling is an account of what is accepted that comes from outside this unit's
// state, and overrules it.
type ruling struct {
	rulingHead
	source   source
	sections map[string]string // This has each endpoint's records, by their key.
}

// rulingHead is the part of a snapshot that belongs to no endpoint.
type rulingHead struct {
	Format int `json:"format"`
	// Model keeps a backup on reused storage from speaking for other relations.
	Model  string                     `json:"model"`
	Author hooks.Unit                 `json:"author,omitempty"`
	Memos  map[string]json.RawMessage `json:"memos,omitempty"`
	// Asking marks what a newcomer wrote, which is no ruling. In the mirror it is
	// a question.
	Asking bool `json:"asking,omitempty"`
}

// parseRuling returns the ruling in a snapshot, if it has one that we can read,
// and the snapshot's format.
func (l *Ledger) parseRuling(snapshot map[string]string, from source) (*ruling, int) {
	r := &ruling{source: from, sections: snapshot}
	if !decodeHead(snapshot[l.opts.Key], &r.rulingHead, &r.Format) || r.Model != l.hook.ModelUUID {
		return nil, r.Format
	}
	return r, r.Format
}

// merge makes a ruling's accepted requests ours. What each sender wants by our
// own reading stays, and the allocation then grants it if it can: so a unit
// serves its own valid reading, else the leader's.
//
// A follower also forgets what it inherited and the ruling no longer has.
func (rs *records[R]) merge(ruled records[R], sticky, following bool) {
	for _, theirs := range ruled {
		rec := rs.record(theirs.ID, Rumoured)
		if rec.App == "" && rec.Presence != Broken {
			rec.App = theirs.App
		}
		if rec.Presence == Broken || rec.App != theirs.App {
			continue
		}
		for _, their := range theirs.Senders {
			rec.sender(their.Unit).step(input[R]{kind: overruled, request: their.Accepted, salvage: their.Salvage}, sticky)
		}
	}
	if !following {
		return
	}
	*rs = slices.DeleteFunc(*rs, func(rec *Record[R]) bool {
		theirs := ruled.find(rec.ID)
		rec.Senders = slices.DeleteFunc(rec.Senders, func(s *Sender[R]) bool {
			return s.Reading == Inherited && (theirs == nil || theirs.Sender(s.Unit) == nil)
		})
		return rec.Presence == Rumoured && theirs == nil
	})
}

// Snapshot returns what is accepted, in stable bytes, for the caller to keep
// outside Juju and give back through [Options.Backup].
func (l *Ledger) Snapshot() (map[string]string, error) { return l.snapshot("", false) }

// snapshot with everySender also lists the senders that have nothing accepted,
// which tells a follower that the leader has judged them.
func (l *Ledger) snapshot(author hooks.Unit, everySender bool) (map[string]string, error) {
	head, err := json.Marshal(rulingHead{Format: Format, Model: l.hook.ModelUUID, Author: author, Memos: l.shared, Asking: !l.Informed()})
	if err != nil {
		return nil, fmt.Errorf("cannot encode shared state: %w", err)
	}
	snapshot := map[string]string{l.opts.Key: string(head)}
	for _, t := range l.tables {
		text, err := t.snapshot(everySender)
		if err != nil {
			return nil, fmt.Errorf("cannot encode the records of %s: %w", t.endpoint(), err)
		}
		if text != "" {
			snapshot[l.tableKey(t.endpoint())] = text
		}
	}
	return snapshot, nil
}

func (t *Table[R]) snapshot(everySender bool) (string, error) {
	rs := make(records[R], 0, len(t.records))
	for rec := range t.Records() {
		brief := &Record[R]{ID: rec.ID, App: rec.App}
		for _, s := range rec.Senders {
			if s.Accepted != nil || s.Salvage != nil || everySender && s.Reading != Gone {
				brief.Senders = append(brief.Senders, &Sender[R]{Unit: s.Unit, Accepted: s.Accepted, Salvage: s.Salvage})
			}
		}
		if len(brief.Senders) > 0 {
			rs = append(rs, brief)
		}
	}
	return encodeRecords(rs)
}

// Share puts a memo in this hook's mirror and snapshots.
func (l *Ledger) Share(name string, memo any) (err error) {
	if l.shared[name], err = json.Marshal(memo); err != nil {
		return fmt.Errorf("cannot share %s: %w", name, err)
	}
	return nil
}

// Ruled decodes a memo that the leader shared, or that a backup holds, and
// reports whether this hook has one to go by.
func (l *Ledger) Ruled(name string, into any) bool {
	return l.ruling != nil && json.Unmarshal(l.ruling.Memos[name], into) == nil
}
