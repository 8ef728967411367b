package harness

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// Secret is a Juju secret, of the operator's or of a charm's.
type Secret struct {
	m         *Model
	id        string
	app       *App  // the owner; nil for the operator
	unit      *Unit // set if one unit owns it
	label     string
	revisions []revision
	granted   []*App // by the test
	shared    []*end // by its owner, with the application at the other end
	removed   bool
}

type revision struct {
	content   map[string]string // nil once removed
	announced bool              // the owner has had secret-remove for it
}

// consumer is a unit's view of a secret that it has read.
type consumer struct {
	secret  *Secret
	label   string
	tracked int // the revision that a plain read returns
	told    int // the revision that secret-changed last announced
}

var secretKey = regexp.MustCompile(`^[a-z](?:-?[a-z0-9]){2,}$`)

const maxSecret = 1_000_000

func checkContent(content map[string]string) error {
	if len(content) == 0 {
		return errors.New("missing secret value or filename")
	}
	size := 0
	for key, value := range content {
		if !secretKey.MatchString(key) {
			return fmt.Errorf("key %q not valid", key)
		}
		size += base64.StdEncoding.EncodedLen(len(value))
	}
	if size > maxSecret {
		return fmt.Errorf("secret content too large: %d bytes", size)
	}
	return nil
}

// newSecret reserves an id. The secret exists once it has a revision.
func (m *Model) newSecret() *Secret {
	s := &Secret{m: m, id: fmt.Sprintf("cs%018d", len(m.secrets))}
	m.secrets = append(m.secrets, s)
	return s
}

// AddSecret adds a secret of the operator's, which a charm can read once it is
// granted.
func (m *Model) AddSecret(content map[string]string) *Secret {
	m.t.Helper()
	s := m.newSecret()
	s.Set(content)
	return s
}

// AddSecret adds a secret that the application owns, as its leader would.
func (a *App) AddSecret(label string, content map[string]string) *Secret {
	a.m.t.Helper()
	if label != "" && a.Secret(label) != nil {
		a.m.t.Fatalf("cannot add a secret to %s: label %q already exists", a.name, label)
	}
	s := a.m.AddSecret(content)
	a.own(s, label)
	return s
}

func (a *App) own(s *Secret, label string) {
	s.app, s.label, a.secrets = a, label, append(a.secrets, s)
}

// Secret returns the secret with this label that the application or one of its
// units owns, or nil.
func (a *App) Secret(label string) *Secret {
	for _, s := range a.secrets {
		if s.exists() && s.label == label {
			return s
		}
	}
	return nil
}

// URI returns the secret's URI, which is also the value for a secret option. That of an
// application's secret names its model, as secret-add prints it.
func (s *Secret) URI() string {
	if s.app == nil {
		return "secret:" + s.id
	}
	return "secret://" + s.app.modelUUID + "/" + s.id
}

// uriFor returns the URI as a unit's events have it, which names only another model.
func (s *Secret) uriFor(u *Unit) string {
	if s.app != nil && s.app.model != u.app.model {
		return s.URI()
	}
	return "secret:" + s.id
}

// Revision returns the number of the newest revision, counting from 1.
func (s *Secret) Revision() int { return len(s.revisions) }

// Revisions returns the numbers of the revisions that have not been removed.
func (s *Secret) Revisions() []int {
	var numbers []int
	for i, r := range s.revisions {
		if r.content != nil && !s.removed {
			numbers = append(numbers, i+1)
		}
	}
	return numbers
}

// Content returns a copy of the newest revision.
func (s *Secret) Content() map[string]string { return clone(s.newest()) }

// Set replaces the content. If it differs that is a new revision, and units
// that have read the secret get secret-changed.
func (s *Secret) Set(content map[string]string) {
	s.m.t.Helper()
	if s.removed {
		s.m.t.Fatalf("cannot set %s: it has been removed", s.URI())
	}
	if err := checkContent(content); err != nil {
		s.m.t.Fatalf("cannot set %s: %v", s.URI(), err)
	}
	s.revise(maps.Clone(content))
}

// Grant lets an application read the secret. No hook tells it so.
func (s *Secret) Grant(app *App) { s.granted = append(without(s.granted, app), app) }

// Revoke undoes [Secret.Grant], or the owner's own grant. No hook tells the application.
func (s *Secret) Revoke(app *App) {
	s.granted = without(s.granted, app)
	s.shared = slices.DeleteFunc(s.shared, func(e *end) bool { return e.other.app == app })
}

// Remove removes the secret. No hook tells those who have read it.
func (s *Secret) Remove() { s.removed = true }

func (s *Secret) exists() bool {
	return !s.removed && len(s.revisions) > 0 && (s.app == nil || s.app.life != Dead) && (s.unit == nil || s.unit.life != Dead)
}

func (s *Secret) newest() map[string]string {
	if len(s.revisions) == 0 {
		return nil
	}
	return s.revisions[len(s.revisions)-1].content
}

func (s *Secret) revise(content map[string]string) bool {
	if maps.Equal(s.newest(), content) {
		return false
	}
	s.revisions = append(s.revisions, revision{content: content})
	s.m.changed()
	return true
}

func (s *Secret) ownedBy(u *Unit) bool { return s.app == u.app && (s.unit == nil || s.unit == u) }

func (s *Secret) readableBy(u *Unit) bool { return s.ownedBy(u) || s.readableByApp(u.app) }

// readableByApp reports whether there is a grant. The owner's lasts as long as its relation.
func (s *Secret) readableByApp(app *App) bool {
	return slices.Contains(s.granted, app) ||
		slices.ContainsFunc(s.shared, func(e *end) bool { return e.other.app == app && e.rel.life != Dead })
}

func (s *Secret) isTracked(number int) bool {
	for _, app := range s.m.apps {
		for _, u := range app.units {
			if c := u.consumerOf(s); c != nil && c.tracked == number {
				return true
			}
		}
	}
	return false
}

func (u *Unit) consumerOf(s *Secret) *consumer {
	for _, c := range u.consuming {
		if c.secret == s {
			return c
		}
	}
	return nil
}

func (u *Unit) nextSecret() (hook, bool) {
	for _, c := range u.consuming {
		s := c.secret
		if newest := s.Revision(); newest > max(c.tracked, c.told) && s.exists() && s.readableBy(u) {
			return hook{kind: hooks.SecretChanged, secret: s, detail: c.label, version: newest}, true
		}
	}
	for _, s := range u.app.secrets {
		if !s.exists() || !s.ownedBy(u) || s.unit == nil && !u.leads() {
			continue
		}
		for i, old := range s.revisions[:len(s.revisions)-1] {
			if old.content != nil && !old.announced && !s.isTracked(i+1) {
				return hook{kind: hooks.SecretRemove, secret: s, detail: s.label, version: i + 1}, true
			}
		}
	}
	return hook{}, false
}
