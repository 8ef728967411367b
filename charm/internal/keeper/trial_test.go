package keeper

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

func TestARefusalIsReadFromEitherTraefiksLog(t *testing.T) {
	for line, want := range map[string]error{
		`{"level":"error","msg":"Error while building configuration (for the first time): field not found, node: x"}`:              refusedError("field not found, node: x"),
		`{"level":"error","error":"field not found, node: x","message":"Error while building configuration (for the first time)"}`: refusedError("field not found, node: x"),
		`{"level":"error","message":"Health check failed"}`:                                                                        nil,
	} {
		var got error
		err := followLog(strings.NewReader("starting\n"+line+"\n"), func(cause error) { got = cause })
		assert.Equal(t, want, got)
		assert.ErrorIs(t, err, io.EOF, "a log that just ends is no verdict")
	}
}

// crowded is a container in which the first few scratch Traefiks find their port taken.
type crowded struct {
	Container
	taken int
}

func (*crowded) Remove(string) error { return nil }

func (c *crowded) Try(func(string) (Trial, error)) (string, error) {
	if c.taken--; c.taken < 0 {
		return "no such field", nil
	}
	return "", followLog(strings.NewReader("command traefik error: listen tcp 127.0.0.1:40001: bind: address already in use\n"), nil)
}

func TestATrialWhosePortIsTakenGetsAnother(t *testing.T) {
	refusal, err := (&Traefik{Container: &crowded{taken: 2}}).Try(traefikcfg.Config{})
	require.NoError(t, err)
	assert.Equal(t, "no such field", refusal)

	_, err = (&Traefik{Container: &crowded{taken: 100}}).Try(traefikcfg.Config{})
	assert.EqualError(t, err, "its port was taken")
}

func TestNotesComeBackAndAreNoTemplate(t *testing.T) {
	secrets := plan.Secrets{Users: []string{"op:{{hash\u2028"}, Placeholder: traefikcfg.Certificate{Chain: "a\nb"}}
	file, err := annotate(secrets, []byte("{}\n"))
	require.NoError(t, err)
	assert.NotContains(t, string(file), "{{")
	assert.NotContains(t, string(file), "\u2028", "YAML would end the comment there")

	found := &Traefik{}
	found.files = map[string][]byte{found.pod.DynamicFile(): file}
	assert.Equal(t, secrets, found.Secrets())
}
