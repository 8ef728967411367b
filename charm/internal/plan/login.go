package plan

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/site"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// This file finds the hosts on which nobody can log in through oauth2-proxy-k8s.
//
// That charm has one callback URL, below its own ingress URL, and its cookies have no domain. A
// login that starts on another host reaches the callback without its CSRF cookie, and gets 403.
// The proxy cannot carry a browser's cookies between hosts, so it can only tell the operator.

// oauth2ProxyKey returns the key in routes of a forward-auth provider that has the address
// which oauth2-proxy-k8s gives, and otherwise "". The relation has nothing else to know it by.
func oauth2ProxyKey(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	service, matches := strings.CutSuffix(u.Host, ".svc.cluster.local:4180")
	app, model, _ := strings.Cut(service, ".")
	if !matches {
		return ""
	}
	return site.Key(model + "-" + app)
}

// loginTrouble is empty if every login can finish, or if the callback is not served here.
func (p *Plan) loginTrouble() string {
	key, config := oauth2ProxyKey(p.facts.Providers.ForwardAuth.Address), &p.served.config
	if key == "" {
		return ""
	}
	provider := slices.IndexFunc(config.Routes, func(r traefikcfg.Route) bool { return r.ListenPort == 0 && strings.EqualFold(r.Name, key) })
	if provider < 0 {
		return ""
	}
	callback := config.HostOf(&config.Routes[provider])
	others := slices.DeleteFunc(loginHosts(config), func(host string) bool { return host == callback || host == "" })
	if len(others) == 0 {
		return ""
	}
	return "login cannot finish on " + pki.Few(others) + ": oauth2-proxy has one callback URL, on " + cmp.Or(callback, "the proxy's address") +
		"; in routes, give " + key + " and all that it guards the same host"
}

// loginHosts returns the hosts on which forward auth judges requests, sorted. It leaves out
// those that a tenant's rules name.
func loginHosts(config *traefikcfg.Config) (hosts []string) {
	for i := range config.Routes {
		r := &config.Routes[i]
		if r.ListenPort == 0 && r.Guard.ForwardAuth {
			hosts = append(append(hosts, config.HostOf(r)), r.Aliases...)
		}
	}
	for _, t := range config.Tenants {
		for _, router := range t.Vetted.HTTP.Routers {
			if t.Guard.ForwardAuth && router.Rule != "" && !strings.Contains(router.Rule, "Host") {
				hosts = append(hosts, config.Host)
			}
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}
