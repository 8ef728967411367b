// Package vault keeps private keys and password hashes in Juju secrets.
package vault

import (
	"crypto"
	"crypto/rsa"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/upgrade"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/relation/certificates"
)

// The keys of the certificates relation are kept in the secret that traefik-k8s uses, so
// that either charm finds a key after a refresh.
const (
	keyLabel = "tls-key"
	// keyField is that charm's: a JSON map of names to keys. Every hook of that charm fails
	// unless there is a key in it, and it is RSA.
	keyField = "private-keys"
	// optionEntry is the Python charm's copy of the tls-key option.
	optionEntry = "local-config"
	// allField has all our keys in PEM, unless keyField says the same.
	allField = "holdfast-keys"
)

// Keyring returns the keyring of the certificates relation. Call [Name] before it is asked to sign.
func Keyring(h *hooks.Hook, generate func(certificates.KeyType) (crypto.Signer, error)) *certificates.SecretKeyring {
	return &certificates.SecretKeyring{Hook: h, Label: keyLabel, Generate: generate, Format: format{}, Inherit: upgrade.KeyLabels(h.Unit)}
}

// Name tells a [Keyring] the common name of the proxy's own certificate, which a Python replica
// looks the key up by.
func Name(ring *certificates.SecretKeyring, name string) { ring.Format = format{name, ring.Generate} }

// format is a [certificates.KeyFormat].
type format struct {
	name     string
	generate func(certificates.KeyType) (crypto.Signer, error)
}

func (format) Decode(content map[string]string) (keys []crypto.Signer, _ error) {
	if content[allField] != "" {
		keys, _ = pki.ParseKeys(content[allField]) // a damaged secret holds no key
		return keys, nil
	}
	byName := keysByName(content)
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if !slices.ContainsFunc(keys, sameAs(byName[name])) {
			keys = append(keys, byName[name])
		}
	}
	return keys, nil
}

func (f format) Encode(content map[string]string, keys []crypto.Signer) (next map[string]string, err error) {
	stored, _ := f.Decode(content)
	pythons, named := keys[0], keysByName(content)[f.name]
	_, isRSA := pythons.(*rsa.PrivateKey)
	unchanged := slices.EqualFunc(stored, keys, func(a, b crypto.Signer) bool { return sameAs(a)(b) })
	if unchanged && (!isRSA || named != nil && sameAs(named)(pythons)) {
		return nil, nil
	}
	next = map[string]string{}
	if !isRSA || len(keys) > 1 {
		next[allField], err = pki.EncodeKeys(keys)
	}
	if !isRSA && err == nil { // If the Python charm comes back, it asks anew with this spare.
		pythons, err = f.generate(certificates.RSA)
	}
	if err != nil {
		return nil, err
	}
	text, err := pki.EncodeKey(pythons)
	byName, _ := json.Marshal(map[string]string{f.name: strings.TrimSpace(text)}) // Strings cannot fail.
	next[keyField] = string(byName)
	return next, err
}

func sameAs(key crypto.Signer) func(crypto.Signer) bool {
	return func(other crypto.Signer) bool { return pki.KeyID(other.Public()) == pki.KeyID(key.Public()) }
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
