package ledger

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

// This file is what a wary ledger does about the charm that calls it: that charm
// may mistype a name, return early, or change which ledger it opens.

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
	if !l.opts.Wary || l.hook.CharmDir == "" {
		return nil
	}
	if l.metadata == nil {
		text, err := os.ReadFile(filepath.Join(l.hook.CharmDir, "metadata.yaml"))
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if l.metadata = new(metadata); err == nil {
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

// storedRecords returns the text of an endpoint's records, from this ledger or
// else from its sibling, and makes this hook a resync if they may be out of date.
func (l *Ledger) storedRecords(endpoint string) (text string, err error) {
	if !l.lost {
		text = l.section(l.tableKey(endpoint))
	}
	if l.opts.Sibling != nil {
		key := l.opts.Sibling(endpoint)
		if theirs := l.section(key + "/" + endpoint); theirs != "" {
			var h head
			intact := decodeHead(l.section(key), &h, &h.Format)
			if h.Format > Format {
				return "", newerFormat(h.Format)
			}
			l.retired = append(l.retired, key+"/"+endpoint)
			if text == "" && intact {
				text, l.depth = theirs, resync
			}
		}
	}
	if !l.opts.Wary {
		return text, nil
	}
	missed, err := l.hook.Missed(endpoint)
	if missed {
		l.depth = resync
	}
	return text, err
}

// follow has Hook.Dispatch note any later hook in which the charm does not
// commit these tables.
func (l *Ledger) follow() error {
	if !l.opts.Wary {
		return nil
	}
	var endpoints []string
	for _, t := range l.tables {
		endpoints = append(endpoints, t.endpoint())
	}
	return l.hook.Follow(endpoints...)
}
