package relation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"sync"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/relation/internal/wire"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// The names of the two interfaces in metadata.yaml.
const (
	perAppInterface  = "ingress"
	perUnitInterface = "ingress_per_unit"
)

// requirer is what both interfaces' requirers share.
type requirer struct {
	*Tracker[urls]
	// address returns the unit's, and asks Juju at most once.
	address func() (string, error)
	// ask publishes the latest valid request. It waits for Commit, by when the hook has opened its ports.
	ask func() error
}

// requirer returns the endpoint's, which it makes on first use. check may refuse a new URL.
func (l *Ledger) requirer(endpoint string, perUnit bool, check func(url string) error) (*requirer, error) {
	if err := l.mustBeOpen("ask for ingress"); err != nil || l.requirers[endpoint] != nil {
		return l.requirers[endpoint], err
	}
	const maxAnswer = 512 << 10 // a URL for each of several thousand units
	tracker, err := TrackSpec(l, endpoint, Spec[urls]{
		Interface: cmp.Or(when(perUnit, perUnitInterface), perAppInterface), MaxBag: maxAnswer, Rules: state.Rules[urls]{Merge: mergeURLs},
		App: func(bag hooks.Bag) (*urls, error) {
			given, err := decodeURLs(bag, perUnit)
			if err == nil && given != nil && check != nil {
				if err := check(given.ByName[""]); err != nil {
					return nil, state.Faultf(answerKey, "%v", err)
				}
			}
			return given, err
		},
	})
	if err != nil {
		return nil, err
	}
	r := &requirer{tracker, sync.OnceValues(func() (string, error) { return l.hook.Address(endpoint) }), func() error { return nil }}
	l.requirers[endpoint], l.writers = r, append(l.writers, func() error { return r.ask() })
	return r, nil
}

func (r *requirer) check(req Request, name string) (*request, error) {
	asked := &request{
		Model: r.ledger.hook.Model, Name: name, Host: netname.Host(req.Host), Port: req.Port, Scheme: req.Scheme,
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

func (r *requirer) invalid(err error) error {
	return wire.InvalidRequest(fmt.Errorf("cannot ask for ingress on %s: %w", r.Name, err))
}

func (r *requirer) addressOr(given string) (string, error) {
	if given != "" {
		return given, nil
	}
	return r.address()
}

// answer returns the URLs from the oldest relation that has any, and why others are not accepted.
func (r *requirer) answer() (given map[string]string, problems []Problem) {
	for rec := range r.Live() {
		problems = append(problems, r.Report(rec).Problems...)
		// A leaving unit's ledger is frozen, but its relations are going all the same.
		if served := rec.Sender("").Served(); served != nil && len(given) == 0 && !r.ledger.Leaving() {
			given = served.ByName
		}
	}
	return given, problems
}

// urls is a provider's answer: by unit name, or for the application under "".
type urls struct {
	ByName map[string]string `json:"urls"`
}

// decodeURLs returns with a fault the URLs of a per-unit answer that are good, and "" for the rest.
func decodeURLs(bag hooks.Bag, perUnit bool) (given *urls, fault error) {
	text := bag[answerKey]
	if text == "" {
		return nil, nil
	}
	parsed := parseAnswers(text, perUnit)
	if parsed == nil {
		return nil, state.Expected(answerKey, "a map that holds url", text)
	}
	given = &urls{ByName: make(map[string]string, len(parsed))}
	var bad []string
	for name, url := range parsed {
		if !validURL(url, perUnit) {
			bad, url = append(bad, name), ""
		}
		given.ByName[name] = url
	}
	if len(bad) > 0 {
		name := slices.Min(bad)
		fault = state.Expected(answerKey+when(perUnit, "."+name)+".url", "an http or https URL", parsed[name])
	}
	if fault != nil && !perUnit {
		return nil, fault
	}
	return given, fault
}

// mergeURLs gives each unit whose new URL is bad its last good one.
func mergeURLs(accepted, fresh *urls) *urls {
	merged := &urls{maps.Clone(fresh.ByName)}
	for name, url := range merged.ByName {
		merged.ByName[name] = cmp.Or(url, accepted.ByName[name])
	}
	maps.DeleteFunc(merged.ByName, func(_, url string) bool { return url == "" })
	return merged
}

// parseAnswers reads the URLs in a provider's answer, in JSON or YAML, or returns nil. An
// application's URL comes under the empty name. A unit whose entry has another shape gets "".
func parseAnswers(text string, perUnit bool) map[string]string {
	var one struct{ URL string }
	var entries map[string]any
	switch {
	case !perUnit && yaml.Unmarshal([]byte(text), &one) == nil:
		return map[string]string{"": one.URL}
	case !perUnit:
		return nil
	case json.Unmarshal([]byte(text), &entries) != nil && yaml.Unmarshal([]byte(text), &entries) != nil, entries == nil: // JSON is the faster.
		return nil
	}
	urls := make(map[string]string, len(entries))
	for name, entry := range entries {
		fields, _ := entry.(map[string]any)
		urls[name], _ = fields["url"].(string)
	}
	return urls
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
