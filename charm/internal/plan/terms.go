package plan

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/charm/internal/site"
	"github.com/holdfast-ingress/holdfast/internal/version"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// terms are what holds for every relation in a hook: the options in effect, the
// proxy's address and its web ports.
type terms struct {
	// Shared is the table's, brought up to date with the options and the Service.
	Shared
	Memory
	// judged is the secret part of the valid options, if this hook judged them.
	judged *options.Secrets

	tls   certification
	ports webPorts
	// gateway is where the proxy's own address is wanted. leaving is the host of the published
	// one, if that is another.
	gateway state.Address
	leaving string
	// upstream is the URL that another proxy gives this one, if ours are built on it.
	upstream string
	// config is Traefik's configuration before any route or secret is added.
	config traefikcfg.Config
	// hostKeys has the key of each host in the routes option. It is filled on first use.
	hostKeys map[string]string
	// clientsAsked says that an accepted request has a guard that goes by the client's address.
	clientsAsked bool
}

// host returns the proxy's own name or address, or "" if it has none yet.
func (t *terms) host() string { return t.hostOf(t.gateway) }

// judgement is the outcome of judging the options.
type judgement struct {
	settings options.Settings
	secrets  *options.Secrets // nil if the options were not read
}

// judgeTerms works out the terms in the light of what relations held before this hook.
func judgeTerms(q *inquiry) terms {
	j := q.memo.judgement
	switch {
	case j != nil:
	case q.WantsOptions():
		if j = judge(q, &q.Held); !q.open() {
			q.memo.judgement = j
		}
	default:
		j = &judgement{settings: q.Shared.Settings}
	}
	return j.terms(q)
}

// WantsOptions reports whether the hook judges the options: when they may have changed,
// which Juju tells with a thorough hook, when their secrets must be written again, or when
// the upstream that one of them was in conflict with may have gone.
func (f *Facts) WantsOptions() bool {
	return f.Role.Decides && (f.Role.Thorough || f.Workload != nil && !f.Workload.Untouched || len(f.Shared.Retired) > 0 ||
		f.Event.Endpoint == UpstreamEndpoint && f.Shared.Settings.Invalid(options.GroupRouting))
}

func judge(q *inquiry, holders *Accepted) *judgement {
	last := q.Shared.Settings
	if !q.Role.Decides || q.options() == nil {
		return &judgement{settings: last}
	}
	settings, secrets := last.Judge(*q.Options, options.Context{
		Now: q.Now, Upstream: q.Providers.Upstream != "" && !last.Good.Routing.Subdomains, Secret: q.userSecret,
		PortHolder: func(port int) string { return q.portHolder(holders, port) },
		Mistyped:   func(next site.Routes) error { return last.Sites().Mistyped(next, q.Shared.senders(q.Unit, holders)) },
	})
	return &judgement{settings, &secrets}
}

// mayBeMended reports whether an invalid option may be valid now that more is accepted: it
// waits for a port that nobody holds any more, or has a key that matched no application.
func (t *terms) mayBeMended(q *inquiry, accepted *Accepted) bool {
	return slices.ContainsFunc(t.Settings.Problems, func(p options.Problem) bool {
		return p.Mistyped || p.Port != 0 && q.portHolder(accepted, p.Port) == ""
	})
}

// portHolder returns who has a TCP port, other than the options themselves.
func (q *inquiry) portHolder(accepted *Accepted, port int) string {
	if slices.Contains(append(pod.ReservedPorts(), traefikcfg.DiagnosticsPort, traefikcfg.APIPort), port) {
		return "the proxy itself"
	}
	for i := range accepted.Routes {
		r := &accepted.Routes[i]
		if slices.Contains(tcpPortsOf(r), port) {
			return fmt.Sprintf("%s %s", r.Relation, r.Unit)
		}
	}
	for _, tenant := range accepted.Tenants {
		if slices.Contains(q.tenantPorts(tenant), PodPort{Number: port}) {
			return fmt.Sprintf("%s %s", tenant.Relation, tenant.App)
		}
	}
	if q.Shared.Wiring.HTTP != 0 { // The pods will not listen on it.
		return ""
	}
	if cause := q.obstacle(PodPort{Number: port}); cause != "" {
		return "something else in the pod (" + cause + ")"
	}
	return ""
}

// terms joins the judged options with the state of the Service and of the certificates.
func (j *judgement) terms(q *inquiry) terms {
	t := terms{Shared: q.Shared, Memory: q.Memory, judged: j.secrets}
	t.Settings, t.Version = j.settings, q.version()
	good := &t.Settings.Good
	// Followers have a certificate's key from the held secret, and would take no traffic without it.
	if last := q.Shared.Settings.Good.TLS; q.Role.Leader && good.TLS != nil && !reflect.DeepEqual(good.TLS, last) {
		if _, err := q.heldSecrets(); err != nil && !q.foresight {
			good.TLS = last
		}
	}
	if q.Role.Decides && !q.open() { // Whether there is a Service to look at depends on the options.
		t.NoWildcard = t.NoWildcard && good.Routing.Subdomains && !good.Requests.NoWildcard && !q.Event.Resync
		t.learnService(q)
	}
	if !good.Routing.Subdomains {
		t.upstream = strings.TrimRight(q.Providers.Upstream, "/")
	}
	inUse := portsInUse(&q.Held)
	t.tls, t.ports = t.certification(q.Facts), t.wantWebPorts(q.Facts, inUse)
	now := t.whereaboutsOfOwn("", q.Held.Own[gatewayName])
	t.gateway = now.target
	if q.Role.Decides {
		t.gateway = t.wantGateway(q.Facts, now)
	}
	if hostIn(now.published) != t.host() && !q.foresight {
		t.leaving = hostIn(now.published)
	}
	t.config = t.baseConfig(q.Facts)
	t.openWebPorts(q.Facts, inUse)
	t.wireWeb(q.Facts)
	return t
}

func (t *terms) baseConfig(f *Facts) traefikcfg.Config {
	good, number := &t.Settings.Good, traefikNumber(f.version())
	config := traefikcfg.Config{
		Major: number.Major, Minor: number.Minor, Patch: number.Patch, Host: t.host(), UpstreamPrefix: upstreamPrefix(t.upstream),
		SecureOnly:    t.tls.meant,
		ProxyProtocol: good.Connections.ProxyProtocol, CAs: f.Providers.CAs, ForwardAuth: f.Providers.ForwardAuth.ForwardAuth,
		Process: traefikcfg.Process{
			DynamicFile: f.Pod.DynamicFile(), ListenIP: f.Pod.IP, APIAddress: f.Pod.APIAddress(),
			LogLevel: good.Logging.Level, AccessLog: good.Logging.Access, AccessLogJSON: good.Logging.JSON,
			TracingURL: f.Providers.TracingURL, DrainTimeout: pod.DrainLimit,
			ReadTimeout: good.Connections.ReadTimeout,
		},
	}
	if good.Balancer != nil {
		config.TrustedProxies = good.Balancer.TrustedProxies
	}
	if good.Logging.Level == "debug" {
		config.UsersFile = f.Pod.UsersFile()
	}
	return config
}

// traefikNumber returns the number of a version of Traefik. A version that is no number,
// as a build from source has, counts as 3.0, so that nothing is used that it may lack.
func traefikNumber(release string) version.Number {
	number, _ := version.Parse(release)
	number.Major = cmp.Or(number.Major, 3)
	return number
}
