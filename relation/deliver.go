package relation

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/fields"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// This file is the leader's part in a [Service]: it delivers answers, and clears up after requirers.

// draft returns what our bag on a relation is to say.
func (s *server[Request, Answer]) draft(rec *state.Record[json.RawMessage]) *draft {
	app := rec.Sender("")
	if app == nil || s.failed[rec.ID] || app.Served() == nil && !app.Withdrawn() {
		return nil // Whatever it was last told stays.
	}
	if app.Served() == nil {
		blank := hooks.Bag{}
		for _, key := range fields.Keys(reflect.TypeFor[Answer]()) {
			blank[key] = ""
		}
		return s.tracker.fixed(AppBag, blank)(rec)
	}
	v := s.judge(rec, app.Accepted)
	confirm := func() {
		s.freed = s.freed || delivered(app) != nil && delivered(app) != app.Accepted
		app.Fallback = nil
	}
	return &draft{inputs: fmt.Sprintf("%s %q %q", *app.Accepted, v.bag, v.secrets), written: confirm, changes: func(fresh bool) (hooks.Bag, error) {
		if fresh {
			return s.deliver(v)
		}
		return s.tracker.changes(rec, AppBag, func(written hooks.Bag) (hooks.Bag, error) {
			bag := maps.Clone(v.bag)
			for key, content := range v.secrets {
				if written[key] == "" && len(content) > 0 {
					return s.deliver(v)
				}
				delete(bag, key)
			}
			return bag, nil
		})
	}}
}

// deliver applies an answer, writes its secrets, and returns its bag.
func (s *server[Request, Answer]) deliver(v verdict[Request, Answer]) (hooks.Bag, error) {
	if !s.apply(v) {
		return nil, errLater
	}
	bag := maps.Clone(v.bag)
	uris, err := s.keepSecrets(v.to.Relation, v.secrets)
	maps.Copy(bag, uris)
	return bag, err
}

// apply reports whether the answer is now true.
func (s *server[Request, Answer]) apply(v verdict[Request, Answer]) bool {
	if s.Apply == nil {
		return true
	}
	err := s.Apply(v.to, v.answer)
	if err != nil {
		s.report(v.to.Relation.ID, v.to.Name, err)
		s.failed[v.to.Relation.ID] = true
	}
	return err == nil
}

// reapply gives a new container the answers that have been delivered. One that fails loses
// its mark, so that a later hook delivers it anew.
func (s *server[Request, Answer]) reapply() {
	marks := s.tracker.local.AppMarks
	for rec := range s.tracker.Live() {
		request := rec.Sender("").Served()
		if s.ledger.Leader() && marks[rec.ID] != "" && request != nil && !s.apply(s.judge(rec, request)) {
			delete(marks, rec.ID)
		}
	}
}

// keepSecrets gives a relation a secret for each key that has content, and removes its
// others. It returns their URIs.
func (s *server[Request, Answer]) keepSecrets(rel hooks.Relation, contents map[string]map[string]string) (hooks.Bag, error) {
	h, uris := s.ledger.hook, hooks.Bag{}
	for _, key := range fields.SecretKeys(reflect.TypeFor[Answer]()) {
		label, wanted := labelPrefix+rel.String()+"/"+key, len(contents[key]) > 0
		if wanted {
			if err := h.SetAppSecret(label, contents[key]); err != nil {
				return nil, err
			}
		}
		info, err := h.OwnSecretInfo(label)
		uris[key] = ""
		switch {
		case errors.Is(err, hooks.ErrNoSecret) && !wanted:
			err = nil
		case err != nil:
		case wanted:
			uris[key] = info.URI
			err = h.GrantSecret(info.URI, rel)
		default:
			err = h.RemoveSecret(info.URI)
		}
		if err != nil {
			return nil, err
		}
	}
	return uris, nil
}

// A leaver is a requirer that has gone, and has yet to be cleared up after.
type leaver struct {
	ID      int              `json:"id"`
	App     string           `json:"app"`
	Request *json.RawMessage `json:"request"`
}

// accepted returns each requirer that has an accepted request, as it would be if it left.
func (s *server[Request, Answer]) accepted() (all []leaver) {
	for rec := range s.tracker.Live() {
		if app := rec.Sender(""); app != nil && app.Accepted != nil {
			all = append(all, leaver{rec.ID, rec.App, cmp.Or(delivered(app), app.Accepted)})
		}
	}
	return all
}

// release has the leader clear up after each requirer that has gone. Those for which that
// fails stay in the table, and it returns their claims.
func (s *server[Request, Answer]) release(before []leaver) (reserved []Claim, _ error) {
	l, name := s.ledger, "gone "+s.tracker.Name
	if !l.Leader() {
		return nil, nil
	}
	var gone, staying []leaver
	owed := l.Shared(name, &gone)
	gone = append(gone, slices.DeleteFunc(before, func(was leaver) bool {
		rec := s.tracker.Record(was.ID)
		return !rec.Ended && rec.Sender("").Accepted != nil
	})...)
	for _, was := range gone {
		rel, request := hooks.Relation{Endpoint: s.tracker.Name, ID: was.ID}, stored[Request](was.Request)
		var failure error
		if s.Gone != nil && request != nil {
			failure = s.Gone(Requirer[Request]{rel, was.App, *request})
		}
		if failure != nil {
			s.report(was.ID, was.App, failure)
			staying = append(staying, was)
			for _, claim := range s.claimsOf(was.Request) {
				claim.Why = "has yet to be taken back from " + was.App
				reserved = append(reserved, claim)
			}
		}
		delete(s.tracker.local.AppMarks, was.ID) // If it has come back, it needs Apply again.
		if _, err := s.keepSecrets(rel, nil); err != nil {
			return nil, err
		}
	}
	for _, rec := range s.tracker.Records {
		if !rec.Ended {
			continue
		}
		// A hook whose commit failed may have made secrets for a requirer that the table never had.
		if _, err := s.keepSecrets(s.tracker.Relation(rec), nil); err != nil {
			return nil, err
		}
	}
	if !owed && len(staying) == 0 {
		return reserved, nil
	}
	return reserved, l.Share(name, staying)
}

// report shows the first few failures of the charm's own. A workload that is down fails them all.
func (s *server[Request, Answer]) report(id int, app string, failure error) {
	if len(s.ledger.troubles) < mostProblems {
		s.ledger.Report(fmt.Errorf("%s:%d %s: %w", s.tracker.Name, id, app, failure))
	}
}
