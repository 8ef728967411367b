package relation

import (
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// requirer is what both interfaces' requirers share.
type requirer struct {
	hook     *hooks.Hook
	ledger   *Ledger
	endpoint string
	tracker  *Tracker[urls]
}

func track(l *Ledger, endpoint string, decode func(hooks.Bag) (*urls, error)) (requirer, error) {
	const maxAnswer = 512 << 10 // a URL for each of several thousand units
	tracker, err := TrackSpec(l, endpoint, Spec[urls]{App: decode, MaxBag: maxAnswer})
	return requirer{l.hook, l, endpoint, tracker}, err
}

func (r requirer) check(req Request, name string) (*request, error) {
	asked := &request{
		Model: r.hook.Model, Name: name, Host: netname.Host(req.Host), Port: req.Port, Scheme: req.Scheme,
		Strip: req.StripPrefix, Redirect: req.RedirectHTTPS,
	}
	if req.HealthCheck != nil {
		asked.Health = new(*req.HealthCheck)
	}
	if _, err := asked.tidy(); err != nil {
		return nil, r.invalid(err)
	}
	return asked, nil
}

func (r requirer) invalid(err error) error {
	return fmt.Errorf("cannot ask for ingress on %s: %w: %w", r.endpoint, ErrInvalidRequest, err)
}

func (r requirer) address(given string) (string, error) {
	if given != "" {
		return given, nil
	}
	return r.hook.Address(r.endpoint)
}

func (r requirer) answer() (given map[string]string, problems []Problem) {
	// A leaving unit's ledger is frozen, but its relations are going all the same.
	served := r.tracker.FirstServed()
	if served != nil && !r.ledger.Leaving() {
		given = served.ByName
	}
	return given, r.tracker.Problems()
}

// urls is a provider's answer: by unit name, or for the application under "".
type urls struct {
	ByName map[string]string `json:"urls"`
}

func decodeURLs(bag hooks.Bag, perUnit bool) (*urls, error) {
	text := bag[answerKey]
	if text == "" {
		return nil, nil
	}
	parsed := parseAnswers(text, perUnit)
	if parsed == nil {
		return nil, state.Expected(answerKey, "a map that holds url", text)
	}
	given := urls{ByName: map[string]string{}}
	var bad []string
	for name, entry := range parsed {
		given.ByName[name] = entry.URL
		if !validURL(entry.URL, perUnit) {
			bad = append(bad, name)
		}
	}
	if len(bad) > 0 {
		return nil, state.Expected(answerKey+".url", "an http or https URL", given.ByName[slices.Min(bad)])
	}
	if len(parsed) == 0 {
		return nil, nil
	}
	return &given, nil
}

// validURL reports whether a requirer takes a URL. A unit's may be "host:port".
func validURL(url string, perUnit bool) bool {
	_, ok := netname.ParseURL(url)
	return ok || perUnit && isHostPort(url)
}

func isHostPort(text string) bool {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		return false
	}
	_, err = strconv.ParseUint(port, 10, 16)
	return err == nil && netname.IsHost(host)
}
