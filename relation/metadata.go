package relation

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// This file holds the charm's code to what its metadata.yaml and config.yaml declare. A
// charm in a test may have neither, and then all passes.

// metadata is the endpoints that the charm declares.
type metadata struct {
	Provides, Requires, Peers map[string]declaration
}

// declaration is an endpoint's entry: either the name of its interface, or a map with that.
type declaration struct{ Interface string }

func (d *declaration) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		return node.Decode(&d.Interface)
	}
	return node.Decode((*struct{ Interface string })(d))
}

// readDeclared decodes one of the charm's files, and reports whether it has that file.
func (l *Ledger) readDeclared(name string, into any) (found bool, _ error) {
	text, err := os.ReadFile(filepath.Join(l.hook.CharmDir, name))
	if l.hook.CharmDir == "" || errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err == nil {
		err = yaml.Unmarshal(text, into)
	}
	if err != nil {
		return true, fmt.Errorf("cannot read %s: %w", name, err)
	}
	return true, nil
}

// readMetadata returns nil if the charm has none.
func (l *Ledger) readMetadata() (*metadata, error) {
	if l.metadata == nil {
		_, err := l.readDeclared("metadata.yaml", &l.metadata)
		return l.metadata, err
	}
	return l.metadata, nil
}

// checkEndpoint returns an error unless the charm declares the endpoint, and with the interface
// if one is given. With mustBePeer it must be a peer endpoint.
func (l *Ledger) checkEndpoint(endpoint, interfaceName string, mustBePeer bool) (isPeer bool, _ error) {
	if endpoint == "" {
		return false, errors.New("cannot use an endpoint with no name")
	}
	m, err := l.readMetadata()
	if m == nil || err != nil {
		return false, err
	}
	kind, declared := "peer endpoint", map[string]declaration{}
	maps.Copy(declared, m.Peers)
	if !mustBePeer {
		kind = "endpoint"
		maps.Copy(declared, m.Provides)
		maps.Copy(declared, m.Requires)
	}
	entry, found := declared[endpoint]
	switch {
	case !found && endpoint == "juju-info" && !mustBePeer: // Juju gives every charm this one.
		entry.Interface = endpoint
	case !found:
		return false, fmt.Errorf("cannot use %s %q: metadata.yaml has only %s", kind, endpoint, listKeys(declared))
	}
	if interfaceName != "" && entry.Interface != interfaceName {
		return false, fmt.Errorf("cannot use endpoint %q for %s: metadata.yaml gives it the interface %s", endpoint, interfaceName, entry.Interface)
	}
	_, isPeer = m.Peers[endpoint]
	return isPeer, nil
}

// checkOptions returns an error unless the charm declares each of these options.
func (l *Ledger) checkOptions(names []string) error {
	var config struct{ Options map[string]yaml.Node }
	found, err := l.readDeclared("config.yaml", &config)
	if !found {
		m, err := l.readMetadata()
		if m == nil {
			return err
		}
	}
	for _, name := range names {
		if _, declared := config.Options[name]; !declared && err == nil {
			return fmt.Errorf("cannot use option %q: config.yaml has only %s", name, listKeys(config.Options))
		}
	}
	return err
}

func listKeys[V any](m map[string]V) string {
	return "[" + strings.Join(slices.Sorted(maps.Keys(m)), ", ") + "]"
}
