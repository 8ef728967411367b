package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// Format is the version of all that a ledger stores: unit state, the peer mirror
// and snapshots. docs/architecture.md describes it. Format 1 is read as it is: format 2
// only adds to it, but for the record of certificates, whose package migrates that.
const Format = 2

const (
	// RequestQuota is how full unit state may be for a request to be accepted.
	// The rest of Juju's quota is left for recording why others were not.
	RequestQuota = hooks.MaxState * 3 / 4
	// stateQuota leaves room for the framing that Juju counts with each key.
	stateQuota = hooks.MaxState - 32<<10
)

// load reads the head of the stored ledger. Each endpoint's records are decoded
// when it is tracked.
func (l *Ledger) load() (err error) {
	if l.stored, err = l.hook.State(); err != nil {
		return err
	}
	l.size = sizeOf(l.stored)
	intact := decodeHead(l.section(l.opts.Key), &l.head, &l.head.Format)
	if l.head.Format > Format {
		return newerFormat(l.head.Format)
	}
	if l.lost = l.opts.Forget || !intact; l.lost {
		arriving := l.arriving()
		// What a new replica finds on its storage was left by an earlier unit of its name.
		fresh := arriving && l.hook.Event.Kind == hooks.Install
		l.head = head{Format: Format, storedRole: storedRole{Newcomer: arriving}, Recovering: !fresh}
	}
	l.head.Format, l.role = Format, l.head.role()
	return nil
}

func newerFormat(format int) error {
	return fmt.Errorf("%w: it is format %d, and this version reads format %d", ErrNewerFormat, format, Format)
}

// decodeHead reports whether text is a whole head of a format that we read. Even if not,
// it sets the head's format, which is the one field that every format will keep:
// Unmarshal goes on past a field whose type has changed.
func decodeHead(text string, head any, format *int) bool {
	return json.Unmarshal([]byte(text), head) == nil && *format >= 1 && *format <= Format
}

func (l *Ledger) tableKey(endpoint string) string { return l.opts.Key + "/" + endpoint }

// pageKey names the pages of a section that is longer than one value may be.
func pageKey(key string, page int) string {
	if page == 0 {
		return key
	}
	return key + "#" + strconv.Itoa(page)
}

// section returns the stored text under a key, with its pages joined.
func (l *Ledger) section(key string) string {
	var pages []string
	for l.stored[pageKey(key, len(pages))] != "" {
		pages = append(pages, l.stored[pageKey(key, len(pages))])
	}
	return strings.Join(pages, "")
}

// stage adds to changes the pages of a section that differ from the stored
// ones. Spare pages are emptied, which takes no call of its own as deleting does.
func (l *Ledger) stage(changes map[string]string, key, text string) {
	for page := 0; text != "" || l.stored[pageKey(key, page)] != ""; page++ {
		end := min(len(text), hooks.MaxStateValue)
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end--
		}
		if name := pageKey(key, page); l.stored[name] != text[:end] {
			changes[name] = text[:end]
		}
		text = text[end:]
	}
}

func sizeOf(state map[string]string) (size int) {
	for key, value := range state {
		size += len(key) + len(value)
	}
	return size
}

// OnCommit has [Ledger.Commit] call write before it stores anything.
func (l *Ledger) OnCommit(write func() error) { l.writers = append(l.writers, write) }

// Commit writes what differs: the peer mirror, the log of changed states, and
// unit state.
func (l *Ledger) Commit() error {
	if l.undecided {
		return errors.New("cannot commit: a provider of routes needs Decide first")
	}
	changes := map[string]string{}
	if !l.Leaving() {
		for _, write := range append(l.writers, l.writeMirror, l.ask, l.handOver, l.logChanges, l.follow) {
			if err := write(); err != nil {
				return err
			}
		}
		l.planRound()
		if err := l.stageTables(changes); err != nil {
			return err
		}
	}
	l.head.storedRole = l.role.stored()
	text, err := json.Marshal(l.head)
	if err != nil {
		return fmt.Errorf("cannot encode state: %w", err)
	}
	if l.stage(changes, l.opts.Key, string(text)); len(changes) == 0 {
		return nil
	}
	return l.hook.SetState(changes)
}

// stageTables leaves the stored records as they are if the new ones would pass
// Juju's quota, which would fail the hook for ever. Each hook then reads every
// bag, until they fit again.
func (l *Ledger) stageTables(changes map[string]string) error {
	for _, t := range l.tables {
		text, err := t.encode()
		if err != nil {
			return fmt.Errorf("cannot encode the records of %s: %w", t.endpoint(), err)
		}
		l.stage(changes, l.tableKey(t.endpoint()), text)
	}
	for _, key := range l.retired {
		l.stage(changes, key, "")
	}
	size := sizeOf(l.stored) + sizeOf(changes)
	for key := range changes {
		if old, ok := l.stored[key]; ok {
			size -= len(key) + len(old)
		}
	}
	if l.head.Overflow = size > stateQuota; l.head.Overflow {
		clear(changes)
	}
	return nil
}
