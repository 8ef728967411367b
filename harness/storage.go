package harness

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// StorageDir returns the folder that holds one of the unit's stores. Its files
// outlive pods, and pass to a later unit of the same number, as a volume does.
func (u *Unit) StorageDir(name string) string {
	u.app.m.t.Helper()
	dir, err := u.storageDir(name)
	if err != nil {
		u.app.m.t.Fatalf("cannot find storage %s of %s: %v", name, u.name, err)
	}
	return dir
}

// Mounts returns the [Unit.StorageDir] of each store in one of the unit's
// containers, by where the charm's metadata mounts it.
func (u *Unit) Mounts(container string) map[string]string {
	u.app.m.t.Helper()
	dirs := map[string]string{}
	if meta := u.charm.meta; meta != nil {
		for _, mount := range meta.mounts[container].Mounts {
			dirs[mount.Location] = u.StorageDir(mount.Storage)
		}
	}
	return dirs
}

func (u *Unit) storageDir(name string) (string, error) {
	if !slices.Contains(u.charm.storage(), name) {
		return "", errors.New("the charm's metadata has no such storage")
	}
	return u.app.m.folder("storage", string(u.name), name)
}

func (u *Unit) storageID(name string) string { return name + "/" + strconv.Itoa(u.number) }

// folder returns a folder below the model's own, and makes it if need be.
func (m *Model) folder(names ...string) (dir string, err error) {
	if m.dir == "" {
		if m.dir, err = os.MkdirTemp("", "harness-"); err != nil {
			return "", err
		}
	}
	dir = filepath.Join(m.dir, filepath.Join(names...))
	return dir, os.MkdirAll(dir, 0o755)
}

// storageIDs returns the stores that a hook can see, which include the one that
// it announces.
func (c *hookContext) storageIDs() []string {
	ids := []string{}
	for i, name := range c.unit.charm.storage() {
		if i < c.unit.attached || c.hook.kind.IsStorage() && c.hook.subject == name {
			ids = append(ids, c.unit.storageID(name))
		}
	}
	return ids
}

func (c *hookContext) storageList(cmd command) (any, error) {
	return slices.DeleteFunc(c.storageIDs(), func(id string) bool {
		return cmd.arg(0) != "" && id != c.unit.storageID(cmd.arg(0))
	}), nil
}

func (c *hookContext) storageGet(cmd command) (any, error) {
	id := cmd.flag("storage")
	if id == "" && c.hook.kind.IsStorage() {
		id = c.unit.storageID(c.hook.subject)
	}
	if id == "" {
		return nil, usagef("no storage instance specified")
	}
	if !slices.Contains(c.storageIDs(), id) {
		return nil, usagef("invalid value %q for option -s: storage not found", id)
	}
	name, _, _ := strings.Cut(id, "/")
	dir, err := c.unit.storageDir(name)
	attributes := map[string]string{"kind": "filesystem", "location": dir}
	switch key := cmd.arg(0); {
	case err != nil || key == "":
		return attributes, err
	case attributes[key] == "":
		return nil, fmt.Errorf("invalid storage attribute %q", key)
	default:
		return attributes[key], nil
	}
}

// Attach gives one of the charm's resources its content. As with "juju
// attach-resource", the pods of units that are already installed are replaced.
func (a *App) Attach(resource string, content []byte) {
	a.m.t.Helper()
	a.mustBeAlive("attach a resource to")
	if meta := a.charm.meta; meta != nil && meta.resources[resource].Name == "" {
		a.m.t.Fatalf("cannot attach %s to %s: the charm's metadata has no such resource", resource, a.name)
	}
	if a.resources == nil {
		a.resources = map[string][]byte{}
	}
	a.resources[resource] = slices.Clone(content)
	for _, u := range a.units {
		if u.installed {
			u.Churn()
		}
	}
}

func (c *hookContext) resourceGet(cmd command) (any, error) {
	a, name := c.unit.app, cmd.arg(0)
	content, attached := a.resources[name]
	switch {
	case name == "":
		return nil, usagef("missing required resource name")
	case !attached:
		return nil, fmt.Errorf("could not download resource: resource#%s/%s not found", a.name, name)
	}
	file := "content.yaml"
	if meta := c.unit.charm.meta; meta != nil && meta.resources[name].Path != "" {
		file = filepath.Base(meta.resources[name].Path)
	}
	dir, err := a.m.folder("resources", string(c.unit.name), name)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, file)
	return path, os.WriteFile(path, content, 0o644)
}
