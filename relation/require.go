package relation

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"sync"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/relation/internal/ingress"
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
	// defaults to the unit's address. Not for [Ledger.RequirePerUnit].
	IP     string
	Scheme state.Scheme

	StripPrefix   bool // remove the URL's path before forwarding
	RedirectHTTPS bool // ask for HTTP to be redirected, where the proxy has TLS

	HealthCheck *HealthCheck // not for [Ledger.RequirePerUnit]
	TCP         bool         // forward connections; only for [Ledger.RequirePerUnit]
}

// Ingress is the proxy's answer.
type Ingress struct {
	// URL is the application's, or with [Ledger.RequirePerUnit] this unit's,
	// which for TCP is "host:port". It is empty until the proxy gives one, and
	// once it is withdrawn or the relation is broken.
	URL string
	// Units has every unit's URL, with [Ledger.RequirePerUnit].
	Units map[hooks.Unit]string
	// Problems says why the proxy's latest answer was not accepted. The URLs
	// are then the last good ones.
	Problems []Problem
}

// RequireIngress is [Ledger.Require] for a charm that has no other use for a ledger.
func RequireIngress(h *hooks.Hook, endpoint string, req Request) (Ingress, error) {
	l, err := Open(h, Options{})
	if err != nil {
		return Ingress{}, err
	}
	in, err := l.Require(endpoint, req)
	if err != nil && !errors.Is(err, ErrInvalidRequest) {
		return Ingress{}, err
	}
	return in, cmp.Or(l.Commit(), err)
}

// Require asks for one URL for the application, with ingress version 2.
// Call it in every hook on every unit. Where the endpoint has several relations
// all are asked, and the oldest that has a URL gives it.
func (l *Ledger) Require(endpoint string, req Request) (Ingress, error) {
	in, err := l.Ingress(endpoint, nil)
	if err != nil {
		return in, err
	}
	r := l.requirers[endpoint]
	asked, err := r.check(req, l.hook.Unit.App())
	switch {
	case req.Port < 1 || req.Port > ingress.MaxPortV2:
		err = r.invalid(state.Expected("port", ingress.WantPortV2, strconv.Itoa(req.Port)))
	case err != nil:
	case req.TCP:
		err = r.invalid(errors.New("TCP needs ingress_per_unit"))
	case req.IP != "" && !netname.IsIP(req.IP):
		err = r.invalid(state.Expected("ip", "an IP address", req.IP))
	default:
		r.ask = func() error { return r.askPerApp(req, asked) }
	}
	return in, err
}

// Ingress reads the answer ahead of [Ledger.Require], for a charm whose request depends on
// it, as a proxy's does. A new URL that check refuses is blocked like an invalid one; check may be nil.
func (l *Ledger) Ingress(endpoint string, check func(url string) error) (Ingress, error) {
	r, err := l.requirer(endpoint, false, check)
	if err != nil {
		return Ingress{}, err
	}
	given, problems := r.answer()
	return Ingress{URL: given[""], Problems: problems}, nil
}

func (r *requirer) askPerApp(req Request, asked *request) error {
	h, inputs := r.ledger.hook, wire.JSON(req)
	r.moved = h.Calls("open-port")+h.Calls("close-port") > 0
	opened := sync.OnceValues(h.OpenedPorts)
	if err := r.Publish(AppBag, inputs, func(hooks.Bag) (hooks.Bag, error) {
		ports, err := opened()
		return hooks.Bag{
			"model": wire.JSON(asked.Model), "name": wire.JSON(asked.Name), "port": wire.JSON(asked.Port),
			"is_port_open":       when(slices.Contains(ports, strconv.Itoa(asked.Port)+"/tcp"), "true"),
			"scheme":             when(asked.Scheme != "", wire.JSON(asked.Scheme)),
			"strip-prefix":       when(asked.Strip, "true"),
			"redirect-https":     when(asked.Redirect, "true"),
			"healthcheck_params": when(asked.Health != nil, wire.JSON(asked.Health)),
			"host":               "", // version 1 had it here
		}, err
	}); err != nil {
		return err
	}
	return r.Publish(UnitBag, inputs, func(hooks.Bag) (hooks.Bag, error) {
		ip, err := r.addressOr(req.IP)
		host := cmp.Or(asked.Host, ip)
		if host == "" {
			return nil, err
		}
		return hooks.Bag{"host": wire.JSON(host), "ip": when(ip != "", wire.JSON(ip))}, err
	})
}

// RequirePerUnit is [Ledger.Require] for ingress_per_unit: it asks for a URL or a TCP port for
// each unit. A unit whose new URL is bad keeps its last good one, and the others get theirs.
func (l *Ledger) RequirePerUnit(endpoint string, req Request) (Ingress, error) {
	r, err := l.requirer(endpoint, true, nil)
	if err != nil {
		return Ingress{}, err
	}
	given, problems := r.answer()
	in := Ingress{URL: given[string(l.hook.Unit)], Units: make(map[hooks.Unit]string, len(given)), Problems: problems}
	for name, url := range given {
		in.Units[hooks.Unit(name)] = url
	}
	asked, err := r.check(req, string(l.hook.Unit))
	switch {
	case err != nil:
	case req.HealthCheck != nil || req.IP != "":
		err = r.invalid(errors.New("ingress_per_unit carries neither a health check nor an IP"))
	default:
		r.ask = func() error { return r.askPerUnit(req, asked) }
	}
	return in, err
}

func (r *requirer) askPerUnit(req Request, asked *request) error {
	return r.Publish(UnitBag, wire.JSON(req), func(hooks.Bag) (hooks.Bag, error) {
		host, err := r.addressOr(asked.Host)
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
