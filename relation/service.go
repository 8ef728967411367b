package relation

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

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
	// Claims lists what a request needs for itself, such as the name of a database. A requirer
	// keeps those of its last answer until it has a new one, so two cannot swap in one step.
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
	s := &server[Request, Answer]{Service: service, ledger: l, failed: map[int]bool{}, answers: map[*json.RawMessage]verdict[Request, Answer]{}}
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
	s.decide(nil)
	reserved, err := s.release(before)
	if err != nil {
		return err
	}
	if len(reserved) > 0 {
		l.decide(s.tracker.table, reserved)
	}
	if l.hook.Event.Kind == hooks.PebbleReady {
		s.reapply()
	}
	for {
		s.freed = false
		if err := cmp.Or(l.hook.Err(), s.tracker.publish(AppBag, s.draft)); err != nil {
			return err
		}
		if !s.freed {
			break
		}
		s.decide(reserved)
	}
	if !l.Leader() {
		s.tracker.Confirm() // Only a leader knows what has been delivered.
	}
	for rec := range s.tracker.Live() {
		s.codec.value(rec.Sender("")) // This blocks it if a secret of its own has gone bad.
	}
	return nil
}

// decide allocates the service's claims. They are its own, so it need not wait for the ledger's other endpoints.
func (s *server[Request, Answer]) decide(reserved []Claim) {
	s.tracker.table = &state.Table{Parts: []state.Part{&s.tracker.Endpoint}}
	s.ledger.decide(s.tracker.table, reserved)
}

// server is a Service in one hook.
type server[Request, Answer any] struct {
	Service[Request, Answer]
	ledger  *Ledger
	codec   *codec[Request]
	tracker *Tracker[json.RawMessage]
	answers map[*json.RawMessage]verdict[Request, Answer] // by request
	failed  map[int]bool                                  // the relations for which Apply has, in this hook
	freed   bool                                          // A requirer has been moved off an earlier request, whose claims another may wait for.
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

// claims has a requirer keep what it was last told is its own, until it has been told otherwise.
func (s *server[Request, Answer]) claims(_ *state.Record[json.RawMessage], app *state.Sender[json.RawMessage], offer state.Offer[json.RawMessage]) []Claim {
	claims := s.claimsOf(offer.Request)
	if delivered(app) != offer.Request {
		claims = slices.Concat(claims, s.claimsOf(delivered(app)))
	}
	return claims
}

// delivered returns the request that a requirer has had its answer to, or nil.
func delivered(app *state.Sender[json.RawMessage]) *json.RawMessage {
	if app.Fallback != nil {
		return app.Fallback.Request
	}
	return app.Accepted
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
