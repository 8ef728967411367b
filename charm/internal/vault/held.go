package vault

import (
	"errors"
	"maps"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/hooks"
)

const heldLabel = "holdfast-options"

// Held returns the secret part of the options' last good values, as the leader
// stored it.
func Held(h *hooks.Hook) (options.Secrets, error) {
	content, err := h.OwnSecret(heldLabel)
	if errors.Is(err, hooks.ErrNoSecret) {
		err = nil
	}
	users := strings.FieldsFunc(content["users"], func(r rune) bool { return r == '\n' })
	serial, _ := strconv.Atoi(content["serial"]) // It is absent until the first change.
	return options.Secrets{Users: users, Key: content["private-key"], Serial: serial}, err
}

// Hold replaces what [Held] returned, if it differs. Only the leader may call it.
func Hold(h *hooks.Hook, held, secrets options.Secrets) error {
	content := encodeHeld(secrets)
	if maps.Equal(content, encodeHeld(held)) {
		return nil
	}
	return h.SetAppSecret(heldLabel, content)
}

func encodeHeld(s options.Secrets) map[string]string {
	// A secret can be neither empty nor have an empty field.
	content := map[string]string{"format": "1", "users": strings.Join(s.Users, "\n"), "private-key": s.Key, "serial": strconv.Itoa(s.Serial)}
	maps.DeleteFunc(content, func(_, value string) bool { return value == "" })
	return content
}
