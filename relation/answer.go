package relation

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation/internal/ingress"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// This file keeps our application bag on each ingress relation the same as the table's
// published addresses.

// readAnswers has the leader read our own bag on each relation that is due. The bag is what
// requirers go by, so where it differs from the table, as after another charm has run, the
// table is corrected. The route then moves from that URL like from any other.
func (e *endpoint) readAnswers() error {
	l := e.tracker.ledger
	for rec := range e.tracker.Live() {
		if e.nginx || !l.Leader() || !e.tracker.isDue(rec) {
			continue
		}
		bag, err := e.tracker.ownBag(rec, AppBag)
		if errors.Is(err, hooks.ErrRelationGone) {
			rec.Shut = true
			continue
		}
		if err != nil {
			return err
		}
		text := bag[ingress.AnswerKey]
		if text == e.encode(e.answers(rec, false)) {
			continue
		}
		e.found[rec.ID] = text
		urls := ingress.ParseAnswers(text, e.perUnit)
		for _, s := range rec.Senders {
			if e.routed(s) {
				e.claimAnswer(s, urls, l.table.Rev+1)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(urls)) {
			unit := unitNumbered(rec, name, "/")
			if !e.perUnit || unit != "" && rec.Sender(unit) == nil {
				e.claimAnswer(rec.Meet(hooks.Unit(when(e.perUnit, string(unit)))), urls, l.table.Rev+1)
			}
		}
		e.tracker.dropUnlisted(rec)
	}
	return nil
}

func (e *endpoint) encode(urls map[string]string) string {
	return ingress.EncodeAnswers(urls, e.perUnit)
}

// claimAnswer takes a sender's URL out of those that were found, and makes it the published one.
func (e *endpoint) claimAnswer(s *sender, urls map[string]string, rev uint64) {
	name := e.answerName(s, false)
	if _, listed := urls[name]; !listed && e.perUnit {
		_, number, _ := strings.Cut(string(s.Unit), "/")
		for _, other := range slices.Sorted(maps.Keys(urls)) {
			if strings.HasSuffix(other, "/"+number) {
				name = other
			}
		}
	}
	s.Found(urls[name], rev)
	s.Alias = when(name != string(s.Unit), name)
	delete(urls, name)
}

// unitNumbered returns Juju's name for the unit whose number ends name, or "". Across models,
// the number is all that a unit's own name and Juju's name for it have in common.
func unitNumbered(rec *record, name, separator string) hooks.Unit {
	number := name[strings.LastIndex(name, separator)+1:]
	if number == "" || strings.Trim(number, "0123456789") != "" {
		return ""
	}
	return hooks.Unit(rec.App + "/" + number)
}

// answerName returns the key of a sender's URL in our answer, which for an application is "".
// With renamed, a unit that has taken another name and is not moving gets that name.
func (e *endpoint) answerName(s *sender, renamed bool) string {
	if e.perUnit && renamed && s.Next == nil && s.Accepted != nil && s.Accepted.Model != "" {
		return s.Accepted.Name
	}
	return cmp.Or(s.Alias, string(s.Unit))
}

// answers returns a relation's published URLs, by name.
func (e *endpoint) answers(rec *record, renamed bool) map[string]string {
	urls := map[string]string{}
	for _, s := range rec.Senders {
		name := e.answerName(s, renamed)
		// A name that one unit is giving up and another has taken is the other's.
		if _, taken := urls[name]; s.Published != nil && (!taken || s.Accepted != nil && s.Accepted.Name == name) {
			urls[name] = s.Published.URL
		}
	}
	return urls
}

// answer advances every route, and writes the URLs that change. The table records a move
// only if Juju takes the write.
func (p *Provider) answer(evidence *state.Evidence) error {
	p.cedeLeftURLs()
	for _, e := range p.endpoints {
		for i, rec := range e.tracker.Records {
			next, waits := state.Advance(rec, evidence)
			written, err := e.write(rec, next)
			if err != nil {
				return err
			}
			if written {
				e.tracker.Records[i] = next
			}
			if written && !rec.Shut {
				p.ledger.waits = append(p.ledger.waits, waits...)
			}
		}
		e.findRepeats()
	}
	return nil
}

// write makes our bag say what next does, and reports whether it does. A unit that does not
// lead writes nothing, and its own table goes on as if it had.
func (e *endpoint) write(rec, next *record) (bool, error) {
	l := e.tracker.ledger
	found, differs := e.found[rec.ID]
	if e.nginx || next == rec && !differs && !e.perUnit {
		return true, nil
	}
	urls := e.answers(next, true)
	due := !maps.Equal(urls, e.answers(rec, false))
	if differs {
		// What another charm wrote stays byte for byte while it says the same. But an application
		// that we serve always gets JSON: version 1's YAML breaks a requirer that upgrades to version 2.
		says := len(urls) > 0 && maps.Equal(urls, ingress.ParseAnswers(found, e.perUnit))
		due = found != e.encode(urls) && (!says || !e.perUnit && next.Sender("").Served() != nil)
	}
	if due && l.Leader() && !rec.Ended {
		err := hooks.ErrRelationGone
		if !rec.Shut {
			err = l.hook.SetAppBag(e.tracker.Relation(rec), hooks.Bag{ingress.AnswerKey: e.encode(urls)})
		}
		switch {
		case errors.Is(err, hooks.ErrRelationGone):
			rec.Refuse()
			return false, nil
		case errors.Is(err, hooks.ErrNotLeader):
			return false, nil
		case err != nil:
			return false, err
		}
	}
	for _, s := range next.Senders {
		name := e.answerName(s, true)
		s.Alias = when(s.Published != nil && name != string(s.Unit), name)
	}
	return true, nil
}

// cedeLeftURLs gives up each URL that has no route of its own, as one that another charm
// left may not, once it leads to another application's.
func (p *Provider) cedeLeftURLs() {
	left := map[string][]*sender{}
	apps := map[*sender]string{}
	p.eachSender(func(rec *record, s *sender) {
		if s.Published != nil && s.Accepted == nil {
			left[s.Published.URL], apps[s] = append(left[s.Published.URL], s), rec.App
		}
	})
	if len(left) == 0 {
		return
	}
	p.eachSender(func(rec *record, s *sender) {
		if s.Served() == nil || s.Target() == nil {
			return
		}
		for _, other := range left[s.Target().URL] {
			other.Ceded = other.Ceded || apps[other] != rec.App
		}
	})
}

func (p *Provider) eachSender(each func(*record, *sender)) {
	for _, e := range p.endpoints {
		for rec := range e.tracker.Live() {
			for _, s := range rec.Senders {
				each(rec, s)
			}
		}
	}
}
