package relation

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/upgrade"
	"github.com/holdfast-ingress/holdfast/relation/internal/store"
)

// backup is the file that [Options.Backup] names. A table in the peer bag needs none.
type backup struct {
	path string // empty if there is to be none
	// unread lasts from the loss of unit state until the file has been looked at.
	unread bool
	// restored has the file's entries, in the hook that reads it.
	restored map[string]string
}

// backupHead keeps a file on reused storage from speaking for another model's relations.
type backupHead struct {
	Format int    `json:"format"`
	Model  string `json:"model"`
}

func (b *backup) attached() bool {
	_, err := os.Stat(filepath.Dir(b.path))
	return err == nil
}

func (l *Ledger) openBackup() {
	b := &l.backup
	if l.opts.Backup == "" || l.Leaving() {
		return
	}
	b.path = l.opts.Backup
	if l.unit.Get(store.RestoreKey) == "done" {
		return
	}
	text, err := os.ReadFile(b.path)
	b.unread = err != nil && (!errors.Is(err, fs.ErrNotExist) || !b.attached())
	if b.unread {
		return
	}
	l.unit.Set(store.RestoreKey, "done")
	var entries map[string]string
	var head backupHead
	_ = json.Unmarshal(text, &entries) // A damaged backup holds nothing.
	ours, _ := store.ReadHead(entries[store.HeadKey], &head)
	if !ours || head.Model != l.hook.ModelUUID {
		earlier := upgrade.Snapshot(entries, l.hook.ModelUUID)
		entries = map[string]string{}
		store.AddConverted(entries, earlier)
	}
	if len(entries) > 0 && l.Decides() {
		b.restored, l.depth = entries, resync
	}
}

// saveBackup replaces the file if it differs. A failure of the storage goes into the status.
func (l *Ledger) saveBackup() {
	b := &l.backup
	if b.path == "" || b.unread || !b.attached() {
		return
	}
	head, _ := json.Marshal(backupHead{store.Format, l.hook.ModelUUID}) // Neither this nor a map of strings can fail.
	entries := map[string]string{store.HeadKey: string(head)}
	for _, keys := range []map[string]string{l.unit.Found, l.unit.Changes} {
		for key := range keys {
			if l.unit.Get(key) != "" && (store.IsRecordKey(key) || strings.HasPrefix(key, store.ValueKey(""))) {
				entries[key] = l.unit.Get(key)
			}
		}
	}
	text, _ := json.Marshal(entries)
	current, _ := os.ReadFile(b.path)
	if bytes.Equal(current, text) {
		return
	}
	err := os.WriteFile(b.path+".new", text, 0o600)
	if err == nil {
		err = os.Rename(b.path+".new", b.path)
	}
	if err != nil {
		l.Report(fmt.Errorf("cannot back up what is accepted: %w", err))
	}
}
