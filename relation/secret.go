package relation

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/version"
)

// A Secret is a field that stands for a Juju secret. The bag or the option has its URI, and
// Content is a struct with the tags that [Interface] describes, for the secret's keys.
// Make the field a pointer if the secret is optional.
//
// The content is judged with the rest of the value, and follows each new revision. A bad
// revision blocks, and the unit stays on the last good one. Juju keeps that, so the content
// is never in unit state or the peer bag. A value whose secret is removed, or whose unit
// never saw a good revision, is nil.
//
// In the answer of a [Service], give only Content.
type Secret[T any] struct {
	URI     string `json:"uri"`
	Content T      `json:"-" juju:"content"`
}

// labelPrefix starts the label of each secret that the ledger makes for an answer.
const labelPrefix = "holdfast-answer/"

// SharedSecret returns a random text of 128 bits or more that all units share. The leader makes
// it once, and keeps it in the application's secret with this label, under the key "value".
// Until then it is empty, and the status says so. With [Options.Peers], the others then get a hook.
func (l *Ledger) SharedSecret(label string) (string, error) {
	const key = "value"
	content, err := l.hook.OwnSecret(label)
	if errors.Is(err, hooks.ErrNoSecret) && l.Leader() {
		content = map[string]string{key: rand.Text()}
		err = l.hook.SetAppSecret(label, content)
	}
	switch {
	case errors.Is(err, hooks.ErrNoSecret), errors.Is(err, hooks.ErrNotLeader):
		l.Report(fmt.Errorf("waiting for the leader to make secret %s", label))
		return "", nil
	case err != nil:
		return "", err
	case content[key] == "":
		return "", fmt.Errorf("cannot use secret %q: it has no key %q", label, key)
	}
	return content[key], l.Share("secret "+label, true)
}

// dropRevision removes a revision of an answer's secret that no requirer is on any more.
func (l *Ledger) dropRevision() error {
	event := l.hook.Event
	if event.Kind != hooks.SecretRemove || !strings.HasPrefix(event.SecretLabel, labelPrefix) {
		return nil
	}
	// A revision that stays costs only space, so no failure here is worth failing the hook for.
	info, _ := l.hook.SecretInfo(event.SecretID)
	if version.CanRemoveRevision(l.hook.JujuVersion, event.SecretRevision, info.Revision) {
		_ = l.hook.RemoveSecretRevision(event.SecretID, event.SecretRevision)
	}
	return nil
}
