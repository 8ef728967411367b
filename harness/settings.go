package harness

import (
	"os"
	"strconv"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v2"
)

// settings returns the input of relation-set or state-set: a YAML file, and
// then arguments.
func (cmd command) settings() (map[string]string, error) {
	input := cmd.stdin
	switch path := cmd.flag("file"); path {
	case "-":
	case "":
		input = nil
	default:
		var err error
		if input, err = os.ReadFile(path); err != nil {
			return nil, err
		}
	}
	settings, err := decodeSettings(input)
	if err != nil {
		return nil, err
	}
	for _, arg := range cmd.args {
		key, value, ok := strings.Cut(arg, "=")
		if !ok || key == "" {
			return nil, usagef(`expected "key=value", got %q`, arg)
		}
		settings[key] = value
	}
	return settings, nil
}

// decodeSettings parses YAML with the library that Juju uses. That takes longer
// than all the rest of a hook, so plain JSON has a short cut.
func decodeSettings(input []byte) (map[string]string, error) {
	if settings, ok := decodePlainJSON(string(input)); ok {
		return settings, nil
	}
	var settings map[string]string
	if err := yaml.Unmarshal(input, &settings); err != nil {
		return nil, err
	}
	return clone(settings), nil
}

// maxPlainKey is safely short of the 1024 characters in which YAML must find
// the colon after a key.
const maxPlainKey = 1000

// decodePlainJSON takes a compact object of strings, provided that YAML is sure
// to read it the same way.
func decodePlainJSON(text string) (map[string]string, bool) {
	text, ok := strings.CutPrefix(text, "{")
	settings := map[string]string{}
	for ok {
		key, rest, isString := cutPlainString(text)
		if !isString || len(text)-len(rest) > maxPlainKey || !strings.HasPrefix(rest, ":") {
			break
		}
		if settings[key], rest, ok = cutPlainString(rest[1:]); ok && rest == "}" {
			return settings, true
		}
		text, ok = strings.CutPrefix(rest, ",")
	}
	return nil, false
}

func cutPlainString(text string) (value, rest string, ok bool) {
	if !strings.HasPrefix(text, `"`) {
		return "", "", false
	}
	var unescaped []byte
	start := 1
	for i := 1; i < len(text); {
		switch b := text[i]; {
		case b == '"':
			if start == 1 {
				return text[1:i], text[i+1:], true
			}
			return string(append(unescaped, text[start:i]...)), text[i+1:], true
		case b == '\\':
			r, size := plainEscape(text[i:])
			if size == 0 {
				return "", "", false
			}
			unescaped = utf8.AppendRune(append(unescaped, text[start:i]...), r)
			i += size
			start = i
		case b >= ' ' && b <= '~':
			i++
		default:
			r, size := utf8.DecodeRuneInString(text[i:])
			if r < 0xa0 || r == 0x2028 || r == 0x2029 || r >= 0xfeff && r <= 0xffff {
				return "", "", false
			}
			i += size
		}
	}
	return "", "", false
}

// plainEscape reads an escape that JSON and YAML share, or returns size 0.
func plainEscape(text string) (r rune, size int) {
	if len(text) < 2 {
		return 0, 0
	}
	if i := strings.IndexByte(`"\nrtbf`, text[1]); i >= 0 {
		return rune("\"\\\n\r\t\b\f"[i]), 2
	}
	if text[1] == 'u' && len(text) >= 6 {
		if code, err := strconv.ParseUint(text[2:6], 16, 16); err == nil && utf8.ValidRune(rune(code)) {
			return rune(code), 6
		}
	}
	return 0, 0
}
