package flowyaml_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	yamlv2 "gopkg.in/yaml.v2"
	yamlv3 "gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/flowyaml"
)

func TestMarshalIsStableAndEscapesOnlyWhatItMust(t *testing.T) {
	text, err := flowyaml.Marshal(map[string]string{"b": "<é>/😀", "a": "\x7f\u0085"})
	require.NoError(t, err)
	assert.Equal(t, `{"a":"\u007f\u0085","b":"<é>/😀"}`, string(text))

	_, err = flowyaml.Marshal(func() {})
	assert.Error(t, err)
}

// Juju reads with yaml.v2, and Traefik with yaml.v3.
func FuzzMarshal(f *testing.F) {
	for _, seed := range []string{
		"", "null", "~", "<<", "1e3", " a: b # c ", "\x00\t\r\n\x1b\x7f", "\u0080\u0085\u009f\u00a0", " \u2028 \u2029 ",
		"\ufeff\ufffd\ufffe\uffff", "😀\U0010ffff", "\xff\xed\xa0\x80", `\/"\u0041`, "\n---\n",
	} {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, key, value string) {
		// YAML takes a key of 1024 characters at most, and a byte may need six.
		key = key[:min(len(key), 170)]
		text, err := flowyaml.Marshal(map[string]string{key: value})
		require.NoError(t, err)
		// Like JSON, this turns each byte that is not UTF-8 into U+FFFD.
		want := map[string]string{string([]rune(key)): string([]rune(value))}
		for _, unmarshal := range []func([]byte, any) error{json.Unmarshal, yamlv2.Unmarshal, yamlv3.Unmarshal} {
			var got map[string]string
			require.NoError(t, unmarshal(text, &got))
			require.Equal(t, want, got)
		}
	})
}
