package keeper

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/internal/flowyaml"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// Notes are comments at the top of the dynamic file, which Traefik passes over.
// They say what the file was made from, and are replaced in the same write.
type Notes struct {
	// Accepted lets a unit that has lost its state go on holding its routes.
	// Its values are JSON.
	Accepted map[string]string
	// Secrets are in the configuration below anyway. Having them to hand spares
	// a routine hook the calls that would fetch them from Juju.
	Secrets plan.Secrets
}

const secretsNote = "secrets"

// annotate puts notes before a dynamic configuration, one "# key JSON" to a line.
func annotate(notes Notes, config []byte) ([]byte, error) {
	secrets, err := json.Marshal(notes.Secrets)
	if err != nil {
		return nil, err
	}
	var parts [][]byte
	note := func(key string, value []byte) {
		parts = append(parts, []byte("# "+key+" "), traefikcfg.Literal(flowyaml.Escape(value)), []byte("\n"))
	}
	note(secretsNote, secrets)
	for _, key := range slices.Sorted(maps.Keys(notes.Accepted)) {
		note(key, []byte(notes.Accepted[key]))
	}
	return slices.Concat(append(parts, config)...), nil
}

// eachNote ranges over the keys and values at the top of a dynamic file.
func eachNote(file []byte, each func(key string, value []byte)) {
	for line := range bytes.Lines(file) {
		line, isNote := bytes.CutPrefix(line, []byte("# "))
		if !isNote {
			return
		}
		key, value, _ := bytes.Cut(bytes.TrimSpace(line), []byte(" "))
		each(string(key), value)
	}
}

// Secrets returns those of the dynamic file as it was found.
func (t *Traefik) Secrets() (secrets plan.Secrets) {
	eachNote(t.files[t.pod.DynamicFile()], func(key string, value []byte) {
		if key == secretsNote && json.Unmarshal(value, &secrets) != nil {
			secrets = plan.Secrets{}
		}
	})
	return secrets
}

// Accepted returns [Notes.Accepted] of the dynamic file as it was found.
func (t *Traefik) Accepted() map[string]string {
	accepted := map[string]string{}
	eachNote(t.files[t.pod.DynamicFile()], func(key string, value []byte) { accepted[key] = string(value) })
	delete(accepted, secretsNote)
	return accepted
}
