package options

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/holdfast-ingress/holdfast/internal/quote"
	"github.com/holdfast-ingress/holdfast/internal/typed"
)

const (
	annotationsOption = "loadbalancer_annotations"
	maxAnnotations    = 64 << 10
)

// preamble matches the comments and headings before the first annotation.
var preamble = regexp.MustCompile(`^(?:\s*(?:#.*|---|(?:metadata|annotations):)[ \t\r]*(?:\n|$))*`)

func parseAnnotations(text string) (annotations map[string]string, problem *Problem) {
	if len(text) > maxAnnotations {
		return nil, problemf(annotationsOption, "longer than the limit of %d KiB", maxAnnotations>>10)
	}
	body := typed.Trim(text)
	body = body[len(preamble.FindString(body)):]
	// No key holds a colon, so one before the first equals sign marks YAML.
	if start, _, _ := strings.Cut(body, "="); strings.ContainsAny(start, ":{#`") {
		var err error
		if annotations, err = parseYAMLAnnotations(text); err != nil {
			return nil, problemf(annotationsOption, "%v", err)
		}
	} else if annotations, problem = parsePairs(body); problem != nil {
		return nil, problem
	}
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if !isQualifiedName(strings.ToLower(key)) {
			return nil, expected(annotationsOption, "keys such as example.com/name, with up to 63 characters after the slash", key)
		}
		if typed.StartsCurly(annotations[key]) {
			return nil, problemf(annotationsOption, "the value of %s is in %s", quote.Value(key), typed.RetypeQuotes)
		}
		if !utf8.ValidString(annotations[key]) {
			return nil, problemf(annotationsOption, "the value of %s is not text in UTF-8", quote.Value(key))
		}
	}
	return annotations, nil
}

var qualifiedName = regexp.MustCompile(`^(?:((?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?\.)*[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)/)?([A-Za-z0-9](?:[-\w.]*[A-Za-z0-9])?)$`)

// isQualifiedName reports whether Kubernetes takes text as the key of a label: a name,
// perhaps after a domain and a slash.
func isQualifiedName(text string) bool {
	parts := qualifiedName.FindStringSubmatch(text)
	return parts != nil && len(parts[1]) <= 253 && len(parts[2]) <= 63
}

// parsePairs reads key=value pairs between commas or line ends, and skips comments.
func parsePairs(text string) (map[string]string, *Problem) {
	pairs := map[string]string{}
	for text = strings.TrimLeft(text, ", \t\r\n"); text != ""; text = strings.TrimLeft(text, ", \t\r\n") {
		if text[0] == '#' {
			_, text, _ = strings.Cut(text, "\n")
			continue
		}
		pair := firstItem(text)
		key, value, found := strings.Cut(pair, "=")
		if !found {
			return nil, expected(annotationsOption, `key=value pairs between commas (a value with commas goes in quotes: key="a,b")`, pair)
		}
		rest := strings.TrimLeft(text[len(key)+1:], " \t")
		key, value, text = strings.TrimSpace(key), strings.TrimSpace(value), text[len(pair):]
		if value != "" && (value[0] == '"' || value[0] == '\'') {
			value, text, found = strings.Cut(rest[1:], rest[:1])
			if !found || firstItem(strings.TrimLeft(text, " \t")) != "" {
				return nil, problemf(annotationsOption, "the quotes of %s do not enclose its whole value", quote.Value(key))
			}
		}
		if earlier, twice := pairs[key]; twice && earlier != value {
			return nil, problemf(annotationsOption, "%s is given twice", quote.Value(key))
		}
		pairs[key] = value
	}
	return pairs, nil
}

// firstItem returns text as far as its first comma or line end.
func firstItem(text string) string {
	if end := strings.IndexAny(text, ",\r\n"); end >= 0 {
		return text[:end]
	}
	return text
}
