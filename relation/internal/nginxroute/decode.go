// Package nginxroute reads the bags of the interface nginx-route. The application's bag has
// plain strings, the units' bags have nothing, and a provider writes no answer.
package nginxroute

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/quote"
	"github.com/holdfast-ingress/holdfast/internal/typed"
	"github.com/holdfast-ingress/holdfast/relation/internal/ingress"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// Interface is the name that metadata.yaml has.
const Interface = "nginx-route"

const (
	maxHosts = 50
	maxPath  = 512
	maxLimit = 1_000_000
	// maxLines bounds what the table stores about keys that are not honoured.
	maxLines = 16
	// restOfPath ends a pattern whose second group is all that follows a prefix.
	restOfPath = "(/|$)(.*)"
)

// A reader takes each key out of a bag as it reads it, so that the unknown ones are left.
type reader struct {
	bag hooks.Bag
	ingress.Request
}

// DecodeApp reads the application's bag. The request is not complete until [Identify].
// With an error, it returns the bag's [Guards].
func DecodeApp(bag hooks.Bag) (*ingress.Request, error) {
	r := reader{maps.Clone(bag), ingress.Request{Site: &state.Site{}}}
	r.Name, r.Model = r.take("service-name"), r.take("service-namespace")
	err := cmp.Or(r.hosts(), r.backend(), r.paths())
	r.guards()
	r.rest()
	if err != nil {
		return Guards(&r.Request), err
	}
	return &r.Request, nil
}

func (r *reader) take(key string) string {
	defer delete(r.bag, key)
	return strings.TrimSpace(r.bag[key])
}

func items(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }

// isOff reports whether a value asks for nothing. Python writes "False" and "None".
func isOff(value string) bool {
	return slices.Contains([]string{"", "0", "false", "none"}, strings.ToLower(value))
}

func add(lines *[]string, key, why string) {
	if len(*lines) < maxLines {
		*lines = append(*lines, quote.Line(key, 64)+": "+why)
	}
}

func (r *reader) hosts() error {
	key := "service-hostname"
	for _, text := range append([]string{r.take(key)}, items(r.take("additional-hostnames"))...) {
		host := netname.Host(text)
		if !netname.IsDNS(host) {
			return state.Expected(key, "a host name such as shop.example.test", text)
		}
		if !slices.Contains(r.Site.Hosts, host) {
			r.Site.Hosts = append(r.Site.Hosts, host)
		}
		if len(r.Site.Hosts) > maxHosts {
			return state.Faultf(key, "more than the limit of %d hosts", maxHosts)
		}
		key = "additional-hostnames"
	}
	return nil
}

func (r *reader) backend() (err error) {
	port, protocol := r.take("service-port"), r.take("backend-protocol")
	r.Port, err = strconv.Atoi(port)
	if err != nil || r.Port < 1 || r.Port > 65535 {
		return state.Expected("service-port", "an integer from 1 to 65535", port)
	}
	switch strings.ToUpper(protocol) {
	case "", "HTTP":
	case "HTTPS", "GRPCS":
		r.Scheme = state.HTTPS
	case "GRPC":
		r.Scheme = state.H2C
	default:
		return state.Expected("backend-protocol", "HTTP, HTTPS, GRPC or GRPCS", protocol)
	}
	return nil
}

// paths keeps one path. To serve their common parent would expose what the requirer left out.
func (r *reader) paths() error {
	paths := items(cmp.Or(r.take("path-routes"), "/"))
	if len(paths) == 0 || slices.Contains(paths, "/") {
		paths = []string{"/"}
	}
	prefix, captures := strings.CutSuffix(paths[0], restOfPath)
	r.Site.Path = "/" + strings.Trim(prefix, "/")
	if !strings.HasPrefix(prefix, "/") || !netname.Only(prefix, "/-_.~") || path.Clean(r.Site.Path) != r.Site.Path || len(prefix) > maxPath {
		return state.Expected("path-routes", "a path such as /shop, of letters, digits and - _ . ~", paths[0])
	}
	if len(paths) > 1 {
		add(&r.Site.Unmet, "path-routes", "a route has one path, so only "+r.Site.Path+" is served")
	}
	rewrites, target := !isOff(r.take("rewrite-enabled")), r.take("rewrite-target")
	r.Strip = rewrites && captures && target == "/$2"
	if rewrites && !r.Strip {
		add(&r.Site.Unmet, "rewrite-enabled", "paths are passed on as they come")
	}
	r.take("use-regex") // The one pattern that is understood needs no flag.
	return nil
}

// guards never fails, because a held route would stay open without the guard that is now wanted.
func (r *reader) guards() {
	site := r.Site
	list := r.take("whitelist-source-range")
	if list != "" {
		site.Allow, _ = typed.Ranges(items(list))
		if len(site.Allow) == 0 {
			add(&site.Closed, "whitelist-source-range", "expected CIDR ranges, got "+quote.Value(list))
		}
	}
	site.RateLimit, site.MaxBody = r.limit("limit-rps"), int64(r.limit("max-body-size"))<<20
	// This list lifts the rate limit for some clients, and keeps nobody out.
	if r.take("limit-whitelist") != "" && site.RateLimit > 0 {
		add(&site.Unmet, "limit-whitelist", "limit-rps holds for these clients too")
	}
	r.take("owasp-modsecurity-custom-rules") // They count only with the key below.
	if !isOff(r.take("owasp-modsecurity-crs")) {
		add(&site.Closed, "owasp-modsecurity-crs", "this proxy has no ModSecurity")
	}
}

// limit returns 0 for none, and for an invalid one, which closes the site.
func (r *reader) limit(key string) int {
	text := r.take(key)
	if isOff(text) {
		return 0
	}
	limit, err := strconv.Atoi(text)
	if err != nil || limit < 1 || limit > maxLimit {
		add(&r.Site.Closed, key, "expected an integer from 0 to "+strconv.Itoa(maxLimit)+", got "+quote.Value(text))
		return 0
	}
	return limit
}

// guardWords mark an unknown key as one that is meant to keep somebody out.
var guardWords = []string{"allow", "auth", "blacklist", "deny", "limit", "modsecurity", "source-range", "whitelist"}

// reasons say why a key of the Python library is not honoured.
var reasons = map[string]string{
	"retry-errors":    "the proxy has its own rules for retries",
	"tls-secret-name": "no Kubernetes secret is read; the proxy's own certificates are served",
}

func (r *reader) rest() {
	r.Site.Sticky = !isOff(r.take("session-cookie-max-age"))
	if strings.EqualFold(r.take("enable-access-log"), "false") {
		add(&r.Site.Unmet, "enable-access-log", "the proxy logs all routes or none")
	}
	for _, key := range slices.Sorted(maps.Keys(r.bag)) {
		switch {
		case isOff(r.take(key)):
		case slices.ContainsFunc(guardWords, func(word string) bool { return strings.Contains(strings.ToLower(key), word) }):
			add(&r.Site.Closed, key, "this guard is not known here")
		default:
			add(&r.Site.Unmet, key, cmp.Or(reasons[key], "this key is not known here"))
		}
	}
}
