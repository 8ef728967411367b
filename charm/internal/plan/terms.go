package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	vetting "github.com/holdfast-ingress/holdfast/internal/admission"
	"github.com/holdfast-ingress/holdfast/internal/version"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// terms are what holds for every relation in a hook: the options in effect, the
// proxy's address and its web ports.
type terms struct {
	// Memory is the unit's, brought up to date with the options and the Service.
	Memory
	// judged is the secret part of the valid options, if this hook judged them.
	judged *options.Secrets
	// config is Traefik's configuration before any route or secret is added.
	config traefikcfg.Config
}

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
		j = &judgement{settings: q.Memory.Settings}
	}
	return j.terms(q)
}

// rejudgeTerms works them out again in the light of what relations hold now.
func rejudgeTerms(q *inquiry, accepted *Accepted) terms { return judge(q, accepted).terms(q) }

// WantsOptions reports whether the hook judges the options: when they may have
// changed, which Juju tells with a thorough hook, when their secrets must be written
// again, or when the upstream that one of them was in conflict with has gone.
func (f *Facts) WantsOptions() bool {
	return f.Role.Thorough || f.Workload != nil && !f.Workload.Untouched ||
		f.Memory.Upstream && f.Providers.Upstream == "" && f.Memory.Settings.Invalid(options.GroupRouting)
}

func judge(q *inquiry, holders *Accepted) *judgement {
	raw := q.options()
	if raw == nil {
		return &judgement{settings: q.Memory.Settings}
	}
	// One group's validity can depend on another's last good values, so those must be the leader's.
	last := q.Memory.Settings
	if q.Leaders != nil {
		last.Good = q.Leaders.Good
	}
	settings, secrets := last.Judge(*raw, options.Context{
		Now: q.Now, Upstream: q.Memory.Upstream && q.Providers.Upstream != "", Secret: q.userSecret,
		PortHolder: func(port int) string { return q.portHolder(holders, port) }, Mistyped: q.mistyped(holders),
	})
	return &judgement{settings, &secrets}
}

// freedBy reports whether an option waits for a port that nobody holds any more.
func (t *terms) freedBy(q *inquiry, accepted *Accepted) bool {
	return slices.ContainsFunc(t.Settings.Problems, func(p options.Problem) bool {
		return p.Port != 0 && q.portHolder(accepted, p.Port) == ""
	})
}

// portHolder returns who has a TCP port, other than the options themselves.
func (q *inquiry) portHolder(accepted *Accepted, port int) string {
	if slices.Contains(append(pod.ReservedPorts(), traefikcfg.DiagnosticsPort, traefikcfg.APIPort), port) {
		return "the proxy itself"
	}
	for i := range accepted.Routes {
		if r := &accepted.Routes[i]; r.listenPort() == port {
			return fmt.Sprintf("%s %s", r.Relation, r.Unit)
		}
	}
	for _, tenant := range accepted.Tenants {
		if slices.ContainsFunc(q.portClaims(tenant), func(c state.Claim) bool {
			return state.Claim{Kind: c.Kind, Name: c.Name} == vetting.PortClaim(port)
		}) {
			return fmt.Sprintf("%s %s", tenant.Relation, tenant.App)
		}
	}
	if cause := q.obstacle(PodPort{Number: port}); cause != "" {
		return "something else in the pod (" + cause + ")"
	}
	return ""
}

// terms joins the judged options with the leader's word and the state of the Service.
func (j *judgement) terms(q *inquiry) terms {
	t := terms{Memory: q.Memory, judged: j.secrets}
	t.Settings, t.Version = j.settings, q.version()
	if leaders := q.Leaders; leaders != nil {
		t.Settings.Inherit(leaders.Good)
		t.NoWildcard = leaders.NoWildcard
	}
	t.NoWildcard = t.NoWildcard && t.Settings.Good.Routing.Subdomains && !t.Settings.Good.Requests.NoWildcard && !q.Event.Resync
	if !q.open() { // Whether there is a Service to look at depends on the options.
		t.learnService(q)
	}
	t.stay(q.Facts)
	t.config = t.baseConfig(q.Facts)
	t.openWebPorts(q.Facts)
	return t
}

func (t *terms) baseConfig(f *Facts) traefikcfg.Config {
	good := &t.Settings.Good
	config := traefikcfg.Config{
		Major: f.Major(), Minor: traefikNumber(f.version()).Minor, Host: t.host(), Subdomains: t.naming().Subdomains,
		ProxyProtocol: good.Connections.ProxyProtocol, CAs: f.Providers.CAs, ForwardAuth: f.Providers.ForwardAuth.ForwardAuth,
		Process: traefikcfg.Process{
			DynamicFile: f.Pod.DynamicFile(), ListenIP: f.Pod.IP, APIAddress: f.Pod.APIAddress(),
			LogLevel: good.Logging.Level, AccessLog: good.Logging.Access, AccessLogJSON: good.Logging.JSON,
			TracingURL: f.Providers.TracingURL, DrainTimeout: pod.DrainLimit,
			ReadTimeout: good.Connections.ReadTimeout,
			FastProxy:   good.Connections.FastProxy && hasFastProxy(f.version()),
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

// hasFastProxy reports whether a version of Traefik has the experimental proxy.
func hasFastProxy(release string) bool { return !traefikNumber(release).Before(3, 2, 0) }

// traefikNumber returns the number of a version of Traefik. A version that is no number,
// as a build from source has, counts as 3.0, so that nothing is used that it may lack.
func traefikNumber(release string) version.Number {
	number, _ := version.Parse(release)
	number.Major = cmp.Or(number.Major, 3)
	return number
}
