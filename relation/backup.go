package relation

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/holdfast-ingress/holdfast/internal/ledger"
)

// backupFile is [Options.Backup]. The empty one keeps nothing.
type backupFile string

func (f backupFile) attached() bool {
	_, err := os.Stat(filepath.Dir(string(f)))
	return err == nil
}

// load returns the snapshot, and whether it could look for one.
func (f backupFile) load() (snapshot map[string]string, looked bool) {
	if f == "" {
		return nil, true
	}
	text, err := os.ReadFile(string(f))
	if err != nil {
		return nil, errors.Is(err, fs.ErrNotExist) && f.attached()
	}
	_ = json.Unmarshal(text, &snapshot) // A damaged backup holds nothing.
	return snapshot, true
}

// save replaces the snapshot if it differs. A failure of the storage goes into the status.
func (f backupFile) save(l *ledger.Ledger) error {
	if f == "" || l.Recovering() || !f.attached() {
		return nil
	}
	snapshot, err := l.Snapshot()
	if err != nil {
		return err
	}
	text, _ := json.Marshal(snapshot) // A map of strings cannot fail.
	if current, _ := os.ReadFile(string(f)); bytes.Equal(current, text) {
		return nil
	}
	if err = os.WriteFile(string(f)+".new", text, 0o600); err == nil {
		err = os.Rename(string(f)+".new", string(f))
	}
	if err != nil {
		l.Trouble(fmt.Errorf("cannot back up what is accepted: %w", err))
	}
	return nil
}
