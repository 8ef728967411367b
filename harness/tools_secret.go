package harness

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// pendingSecret is what one hook does to one secret.
type pendingSecret struct {
	uri     string
	secret  *Secret // nil if there is none by that URI, which fails the commit
	added   bool
	label   string
	content map[string]string

	removed          bool
	removedRevisions []int
	granted, revoked []*end
}

func (m *Model) secret(uri string) *Secret {
	id := uri[strings.LastIndexAny(uri, ":/")+1:]
	for _, s := range m.secrets {
		if s.id == id {
			return s
		}
	}
	return nil
}

// answersTo reports whether a URI leads from an application's model to the secret. One that
// names no model is looked for in the reader's.
func (s *Secret) answersTo(uri string, reader *App) bool {
	model := reader.modelUUID
	if rest, named := strings.CutPrefix(uri, "secret://"); named {
		model, _, _ = strings.Cut(rest, "/")
	}
	return s.app == nil || s.app.modelUUID == model
}

func (c *hookContext) pendingFor(s *Secret) *pendingSecret {
	for _, p := range c.secrets {
		if s != nil && p.secret == s {
			return p
		}
	}
	return nil
}

// changeSecret returns the pending change to the secret that a command names.
func (c *hookContext) changeSecret(cmd command) (*pendingSecret, error) {
	uri := cmd.arg(0)
	if uri == "" {
		return nil, usagef("missing secret URI")
	}
	s := c.unit.app.m.secret(uri)
	if s != nil && s.ownedBy(c.unit) && s.unit == nil && !c.leads() {
		return nil, errNotLeader
	}
	p := c.pendingFor(s)
	if p == nil {
		p = &pendingSecret{uri: uri, secret: s}
		c.secrets = append(c.secrets, p)
	}
	return p, nil
}

// visible reports whether a secret exists as far as this hook can tell.
func (c *hookContext) visible(s *Secret) bool {
	if p := c.pendingFor(s); p != nil && (p.added || p.removed) {
		return !p.removed
	}
	return s != nil && s.exists()
}

func (c *hookContext) ownSecret(label string) *Secret {
	for _, s := range c.unit.app.secrets {
		if s.label == label && s.ownedBy(c.unit) && c.visible(s) {
			return s
		}
	}
	return nil
}

// readAsAgent reads a file as Juju's agent would, from another directory.
func readAsAgent(path string) ([]byte, error) {
	if !filepath.IsAbs(path) {
		return nil, fmt.Errorf("open %s: no such file or directory", path)
	}
	return os.ReadFile(path)
}

// secretContent gathers content from a file and from key=value arguments.
func secretContent(file string, args []string) (map[string]string, error) {
	given := map[string]string{}
	if file != "" {
		text, err := readAsAgent(file)
		if err != nil {
			return nil, err
		}
		if given, err = decodeSettings(text); err != nil {
			return nil, err
		}
	}
	for _, arg := range args {
		key, value, _ := strings.Cut(arg, "=")
		if value == "" {
			return nil, fmt.Errorf("key value %q not valid", arg)
		}
		given[key] = value
	}
	content := map[string]string{}
	for key, value := range given {
		data, err := []byte(value), error(nil)
		if name, ok := strings.CutSuffix(key, "#base64"); ok {
			key = name
			data, err = base64.StdEncoding.DecodeString(value)
		} else if name, ok := strings.CutSuffix(key, "#file"); ok {
			key = name
			data, err = readAsAgent(value)
		}
		if err != nil {
			return nil, err
		}
		content[key] = string(data)
	}
	return content, checkContent(content)
}

func (c *hookContext) secretAdd(cmd command) (any, error) {
	content, err := secretContent(cmd.flag("file"), cmd.args)
	owner := cmp.Or(cmd.flag("owner"), "application")
	switch {
	case err != nil:
		return nil, usageError{err}
	case owner != "application" && owner != "unit":
		return nil, usagef("secret owner %q not valid", owner)
	case owner == "application" && !c.leads():
		return nil, errNotLeader
	}
	s := c.unit.app.m.newSecret()
	c.unit.app.own(s, cmd.flag("label"))
	if owner == "unit" {
		s.unit = c.unit
	}
	c.secrets = append(c.secrets, &pendingSecret{uri: s.URI(), secret: s, added: true, label: s.label, content: content})
	return s.URI(), nil
}

func (c *hookContext) secretSet(cmd command) (any, error) {
	var content map[string]string
	if file := cmd.flag("file"); file != "" || len(cmd.args) > 1 {
		var err error
		if content, err = secretContent(file, cmd.args[min(1, len(cmd.args)):]); err != nil {
			return nil, usageError{err}
		}
	}
	p, err := c.changeSecret(cmd)
	if err != nil {
		return nil, err
	}
	p.label = cmp.Or(cmd.flag("label"), p.label)
	if content != nil {
		p.content = content
	}
	return nil, nil
}

func (c *hookContext) secretRemove(cmd command) (any, error) {
	number, err := strconv.Atoi(cmp.Or(cmd.flag("revision"), "0"))
	if err != nil {
		return nil, usageError{err}
	}
	p, err := c.changeSecret(cmd)
	switch {
	case err != nil:
		return nil, err
	case number == 0:
		p.removed = true
	default:
		p.removedRevisions = append(p.removedRevisions, number)
	}
	return nil, nil
}

