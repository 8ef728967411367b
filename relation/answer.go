package relation

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/ledger"
)

// answerKey is the one key that a provider writes. Old Python requirers decode
// every key that they find.
const answerKey = "ingress"

// answer brings the URLs in our application bags up to date. A follower only
// notes what it would publish.
func (p *Provider) answer() error {
	l := p.ledger.inner()
	sure := certainty{units: l.Hook().Event.Kind == hooks.UpdateStatus, holders: !l.Recovering()}
	for _, e := range p.endpoints {
		if p.urls != nil {
			e.table.Confirm()
		}
		for rec := range e.table.Records() {
			next := e.answers(rec, rec.Answers, p.urls, sure)
			if !l.Leader() || !e.table.Due(rec) && slices.Equal(next, rec.Answers) {
				rec.Answers = next
				continue
			}
			var done bool
			var err error
			if !e.perUnit && p.urls[routeKey{rec.ID, rec.App, ""}] != "" { // it replaces whatever is there
				done, err = e.table.Replace(rec, hooks.Bag{answerKey: e.encode(next)})
			} else {
				done, err = e.table.Update(rec, ledger.AppBag, func(current hooks.Bag) (hooks.Bag, error) {
					found := e.found(current[answerKey], rec.Answers)
					next = e.answers(rec, found, p.urls, sure)
					return e.rewrite(found, next), nil
				})
			}
			if err != nil {
				return err
			}
			switch {
			case done:
				rec.Answers = next
			case rec.Presence != ledger.Refused: // there, what we wrote is still ours to withdraw
				rec.Answers = nil
			}
		}
	}
	return nil
}

// certainty is what a hook knows well enough to withdraw a URL that was left to us.
type certainty struct {
	units   bool // by update-status, Juju has told us of every one
	holders bool // until the backup is read, a contested claim may be with the wrong sender
}

// answers returns the URLs that a relation should have: the new ones, and those
// of the known ones that nobody has withdrawn.
func (e *endpoint) answers(rec *record, known []ledger.Answer, urls map[routeKey]string, sure certainty) []ledger.Answer {
	var fresh []ledger.Answer
	for _, s := range rec.Senders {
		answer := ledger.Answer{Unit: s.Unit, URL: urls[routeKey{rec.ID, rec.App, s.Unit}]}
		if answer.URL == "" {
			continue
		}
		if e.perUnit {
			if s.Accepted.Model == "" {
				continue // adopted, and only the answer that we found has its name
			}
			answer.Name = s.Accepted.Name
		}
		fresh = append(fresh, answer)
	}
	byName := func(a, b ledger.Answer) int { return cmp.Compare(a.Name, b.Name) }
	slices.SortFunc(fresh, byName)
	answers := fresh
	for _, old := range known {
		if _, replaced := slices.BinarySearchFunc(fresh, old, byName); replaced {
			continue
		}
		if e.perUnit && old.Unit == "" {
			old.Unit = unitNumbered(rec, old.Name, "/")
		}
		if e.stays(rec, old, fresh, sure) && !misleads(rec, old, urls) {
			answers = append(answers, old)
		}
	}
	slices.SortFunc(answers, byName)
	return answers
}

func (e *endpoint) stays(rec *record, old ledger.Answer, fresh []ledger.Answer, sure certainty) bool {
	s := rec.Sender(old.Unit)
	switch {
	case e.perUnit && old.Unit == "":
		return !sure.units // it may be for a unit that we have yet to hear of
	case s == nil:
		return !e.perUnit
	case s.Served() != nil:
		return !slices.ContainsFunc(fresh, func(a ledger.Answer) bool { return a.Unit == old.Unit })
	}
	return old.Left && !s.Withdrawn() && (!s.Displaced() || !sure.holders)
}

// misleads reports whether a URL that was left to us now leads to another application's route.
func misleads(rec *record, old ledger.Answer, urls map[routeKey]string) bool {
	if !old.Left {
		return false
	}
	for key, url := range urls {
		if url == old.URL && key.app != rec.App {
			return true
		}
	}
	return false
}

// unitNumbered returns the unit whose number ends name. Across models, the
// number is all that a unit's own name and Juju's name for it have in common.
func unitNumbered(rec *record, name, separator string) hooks.Unit {
	unit := hooks.Unit(rec.App + "/" + name[strings.LastIndex(name, separator)+1:])
	if rec.Sender(unit) == nil {
		return ""
	}
	return unit
}

// wireURL is a URL as both interfaces have it.
type wireURL struct {
	URL string `yaml:"url"`
}

// found returns the answers in our bag, with what we recorded of them.
func (e *endpoint) found(text string, recorded []ledger.Answer) []ledger.Answer {
	if text == e.encode(recorded) {
		return recorded
	}
	var answers []ledger.Answer
	for name, url := range parseAnswers(text, e.perUnit) {
		answer := ledger.Answer{Name: name, URL: url.URL, Left: true}
		if i := slices.IndexFunc(recorded, func(a ledger.Answer) bool { return a.Name == name }); i >= 0 {
			answer.Unit, answer.Left = recorded[i].Unit, recorded[i].Left
		}
		if answer.URL != "" {
			answers = append(answers, answer)
		}
	}
	slices.SortFunc(answers, func(a, b ledger.Answer) int { return cmp.Compare(a.Name, b.Name) })
	return answers
}

// parseAnswers reads a provider's answer, in JSON or YAML, or returns nil. An
// application's URL comes under the empty name.
func parseAnswers(text string, perUnit bool) (urls map[string]wireURL) {
	var one wireURL
	if perUnit && yaml.Unmarshal([]byte(text), &urls) == nil {
		return urls
	}
	if !perUnit && yaml.Unmarshal([]byte(text), &one) == nil {
		return map[string]wireURL{"": one}
	}
	return nil
}

// rewrite returns the change to our bag. What another charm wrote stays byte for
// byte while it says the same, except that an application that we serve always
// gets JSON: version 1's YAML breaks a requirer that upgrades to version 2.
func (e *endpoint) rewrite(found, next []ledger.Answer) hooks.Bag {
	same := slices.EqualFunc(found, next, func(a, b ledger.Answer) bool { return a.Name == b.Name && a.URL == b.URL })
	if same && len(next) > 0 && (e.perUnit || next[0].Left) {
		return nil
	}
	return hooks.Bag{answerKey: e.encode(next)}
}

// encode writes JSON, which requirers of every version read, with Python's
// spacing, so that taking over from a Python provider changes no byte. No
// answer at all deletes the key, since "{}" fails a Python requirer's hook.
func (e *endpoint) encode(answers []ledger.Answer) string {
	if len(answers) == 0 {
		return ""
	}
	entries := make([]string, len(answers))
	for i, answer := range answers {
		entries[i] = `{"url": ` + jsonText(answer.URL) + `}`
		if !e.perUnit {
			return entries[i]
		}
		entries[i] = jsonText(answer.Name) + ": " + entries[i]
	}
	return "{" + strings.Join(entries, ", ") + "}"
}

func jsonText[T ~string | int | *HealthCheck | *request | Request](value T) string {
	text, _ := json.Marshal(value) // none of these types can fail
	return string(text)
}
