// Package flowyaml writes JSON that a YAML parser reads to the same values.
//
// JSON is YAML's flow style, and is many times cheaper to write than the block
// style. The two differ in a few characters that JSON leaves raw and YAML
// refuses or folds into a space.
package flowyaml

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf8"
)

// Marshal encodes v on one line, with map keys in order.
func Marshal(v any) ([]byte, error) {
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	return Escape(bytes.TrimSuffix(buf.Bytes(), []byte("\n"))), nil
}

// Escape rewrites the characters of a JSON text that YAML cannot take raw.
func Escape(text []byte) []byte {
	var out []byte
	for slices.ContainsFunc(text, func(b byte) bool { return b >= 0x7f }) {
		i := bytes.IndexFunc(text, unsafe)
		if i < 0 {
			break
		}
		r, size := utf8.DecodeRune(text[i:])
		out = fmt.Appendf(append(out, text[:i]...), `\u%04x`, r)
		text = text[i+size:]
	}
	if out == nil {
		return text
	}
	return append(out, text...)
}

func unsafe(r rune) bool {
	return r >= 0x7f && (r <= 0x9f || r == 0x2028 || r == 0x2029 || r == 0xfeff || r == 0xfffe || r == 0xffff)
}