func (c *hookContext) secretGrant(cmd command) (any, error) { return nil, c.setAccess(cmd, true) }

func (c *hookContext) secretRevoke(cmd command) (any, error) { return nil, c.setAccess(cmd, false) }

func (c *hookContext) setAccess(cmd command, granted bool) error {
	mem, err := c.relation(cmd)
	if err != nil {
		return err
	}
	p, err := c.changeSecret(cmd)
	if err != nil {
		return err
	}
	p.granted, p.revoked = without(p.granted, mem.end), without(p.revoked, mem.end)
	if granted {
		p.granted = append(p.granted, mem.end)
	} else {
		p.revoked = append(p.revoked, mem.end)
	}
	return nil
}

func (c *hookContext) findSecret(uri, label string) (*Secret, error) {
	if uri != "" {
		if s := c.unit.app.m.secret(uri); c.visible(s) && s.answersTo(uri, c.unit.app) {
			return s, nil
		}
		return nil, fmt.Errorf("secret %q not found", uri)
	}
	if label == "" {
		return nil, usagef("require either a secret URI or label")
	}
	if s := c.ownSecret(label); s != nil {
		return s, nil
	}
	for _, view := range c.unit.consuming {
		if view.label == label && c.visible(view.secret) {
			return view.secret, nil
		}
	}
	return nil, fmt.Errorf("consumer label %q not found", label)
}

func (c *hookContext) secretGet(cmd command) (any, error) {
	u, peek, refresh := c.unit, cmd.has("peek"), cmd.has("refresh")
	if peek && refresh {
		return nil, usagef("specify one of --peek or --refresh but not both")
	}
	s, err := c.findSecret(cmd.arg(0), cmd.flag("label"))
	if err != nil {
		return nil, err
	}
	if !s.readableBy(u) {
		return nil, errDenied
	}
	if p := c.pendingFor(s); p != nil && p.content != nil && (p.added || peek || refresh) {
		return p.content, nil
	}
	view := u.consumerOf(s)
	if view == nil {
		view = &consumer{secret: s, tracked: s.Revision()}
		u.consuming = append(u.consuming, view)
	}
	view.label = cmp.Or(cmd.flag("label"), view.label)
	if refresh && view.tracked != s.Revision() {
		view.tracked = s.Revision()
		s.m.changed() // the old revision may now be obsolete
	}
	number := view.tracked
	if peek {
		number = s.Revision()
	}
	if content := s.revisions[number-1].content; content != nil {
		return content, nil
	}
	return nil, fmt.Errorf("secret revision %s/%d not found", s.URI(), number)
}

func (c *hookContext) secretInfoGet(cmd command) (any, error) {
	uri, label := cmd.arg(0), cmd.flag("label")
	if (uri == "") == (label == "") {
		return nil, usagef("specify either a secret URI or label but not both")
	}
	s, err := c.findSecret(uri, label)
	if err != nil || !s.ownedBy(c.unit) {
		return nil, fmt.Errorf("secret %q not found", uri+label)
	}
	type info struct {
		Revision int    `json:"revision"`
		Label    string `json:"label"`
		Owner    string `json:"owner"`
	}
	owner := "application"
	if s.unit != nil {
		owner = "unit"
	}
	return map[string]info{s.id: {Revision: max(1, s.Revision()), Label: s.label, Owner: owner}}, nil
}

func (c *hookContext) secretIDs(command) (any, error) {
	ids := []string{}
	for _, s := range c.unit.app.secrets {
		if s.ownedBy(c.unit) && c.visible(s) {
			ids = append(ids, s.id)
		}
	}
	return ids, nil
}

func (c *hookContext) commitSecrets() error {
	for _, p := range c.secrets {
		s := p.secret
		if s == nil || !p.added && !s.exists() {
			if p.removed {
				continue
			}
			return fmt.Errorf("secret %q not found", p.uri)
		}
		if !s.ownedBy(c.unit) {
			return errDenied
		}
		if p.label != "" && slices.ContainsFunc(s.app.secrets, func(other *Secret) bool {
			return other != s && other.exists() && other.ownedBy(c.unit) && other.label == p.label
		}) {
			return fmt.Errorf("secret with label %q already exists", p.label)
		}
		if p.apply() {
			c.wrote(Write{Store: StoreSecret, Keys: []string{s.URI()}})
		}
	}
	return nil
}

// apply reports whether it changed the secret.
func (p *pendingSecret) apply() bool {
	s := p.secret
	changed := p.removed || p.label != "" && p.label != s.label
	s.removed, s.label = p.removed, cmp.Or(p.label, s.label)
	if p.content != nil && s.revise(maps.Clone(p.content)) {
		changed = true
	}
	for _, number := range p.removedRevisions {
		if number > 0 && number <= s.Revision() && s.revisions[number-1].content != nil {
			s.revisions[number-1].content, changed = nil, true
		}
	}
	for _, e := range p.granted {
		changed = changed || !slices.Contains(s.shared, e)
		s.shared = append(without(s.shared, e), e)
	}
	for _, e := range p.revoked {
		changed = changed || s.readableByApp(e.other.app)
		s.Revoke(e.other.app)
	}
	return changed
}
