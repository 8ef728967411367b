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

// Format is the version of all that a book stores: unit state, the peer mirror
// and snapshots. docs/architecture.md describes it.
const Format = 1

const (
	// RequestQuota is how full unit state may be for a request to be accepted.
	// The rest of Juju's quota is left for recording why others were not.
	RequestQuota = hooks.MaxState * 3 / 4
	// stateQuota leaves room for the framing that Juju counts with each key.
	stateQuota = hooks.MaxState - 32<<10
)

// load reads the head of the stored book. Each endpoint's records are decoded
// when it is tracked.
func (b *Book) load() (err error) {
	if b.stored, err = b.hook.State(); err != nil {
		return err
	}
	b.size = sizeOf(b.stored)
	intact := decodeHead(b.section(b.opts.Key), &b.head, &b.head.Format)
	if b.head.Format > Format {
		return fmt.Errorf("%w: it is format %d, and this version reads format %d", ErrNewerFormat, b.head.Format, Format)
	}
	if b.opts.Forget || !intact {
		b.lost = true
		newcomer := b.arriving()
		// What a new replica finds on its storage was left by an earlier unit of its name.
		b.head = head{Format: Format, Newcomer: newcomer, Recovering: !newcomer || b.hook.Event.Kind != hooks.Install}
	}
	return nil
}

// decodeHead reports whether text is a whole head of our format. Even if not,
// it sets the head's format, which is the one field that every format will keep:
// Unmarshal goes on past a field whose type has changed.
func decodeHead(text string, head any, format *int) bool {
	return json.Unmarshal([]byte(text), head) == nil && *format == Format
}

func (b *Book) tableKey(endpoint string) string { return b.opts.Key + "/" + endpoint }

// pageKey names the pages of a section that is longer than one value may be.
func pageKey(key string, page int) string {
	if page == 0 {
		return key
	}
	return key + "#" + strconv.Itoa(page)
}

func (b *Book) section(key string) string {
	var pages []string
	for b.stored[pageKey(key, len(pages))] != "" {
		pages = append(pages, b.stored[pageKey(key, len(pages))])
	}
	return strings.Join(pages, "")
}

// stage adds to changes the pages of a section that differ from the stored
// ones. Spare pages are emptied, which takes no call of its own as deleting does.
func (b *Book) stage(changes map[string]string, key, text string) {
	for page := 0; text != "" || b.stored[pageKey(key, page)] != ""; page++ {
		end := min(len(text), hooks.MaxStateValue)
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end--
		}
		if name := pageKey(key, page); b.stored[name] != text[:end] {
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

// OnCommit has [Commit] call write first.
func OnCommit(b *Book, write func() error) { b.writers = append(b.writers, write) }

// Commit writes what differs: the peer mirror, the log of changed states, and
// unit state.
func Commit(b *Book) error {
	if b.undecided {
		return errors.New("cannot commit: a provider of routes needs Decide first")
	}
	changes := map[string]string{}
	if !b.head.Leaving {
		for _, write := range append(b.writers, b.writeMirror, b.ask, b.answer, b.logChanges) {
			if err := write(); err != nil {
				return err
			}
		}
		if err := b.stageTables(changes); err != nil {
			return err
		}
	}
	text, err := json.Marshal(b.head)
	if err != nil {
		return fmt.Errorf("cannot encode state: %w", err)
	}
	if b.stage(changes, b.opts.Key, string(text)); len(changes) == 0 {
		return nil
	}
	return b.hook.SetState(changes)
}

// stageTables leaves the stored records as they are if the new ones would pass
// Juju's quota, which would fail the hook for ever. Each hook then reads every
// bag, until they fit again.
func (b *Book) stageTables(changes map[string]string) error {
	for _, t := range b.tables {
		text, err := t.encode()
		if err != nil {
			return fmt.Errorf("cannot encode the records of %s: %w", t.endpoint(), err)
		}
		b.stage(changes, b.tableKey(t.endpoint()), text)
	}
	size := sizeOf(b.stored) + sizeOf(changes)
	for key := range changes {
		if old, ok := b.stored[key]; ok {
			size -= len(key) + len(old)
		}
	}
	if b.head.Overflow = size > stateQuota; b.head.Overflow {
		clear(changes)
	}
	return nil
}
