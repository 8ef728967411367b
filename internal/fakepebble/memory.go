package fakepebble

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Read is [workload.Container.Read].
func (p *Pebble) Read(name string) ([]byte, error) {
	err := p.Answer()
	if err != nil {
		return nil, err
	}
	content, found := p.Files[name]
	if !found {
		return nil, fs.ErrNotExist
	}
	return content, nil
}

// List returns the names of the files in a folder, or [fs.ErrNotExist] if it has none.
func (p *Pebble) List(dir string) ([]string, error) {
	err := p.Answer()
	if err != nil {
		return nil, err
	}
	var names []string
	for name := range p.Files {
		if path.Dir(name) == dir {
			names = append(names, path.Base(name))
		}
	}
	if names == nil {
		return nil, fs.ErrNotExist
	}
	slices.Sort(names)
	return names, nil
}

// Write is [workload.Container.Write], for a file with no mode.
func (p *Pebble) Write(name string, content []byte) error {
	err := p.Answer()
	if err != nil {
		return err
	}
	p.Writes++
	p.Files[name] = append([]byte{}, content...)
	p.changed(name)
	return nil
}

// Remove is [workload.Container.Remove].
func (p *Pebble) Remove(root string) error {
	err := p.Answer()
	if err != nil {
		return err
	}
	p.Writes++
	for name := range p.Files {
		if within(name, root) {
			delete(p.Files, name)
			p.changed(name)
		}
	}
	return nil
}

func (p *Pebble) changed(name string) {
	if p.OnChange != nil {
		p.OnChange(name)
	}
}

func within(name, root string) bool { return name == root || strings.HasPrefix(name, root+"/") }
