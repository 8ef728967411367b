package pack

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/juju/charm/v12"
)

// bases are the Ubuntu releases that a charm is offered for; a static binary
// runs on any. Juju deploys on the latest LTS that it knows, or else on the first.
// It refreshes only to a charm that lists the deployed base, which for traefik-k8s
// is 20.04 or 26.04.
var bases = [...]string{"26.04", "24.04", "22.04", "20.04"}

var nameLine = regexp.MustCompile(`(?m)^name:.*$`)

func readMeta(dir string) (*charm.Meta, error) {
	file, err := os.Open(filepath.Join(dir, "metadata.yaml"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return charm.ReadMeta(file)
}

// describe returns the members of the archive that tell Juju about the charm.
func describe(spec Spec) ([]member, error) {
	if err := charm.ValidateName(spec.Name); err != nil {
		return nil, err
	}
	if _, ok := machines[spec.Arch]; !ok {
		return nil, fmt.Errorf("architecture is %q, not amd64 or arm64", spec.Arch)
	}
	metadata, err := os.ReadFile(filepath.Join(spec.Dir, "metadata.yaml"))
	if err != nil {
		return nil, err
	}
	if len(nameLine.FindAll(metadata, 2)) != 1 {
		return nil, errors.New(`metadata.yaml needs exactly one line that starts with "name:"`)
	}
	members := []member{
		{"manifest.yaml", 0o644, manifest(spec.Arch)},
		{"metadata.yaml", 0o644, nameLine.ReplaceAllLiteral(metadata, []byte("name: "+spec.Name))},
	}
	for _, name := range []string{"config.yaml", "actions.yaml", "icon.svg"} {
		content, err := os.ReadFile(filepath.Join(spec.Dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		members = append(members, member{name, 0o644, content})
	}
	return members, nil
}

func manifest(arch string) []byte {
	text := []byte("bases:\n")
	for _, channel := range bases {
		// Unquoted, the channel would be a number, which Juju refuses.
		text = fmt.Appendf(text, "  - {name: ubuntu, channel: %q, architectures: [%s]}\n", channel, arch)
	}
	return text
}
