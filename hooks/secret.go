package hooks

import (
	"errors"
	"fmt"
	"os"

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
	// Juju reads secret content from arguments, which any process can see, or
	// from a file; not from standard input.
	file, err := privateFile(content)
	if err != nil {
		return fmt.Errorf("cannot write secret %q: %w", label, err)
	}
	defer os.Remove(file)

	var found map[string]struct{}
	if err := h.ask(&found, "secret-info-get", "--label", label); err != nil && !errors.Is(err, ErrNoSecret) {
		return err
	}
	for id := range found {
		return h.do("secret-set", "secret:"+id, "--file", file)
	}
	return h.do("secret-add", "--owner", "application", "--label", label, "--file", file)
}

// RemoveSecret removes a secret that we own, with all its revisions.
func (h *Hook) RemoveSecret(uri string) error { return h.do("secret-remove", "--", uri) }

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
