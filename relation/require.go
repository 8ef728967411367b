package relation

import (
	"cmp"
	"errors"
	"strconv"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/relation/internal/wire"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// ErrInvalidRequest means that the caller's own request is invalid, as when it
// comes from a mistyped option. The last valid request stays published, the
// answer to it is still returned, and the hook may go on. The packages below
// this one use it in the same way.
var ErrInvalidRequest = wire.ErrInvalidRequest

// A Request is what a workload asks a proxy for. Only Port is required.
type Request struct {
	Port int
	// Host is where the proxy reaches this unit. It defaults to the unit's
	// address, and follows it when it changes. Give a name for HTTPS.
	Host string
	// IP is told to the proxy besides Host, which is what it routes to. It
	// defaults to the unit's address. Not for [RequireIngressPerUnit].
	IP     string
	Scheme state.Scheme

	StripPrefix   bool // remove the URL's path before forwarding
	RedirectHTTPS bool // ask for HTTP to be redirected, where the proxy has TLS

	HealthCheck *HealthCheck // not for [RequireIngressPerUnit]
	TCP         bool         // forward connections; only for [RequireIngressPerUnit]
}

// Ingress is the proxy's answer.
type Ingress struct {
	// URL is the application's, or with [RequireIngressPerUnit] this unit's,
	// which for TCP is "host:port". It is empty until the proxy gives one, and
	// once it is withdrawn or the relation is broken.
	URL string
	// Units has every unit's URL, with [RequireIngressPerUnit].
	Units map[hooks.Unit]string
	// Problems says why the proxy's latest answer was not accepted. The URLs
	// are then the last good ones.
	Problems []Problem
}

// RequireIngress asks for one URL for the application, with ingress version 2.
// Call it in every hook on every unit. Where the endpoint has several relations
// all are asked, and the oldest that has a URL gives it.
func RequireIngress(h *hooks.Hook, endpoint string, req Request) (Ingress, error) {
	return requireAlone(h, endpoint, req, (*Ledger).Require)
}

// RequireIngressPerUnit is [RequireIngress] for ingress_per_unit: it asks for a
// URL or a TCP port for each unit.
func RequireIngressPerUnit(h *hooks.Hook, endpoint string, req Request) (Ingress, error) {
	return requireAlone(h, endpoint, req, (*Ledger).RequirePerUnit)
}

func requireAlone(h *hooks.Hook, endpoint string, req Request, require func(*Ledger, string, Request) (Ingress, error)) (Ingress, error) {
	l, err := Open(h, Options{})
	if err != nil {
		return Ingress{}, err
	}
	in, err := require(l, endpoint, req)
	if err != nil && !errors.Is(err, ErrInvalidRequest) {
		return Ingress{}, err
	}
	return in, cmp.Or(l.Commit(), err)
}

// Require is [RequireIngress] for a charm that has a ledger of its own.
func (l *Ledger) Require(endpoint string, req Request) (Ingress, error) {
	upstream, err := l.Upstream(endpoint, nil)
	if err != nil {
		return Ingress{}, err
	}
	return upstream.Ingress, upstream.Ask(req)
}

// An Upstream is the requirer's side of ingress in two steps, for a charm whose
// request depends on what else the hook finds, as a proxy's does.
type Upstream struct {
	Ingress
	requirer requirer
}

// Upstream reads the answer on an ingress endpoint. A new URL that check
// refuses is blocked like an invalid one; check may be nil.
func (l *Ledger) Upstream(endpoint string, check func(url string) error) (*Upstream, error) {
	r, err := track(l, endpoint, func(bag hooks.Bag) (*urls, error) {
		given, err := decodeURLs(bag, false)
		if given != nil && check != nil {
			if err := check(given.ByName[""]); err != nil {
				return nil, state.Faultf(answerKey, "%v", err)
			}
		}
		return given, err
	})
	if err != nil {
		return nil, err
	}
	given, problems := r.answer()
	return &Upstream{Ingress: Ingress{URL: given[""], Problems: problems}, requirer: r}, nil
}

// Ask publishes the request.
func (u *Upstream) Ask(req Request) error {
	r := u.requirer
	asked, err := r.check(req, r.hook.Unit.App())
	switch {
	case req.Port < 1 || req.Port > maxPortV2:
		return r.invalid(state.Expected("port", wantPortV2, strconv.Itoa(req.Port)))
	case err != nil:
		return err
	case req.TCP:
		return r.invalid(errors.New("TCP needs ingress_per_unit"))
	case req.IP != "" && !netname.IsIP(req.IP):
		return r.invalid(state.Expected("ip", "an IP address", req.IP))
	}
	inputs := jsonText(req)
	if err := r.tracker.Publish(AppBag, inputs, func(hooks.Bag) (hooks.Bag, error) {
		return hooks.Bag{
			"model": jsonText(asked.Model), "name": jsonText(asked.Name), "port": jsonText(asked.Port),
			"scheme":             when(asked.Scheme != "", jsonText(asked.Scheme)),
			"strip-prefix":       when(asked.Strip, "true"),
			"redirect-https":     when(asked.Redirect, "true"),
			"healthcheck_params": when(asked.Health != nil, jsonText(asked.Health)),
			"host":               "", // version 1 had it here
		}, nil
	}); err != nil {
		return err
	}
	return r.tracker.Publish(UnitBag, inputs, func(hooks.Bag) (hooks.Bag, error) {
		ip, err := r.address(req.IP)
		host := cmp.Or(asked.Host, ip)
		if host == "" {
			return nil, err
		}
		return hooks.Bag{"host": jsonText(host), "ip": when(ip != "", jsonText(ip))}, err
	})
}

// RequirePerUnit is [RequireIngressPerUnit] for a charm that has a ledger of its own.
func (l *Ledger) RequirePerUnit(endpoint string, req Request) (Ingress, error) {
	r, err := track(l, endpoint, func(bag hooks.Bag) (*urls, error) { return decodeURLs(bag, true) })
	if err != nil {
		return Ingress{}, err
	}
	given, problems := r.answer()
	in := Ingress{URL: given[string(r.hook.Unit)], Units: map[hooks.Unit]string{}, Problems: problems}
	for name, url := range given {
		in.Units[hooks.Unit(name)] = url
	}
	asked, err := r.check(req, string(r.hook.Unit))
	if err != nil {
		return in, err
	}
	if req.HealthCheck != nil || req.IP != "" {
		return in, r.invalid(errors.New("ingress_per_unit carries neither a health check nor an IP"))
	}
	return in, r.tracker.Publish(UnitBag, jsonText(req), func(hooks.Bag) (hooks.Bag, error) {
		host, err := r.address(asked.Host)
		if host == "" {
			return nil, err
		}
		return hooks.Bag{
			"model": asked.Model, "name": asked.Name, "host": host, "port": strconv.Itoa(asked.Port),
			"mode":           cmp.Or(when(req.TCP, "tcp"), "http"),
			"scheme":         string(cmp.Or(asked.Scheme, HTTP)),
			"strip-prefix":   when(asked.Strip, "true"),
			"redirect-https": when(asked.Redirect, "true"),
		}, nil
	})
}

// when returns text, or else the empty value that deletes a key.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
