// Package vault keeps private keys and password hashes in Juju secrets.
package vault

import (
	"crypto"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/upgrade"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/relation/certificates"
)

// The key of the certificates relation is kept where and how traefik-k8s keeps
// it, so that either charm finds it after a refresh: a JSON map of names to keys.
const (
	keyLabel = "tls-key"
	keyField = "private-keys"
	// optionEntry is the Python charm's copy of the tls-key option.
	optionEntry = "local-config"
)

// Keyring returns the keyring of the certificates relation. Before it is asked to sign,
// set its Format to the [NamedKey] of the proxy's own certificate.
func Keyring(h *hooks.Hook, generate func() (crypto.Signer, error)) *certificates.SecretKeyring {
	return &certificates.SecretKeyring{Hook: h, Label: keyLabel, Generate: generate, Format: NamedKey(""), Inherit: upgrade.KeyLabels(h.Unit)}
}

// NamedKey is a [certificates.KeyFormat] that reads the keys of every name, and stores a
// key under this name: a Python replica looks a key up by its certificate's common name.
type NamedKey string

// Decode implements [certificates.KeyFormat].
func (NamedKey) Decode(content map[string]string) (keys []crypto.Signer, _ error) {
	byName := keysByName(content)
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		keys = append(keys, byName[name])
	}
	return keys, nil
}

// Encode implements [certificates.KeyFormat].
func (n NamedKey) Encode(content map[string]string, key crypto.Signer) (map[string]string, error) {
	stored := keysByName(content)[string(n)]
	if stored != nil && pki.KeyID(stored.Public()) == pki.KeyID(key.Public()) {
		return nil, nil
	}
	text, err := pki.EncodeKey(key)
	if err != nil {
		return nil, err
	}
	keys, err := json.Marshal(map[NamedKey]string{n: strings.TrimSpace(text)})
	return map[string]string{keyField: string(keys)}, err
}

func keysByName(content map[string]string) map[string]crypto.Signer {
	var texts map[string]string
	_ = json.Unmarshal([]byte(content[keyField]), &texts) // a damaged secret holds no key
	keys := map[string]crypto.Signer{}
	for name, text := range texts {
		key, err := pki.ParseKey(text)
		if err == nil && name != optionEntry {
			keys[name] = key
		}
	}
	return keys
}
