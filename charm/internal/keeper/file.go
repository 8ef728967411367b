package keeper

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/internal/flowyaml"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// The dynamic file starts with notes: comments of the form "# key JSON", which Traefik passes
// over. One has the secrets. They are in the configuration below anyway, and having them to
// hand spares a routine hook the calls that would fetch them from Juju.
const secretsNote = "secrets"

// annotate puts the secrets' note before a dynamic configuration.
func annotate(secrets plan.Secrets, config []byte) ([]byte, error) {
	text, err := json.Marshal(secrets)
	return slices.Concat([]byte("# "+secretsNote+" "), traefikcfg.Literal(flowyaml.Escape(text)), []byte("\n"), config), err
}

// Notes returns those of the dynamic file as it was found, by key.
func (t *Traefik) Notes() map[string]string {
	notes := map[string]string{}
	for line := range bytes.Lines(t.files[t.pod.DynamicFile()]) {
		line, isNote := bytes.CutPrefix(line, []byte("# "))
		if !isNote {
			break
		}
		key, value, _ := bytes.Cut(bytes.TrimSpace(line), []byte(" "))
		notes[string(key)] = string(value)
	}
	return notes
}

// Secrets returns those of the dynamic file as it was found.
func (t *Traefik) Secrets() (secrets plan.Secrets) {
	if json.Unmarshal([]byte(t.Notes()[secretsNote]), &secrets) != nil {
		return plan.Secrets{}
	}
	return secrets
}
