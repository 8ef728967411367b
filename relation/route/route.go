// Package route provides and requires the traefik_route interface, over which
// an application sends a proxy configuration that it wrote itself.
//
// The package carries that configuration and holds the last accepted one. What
// it may contain is the provider's to judge, through a [Policy].
package route

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/quote"
	"github.com/holdfast-ingress/holdfast/internal/safeyaml"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// Config is what a requirer sends.
type Config = state.TenantConfig

// Gateway is what a provider says of itself.
type Gateway struct {
	Scheme string `json:"scheme"` // http or https
	// Host has no scheme. It has a port if that is not the scheme's usual one,
	// and a path if the proxy is behind another.
	Host string `json:"host"`
}

const (
	// maxSize is the limit on a bag, and on each document once its aliases are
	// expanded. 200 routers with a service and a middleware each take about 100 KiB.
	maxSize  = 512 << 10
	maxDepth = 32
)

func decodeConfig(bag hooks.Bag) (*Config, error) {
	if strings.TrimSpace(bag["config"]) == "" {
		return nil, state.Expected("config", "Traefik's dynamic configuration in YAML", "")
	}
	// Only Python's own spelling sets it, as in the Python provider.
	config := Config{Raw: bag["raw"] == "True"}
	if word := strings.ToLower(strings.TrimSpace(bag["raw"])); word != "" && word != "true" && word != "false" {
		return nil, state.Expected("raw", "True or False", bag["raw"])
	}
	var err error
	if config.Dynamic, err = toJSON(bag["config"]); err != nil {
		return nil, state.Faultf("config", "%v", err)
	}
	if config.Dynamic == "" {
		return nil, state.Expected("config", "a map", bag["config"])
	}
	if config.Static, err = toJSON(bag["static"]); err != nil {
		return nil, state.Faultf("static", "%v", err)
	}
	return &config, nil
}

// toJSON rewrites a YAML map as JSON. An empty document stays empty.
func toJSON(text string) (string, error) {
	var document any
	if err := safeyaml.Unmarshal(text, &document); err != nil {
		return "", fmt.Errorf("yaml: %w", err)
	}
	if document == nil {
		return "", nil
	}
	room := maxSize
	document, err := plain(document, 0, &room)
	if err != nil {
		return "", err
	}
	if _, ok := document.(map[string]any); !ok {
		return "", fmt.Errorf("expected a map, got %s", quote.Value(text))
	}
	encoded, err := json.Marshal(document)
	return string(encoded), err
}

// plain gives a YAML value the types of JSON, and counts its size against room.
func plain(value any, depth int, room *int) (_ any, err error) {
	if *room--; depth > maxDepth {
		return nil, fmt.Errorf("nested more than %d deep", maxDepth)
	}
	switch v := value.(type) {
	case string:
		*room -= len(v)
	case time.Time:
		return nil, errors.New("a date must be in quotes")
	case []any:
		for i := 0; i < len(v) && err == nil; i++ {
			v[i], err = plain(v[i], depth+1, room)
		}
	case map[any]any:
		byName := make(map[string]any, len(v))
		for key, child := range v {
			byName[fmt.Sprint(key)] = child
		}
		if len(byName) < len(v) {
			return nil, errors.New("a key is given twice")
		}
		return plain(byName, depth, room)
	case map[string]any:
		for key, child := range v {
			*room -= len(key)
			if v[key], err = plain(child, depth+1, room); err != nil {
				break
			}
		}
	}
	if err == nil && *room < 0 {
		err = fmt.Errorf("larger than %d KiB once its aliases are expanded", maxSize>>10)
	}
	return value, err
}
