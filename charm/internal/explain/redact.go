package explain

import (
	"bytes"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

const redacted = "<redacted>"

// Redact returns a file of Traefik's as block YAML, without its comments and
// with every secret removed. Tenants' secrets go too, as far as they can be told
// by their keys or their look.
func Redact(file []byte) (string, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(file, &document); err != nil {
		return "", fmt.Errorf("cannot parse Traefik's configuration: %w", err)
	}
	redact(&document, false)
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(&document)
	return text.String(), err
}

func redact(node *yaml.Node, secret bool) {
	node.Style, node.HeadComment, node.LineComment, node.FootComment = 0, "", "", ""
	if node.Kind == yaml.ScalarNode && node.Tag != "!!bool" && (secret || looksSecret(node.Value)) {
		node.Tag, node.Value = "!!str", redacted
	}
	for i, child := range node.Content {
		switch {
		case node.Kind != yaml.MappingNode:
			redact(child, secret)
		case i%2 == 0:
			redact(child, false)
		default:
			redact(child, isSecretKey(node.Content[i-1].Value) || secret && !holdsNames(node))
		}
	}
}

// holdsNames tells a map that is an object of Traefik's, which a tenant may well
// have called "token-service", from a map of values.
func holdsNames(node *yaml.Node) bool {
	return slices.ContainsFunc(node.Content, func(child *yaml.Node) bool {
		return child.Kind == yaml.MappingNode || child.Value == "rule"
	})
}

func isSecretKey(key string) bool {
	key = strings.ToLower(key)
	return key == "users" || strings.HasSuffix(key, "key") || key == "customrequestheaders" ||
		slices.ContainsFunc([]string{"keyfile", "secret", "password", "token", "authorization", "hmac", "credential"}, func(word string) bool {
			return strings.Contains(key, word)
		})
}

func looksSecret(value string) bool {
	if u, err := url.Parse(value); err == nil && u.User != nil {
		return true
	}
	return strings.Contains(value, "PRIVATE KEY-----")
}
