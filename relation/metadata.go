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

// metadata is the endpoints that the charm declares.
type metadata struct {
	Provides, Requires, Peers map[string]yaml.Node
}

// checkName returns an error unless the charm declares the endpoint. A charm in a
// test may have no metadata, and then any name but the empty one passes.
func (l *Ledger) checkName(endpoint string, peer bool) error {
	if endpoint == "" {
		return errors.New("cannot use an endpoint with no name")
	}
	if l.hook.CharmDir == "" {
		return nil
	}
	if l.metadata == nil {
		text, err := os.ReadFile(filepath.Join(l.hook.CharmDir, "metadata.yaml"))
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		l.metadata = new(metadata)
		if err == nil {
			err = yaml.Unmarshal(text, l.metadata)
		}
		if err != nil {
			return fmt.Errorf("cannot read metadata.yaml: %w", err)
		}
	}
	kind, declared := "peer endpoint", slices.Collect(maps.Keys(l.metadata.Peers))
	if !peer {
		kind, declared = "endpoint", slices.AppendSeq(slices.AppendSeq(declared, maps.Keys(l.metadata.Provides)), maps.Keys(l.metadata.Requires))
	}
	// Juju gives every charm the endpoint juju-info.
	if slices.Contains(declared, endpoint) || endpoint == "juju-info" && !peer {
		return nil
	}
	slices.Sort(declared)
	return fmt.Errorf("cannot use %s %q: metadata.yaml has only [%s]", kind, endpoint, strings.Join(declared, ", "))
}
