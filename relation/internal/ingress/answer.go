package ingress

import (
	"cmp"
	"encoding/json"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/relation/internal/wire"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// AnswerKey is the one key that a provider writes. Old Python requirers decode
// every key that they find.
const AnswerKey = "ingress"

// URLs is a provider's answer: by unit name, or for the application under "".
type URLs struct {
	ByName map[string]string `json:"urls"`
}

// DecodeURLs returns with a fault the URLs of a per-unit answer that are good, and "" for the rest.
func DecodeURLs(bag hooks.Bag, perUnit bool) (given *URLs, fault error) {
	text := bag[AnswerKey]
	if text == "" {
		return nil, nil
	}
	parsed := ParseAnswers(text, perUnit)
	if parsed == nil {
		return nil, state.Expected(AnswerKey, "a map that holds url", text)
	}
	given = &URLs{ByName: make(map[string]string, len(parsed))}
	var bad []string
	for name, url := range parsed {
		if !ValidURL(url, perUnit) {
			bad, url = append(bad, name), ""
		}
		given.ByName[name] = url
	}
	if len(bad) > 0 {
		name := slices.Min(bad)
		fault = state.Expected(strings.TrimSuffix(AnswerKey+"."+name, ".")+".url", "an http or https URL", parsed[name])
	}
	if fault != nil && !perUnit {
		return nil, fault
	}
	return given, fault
}

// MergeURLs gives each unit whose new URL is bad its last good one.
func MergeURLs(accepted, fresh *URLs) *URLs {
	merged := &URLs{maps.Clone(fresh.ByName)}
	for name, url := range merged.ByName {
		merged.ByName[name] = cmp.Or(url, accepted.ByName[name])
	}
	maps.DeleteFunc(merged.ByName, func(_, url string) bool { return url == "" })
	return merged
}

// ParseAnswers reads the URLs in a provider's answer, in JSON or YAML, or returns nil. An
// application's URL comes under the empty name. A unit whose entry has another shape gets "".
func ParseAnswers(text string, perUnit bool) map[string]string {
	var one struct{ URL string }
	var entries map[string]any
	switch {
	case !perUnit && yaml.Unmarshal([]byte(text), &one) == nil:
		return map[string]string{"": one.URL}
	case !perUnit:
		return nil
	case json.Unmarshal([]byte(text), &entries) != nil && yaml.Unmarshal([]byte(text), &entries) != nil, entries == nil: // JSON is the faster.
		return nil
	}
	byName := make(map[string]string, len(entries))
	for name, entry := range entries {
		fields, _ := entry.(map[string]any)
		byName[name], _ = fields["url"].(string)
	}
	return byName
}

// ValidURL reports whether a requirer takes a URL. A unit's may be "host:port".
func ValidURL(url string, perUnit bool) bool {
	_, ok := netname.ParseURL(url)
	return ok || perUnit && isHostPort(url)
}

func isHostPort(text string) bool {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		return false
	}
	_, err = strconv.ParseUint(port, 10, 16)
	return err == nil && netname.IsHost(host)
}

// EncodeAnswers writes JSON, which requirers of every version read, with Python's
// spacing, so that taking over from a Python provider changes no byte. No
// answer at all deletes the key, since "{}" fails a Python requirer's hook.
func EncodeAnswers(byName map[string]string, perUnit bool) string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		entry := `{"url": ` + wire.JSON(byName[name]) + `}`
		if !perUnit {
			return entry
		}
		entries = append(entries, wire.JSON(name)+": "+entry)
	}
	if len(entries) == 0 {
		return ""
	}
	return "{" + strings.Join(entries, ", ") + "}"
}
