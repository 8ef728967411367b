package hooks

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/internal/flowyaml"
)

// Secret reads the newest revision of the secret with this URI, such as one
// that an operator granted. It fails with [ErrNoSecret] if we cannot see it.
func (h *Hook) Secret(uri string) (map[string]string, error) {
	var content map[string]string
	err := h.ask(&content, "secret-get", "--refresh", "--", uri)
	return content, err
}

// OwnSecret reads the newest revision of a secret that this unit or its
// application owns. It fails with [ErrNoSecret] if no secret has the label.
func (h *Hook) OwnSecret(label string) (map[string]string, error) {
	var content map[string]string
	err := h.ask(&content, "secret-get", "--refresh", "--label", label)
	return content, err
}

// SetAppSecret makes content the whole of the application's secret with this
// label, and adds the secret if need be. Only the leader may call it, and at
// most once in a hook for a label that is new.
func (h *Hook) SetAppSecret(label string, content map[string]string) error {
	return h.setSecret("application", label, content)
}

// SetUnitSecret is [Hook.SetAppSecret] for a secret that only this unit can read.
func (h *Hook) SetUnitSecret(label string, content map[string]string) error {
	return h.setSecret("unit", label, content)
}

func (h *Hook) setSecret(owner, label string, content map[string]string) error {
	// Juju reads secret content from arguments, which any process can see, or
	// from a file; not from standard input.
	file, err := privateFile(content)
	if err != nil {
		return fmt.Errorf("cannot write secret %q: %w", label, err)
	}
	defer os.Remove(file)

	switch found, err := h.OwnSecretInfo(label); {
	case err == nil:
		return h.do("secret-set", found.URI, "--file", file)
	case !errors.Is(err, ErrNoSecret):
		return err
	}
	return h.do("secret-add", "--owner", owner, "--label", label, "--file", file)
}

// RemoveSecret removes a secret that we own, with all its revisions.
func (h *Hook) RemoveSecret(uri string) error { return h.do("secret-remove", "--", uri) }

// RemoveSecretRevision removes one revision of a secret that we own, as
// secret-remove invites us to. Juju 4.0.10 and 4.0.11 then fail the hook's commit.
func (h *Hook) RemoveSecretRevision(uri string, revision int) error {
	if revision < 1 { // Juju would take 0 for the whole secret.
		return fmt.Errorf("cannot remove revision %d of %s: revisions count from 1", revision, uri)
	}
	return h.do("secret-remove", "--revision", strconv.Itoa(revision), "--", uri)
}

// SecretInfo describes a secret to its owner.
type SecretInfo struct {
	URI         string    `json:"-"`
	Label       string    `json:"label"`
	Description string    `json:"description"`
	Owner       string    `json:"owner"`    // "application" or "unit"
	Revision    int       `json:"revision"` // the newest
	Rotation    string    `json:"rotation"` // such as "daily", if it rotates
	Expiry      time.Time `json:"expiry"`   // zero if it does not expire
}

// SecretInfo describes the secret with this URI. It fails with [ErrNoSecret]
// unless this unit or its application owns it.
func (h *Hook) SecretInfo(uri string) (SecretInfo, error) { return h.secretInfo("--", uri) }

// OwnSecretInfo is [Hook.SecretInfo] for the secret with this label.
func (h *Hook) OwnSecretInfo(label string) (SecretInfo, error) { return h.secretInfo("--label", label) }

func (h *Hook) secretInfo(flag, name string) (SecretInfo, error) {
	var found map[string]SecretInfo
	if err := h.ask(&found, "secret-info-get", flag, name); err != nil {
		return SecretInfo{}, err
	}
	for id, info := range found {
		info.URI = h.secretURI(id)
		return info, nil
	}
	return SecretInfo{}, fmt.Errorf("cannot describe secret %q: %w", name, ErrNoSecret)
}

// OwnSecrets lists the URIs of the secrets that this unit or its application owns.
func (h *Hook) OwnSecrets() ([]string, error) {
	var uris []string
	err := h.ask(&uris, "secret-ids")
	for i, id := range uris {
		uris[i] = h.secretURI(id)
	}
	return uris, err
}

// secretURI names our model too, since an application in another finds the secret only so.
func (h *Hook) secretURI(id string) string {
	return "secret://" + h.ModelUUID + "/" + id[strings.LastIndexAny(id, ":/")+1:]
}

// GrantSecret lets the application on the other side of a relation read a secret
// that we own, for as long as the relation lasts. Send it the URI in a bag.
func (h *Hook) GrantSecret(uri string, rel Relation) error {
	return h.do("secret-grant", "-r", rel.String(), "--", uri)
}

// RevokeSecret undoes [Hook.GrantSecret].
func (h *Hook) RevokeSecret(uri string, rel Relation) error {
	return h.do("secret-revoke", "-r", rel.String(), "--", uri)
}

func privateFile(content map[string]string) (string, error) {
	text, err := flowyaml.Marshal(content)
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp("", "secret-*.json")
	if err != nil {
		return "", err
	}
	_, err = file.Write(text)
	if err := errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}
