package relation

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/fields"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// A Service is the provider's side of any interface: each requirer sends a Request in its
// application's bag, and gets an Answer of its own in ours. Both are structs with the tags
// that [Interface] describes, and may have fields of type [Secret].
//
// Only Answer is required. Claims and Answer are called on every unit and in every hook,
// so they must do no I/O. Apply and Gone are called only on the leader, at least once for
// each change. If they fail, the status says so and each later hook tries again.
type Service[Request, Answer any] struct {
	// Name, if given, must be the endpoint's interface in metadata.yaml.
	Name string
	// Claims lists what a request needs for itself, such as the name of a database.
	Claims func(Request) []Claim
	// Answer returns what a requirer is to have. Its error is a refusal: that relation is
	// blocked, and keeps its last accepted request and its last answer.
	Answer func(Requirer[Request]) (Answer, error)
	// Apply makes an answer true, as by adding a user, before the requirer is told. It is
	// called when the request or the answer changes, and again for a new leader, pod or container.
	Apply func(Requirer[Request], Answer) error
	// Gone undoes Apply for a requirer that has broken the relation or cleared its bag. Its
	// claims are free once Gone succeeds. The secrets of its request have only their URIs.
	Gone func(Requirer[Request]) error
}

// A Requirer is one relation of a [Service], with its last accepted request.
type Requirer[Request any] struct {
	Relation hooks.Relation
	Name     string // Juju's name for the application
	Request  Request
}

// Serve provides an endpoint. Call it in every hook. Give a charm of several units
// [Options.Peers], so that a new leader knows who holds each claim.
//
// Each [Secret] of an answer becomes a secret of the application's, which is granted to that
// relation alone, revised when its content changes, and removed with the requirer.
func Serve[Request, Answer any](l *Ledger, endpoint string, service Service[Request, Answer]) error {
	s := &server[Request, Answer]{Service: service, ledger: l, answers: map[*json.RawMessage]verdict[Request, Answer]{}}
	if err := s.checkTypes(); err != nil {
		return fmt.Errorf("cannot serve %s: %w", endpoint, err)
	}
	var err error
	s.tracker, err = newTracker(l, endpoint, Spec[json.RawMessage]{
		Interface: service.Name, App: s.codec.judge, Rules: state.Rules[json.RawMessage]{Claims: s.claims, Check: s.check},
	})
	if err != nil {
		return err
	}
	before := s.accepted()
	if err := s.tracker.update(); err != nil {
		return err
	}
	// A service's claims are its own, so it need not wait for the ledger's other endpoints.
	s.tracker.table = &state.Table{Parts: []state.Part{&s.tracker.Endpoint}}
	l.decide(s.tracker.table, nil)
	reserved, err := s.release(before)
	if err != nil {
		return err
	}
	if len(reserved) > 0 {
		l.decide(s.tracker.table, reserved)
	}
	if l.hook.Event.Kind == hooks.PebbleReady { // The container has lost whatever was applied.
		s.tracker.local.AppMarks = nil
	}
	s.tracker.Confirm()
	for rec := range s.tracker.Live() {
		s.codec.value(rec.Sender("")) // This blocks it if a secret of its own has gone bad.
	}
	return cmp.Or(l.hook.Abort(nil), s.tracker.publish(AppBag, s.draft))
}

// server is a Service in one hook.
type server[Request, Answer any] struct {
	Service[Request, Answer]
	ledger  *Ledger
	codec   *codec[Request]
	tracker *Tracker[json.RawMessage]
	answers map[*json.RawMessage]verdict[Request, Answer] // by request
}

// A verdict is what the service makes of one request.
type verdict[Request, Answer any] struct {
	to      Requirer[Request]
	answer  Answer
	bag     hooks.Bag                    // the answer, with no URIs
	secrets map[string]map[string]string // their content, by key
	refusal error
}

func (s *server[Request, Answer]) checkTypes() (err error) {
	switch t := reflect.TypeFor[Answer](); {
	case s.Answer == nil:
		return errors.New("the service has no Answer")
	case t.Kind() != reflect.Struct:
		return fmt.Errorf("%v is not a struct", t)
	default:
		s.codec, err = newCodec[Request](s.ledger, nil)
		return cmp.Or(err, fields.CheckStorable(t, true), fields.CheckRules(t))
	}
}

func (s *server[Request, Answer]) claimsOf(text *json.RawMessage) []Claim {
	request := stored[Request](text)
	if s.Claims == nil || request == nil {
		return nil
	}
	return s.Claims(*request)
}

func (s *server[Request, Answer]) claims(_ *state.Record[json.RawMessage], _ *state.Sender[json.RawMessage], offer state.Offer[json.RawMessage]) []Claim {
	return s.claimsOf(offer.Request)
}

func (s *server[Request, Answer]) check(rec *state.Record[json.RawMessage], _ *state.Sender[json.RawMessage], text *json.RawMessage) error {
	return s.judge(rec, text).refusal
}

// judge asks for the answer to a request, once in a hook.
func (s *server[Request, Answer]) judge(rec *state.Record[json.RawMessage], text *json.RawMessage) verdict[Request, Answer] {
	v, known := s.answers[text]
	if known {
		return v
	}
	request, fault := s.codec.open(text)
	if request == nil {
		v.refusal = cmp.Or(fault, state.Faultf("", "its last request can no longer be read"))
	} else {
		v.to = Requirer[Request]{s.tracker.Relation(rec), rec.App, *request}
		v.answer, v.refusal = s.Answer(v.to)
	}
	if v.refusal == nil {
		v.refusal = v.encode()
	}
	s.answers[text] = v
	return v
}

func (v *verdict[Request, Answer]) encode() (err error) {
	v.bag, err = fields.Encode(&v.answer)
	v.secrets = map[string]map[string]string{}
	for _, secret := range fields.Secrets(&v.answer) {
		if err == nil {
			v.secrets[secret.Key], err = secret.Encode()
		}
	}
	err = cmp.Or(err, fields.Judge(&v.answer))
	if err != nil {
		return fmt.Errorf("our answer is invalid: %w", err)
	}
	return nil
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
			all = append(all, leaver{rec.ID, rec.App, app.Accepted})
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

// draft returns what our bag on a relation is to say.
func (s *server[Request, Answer]) draft(rec *state.Record[json.RawMessage]) *draft {
	app := rec.Sender("")
	if app == nil || app.Served() == nil && !app.Withdrawn() {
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
	return &draft{fmt.Sprintf("%s %q %q", *app.Accepted, v.bag, v.secrets), func(fresh bool) (hooks.Bag, error) {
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
	if s.Apply != nil {
		if err := s.Apply(v.to, v.answer); err != nil {
			s.report(v.to.Relation.ID, v.to.Name, err)
			return nil, errLater
		}
	}
	bag := maps.Clone(v.bag)
	uris, err := s.keepSecrets(v.to.Relation, v.secrets)
	maps.Copy(bag, uris)
	return bag, err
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
			// A requirer in another model finds the secret only by a URI that names ours.
			uris[key] = "secret://" + h.ModelUUID + "/" + strings.TrimPrefix(info.URI, "secret:")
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
