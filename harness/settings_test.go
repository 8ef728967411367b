package harness

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v2"
)

// The short cut must never change what Juju's parser would make of an input.
func FuzzDecodeSettings(f *testing.F) {
	for _, seed := range []string{
		``, `{}`, `null`, `{"a":"b","c":""}`, `{"a":"1","a":"2"}`, `{"a":null,"b":1.50}`, `{"a":{"b":"c"}}`, `{"a":"b",}`,
		`{"null":"~","<<":"null"}`, `{"a":"\"\\\n\r\t\b\f\u0000\u0085"}`, `{"a":"\/"}`, `{"a":"\ud83d\ude00"}`, `{"a":"😀 é"}`,
		"{\"a\":\"\x7f\"}", "{\"a\":\"\u0085\"}", "{\"a\":\" \u2028 \"}", "{\"a\":\"\xff\"}", "a: b\n", `{"a":"b"} x`,
		`{"` + strings.Repeat("k", 998) + `":"v"}`, `{"` + strings.Repeat("k", 1100) + `":"v"}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		var want map[string]string
		wantErr := yaml.Unmarshal(input, &want)
		got, err := decodeSettings(input)
		if wantErr != nil {
			require.Error(t, err)
			return
		}
		require.NoError(t, err)
		require.Equal(t, clone(want), got)
	})
}
