package options

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/typed"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// Routing is how URLs are made, and which ports routes may have.
type Routing struct {
	Hostname       string   `json:"hostname,omitempty"`
	Subdomains     bool     `json:"subdomains,omitempty"`
	HTTPPort       int      `json:"http-port"`
	HTTPSPort      int      `json:"https-port"`
	FirstSpare     int      `json:"first-spare,omitempty"`
	LastSpare      int      `json:"last-spare,omitempty"`
	StaticSections []string `json:"static-sections,omitempty"`
}

func parseRouting(raw Raw, ctx Context) (Routing, *Problem) {
	r := Routing{HTTPPort: raw.HTTPPort, HTTPSPort: raw.HTTPSPort}
	if typed.Trim(raw.ExternalHostname) != "" {
		var ok bool
		if r.Hostname, ok = typed.Hostname(raw.ExternalHostname); !ok {
			return r, expected("external_hostname", typed.WantHostname, raw.ExternalHostname)
		}
	}
	switch typed.Word(raw.RoutingMode) {
	case "path", "":
	case "subdomain":
		r.Subdomains = true
	default:
		return r, expected("routing_mode", "path or subdomain", raw.RoutingMode)
	}
	switch {
	case r.Subdomains && !netname.IsDNS(r.Hostname):
		return r, problemf("routing_mode", "subdomain needs a DNS name in external_hostname")
	case r.Subdomains && ctx.Upstream:
		return r, problemf("routing_mode", "must be path while upstream-ingress is related")
	case r.HTTPPort == r.HTTPSPort:
		return r, problemf("https_port", "must differ from http_port, which is %d too", r.HTTPPort)
	}
	if problem := cmp.Or(checkPort("http_port", r.HTTPPort, ctx), checkPort("https_port", r.HTTPSPort, ctx)); problem != nil {
		return r, problem
	}
	r.StaticSections = typed.List(strings.ToLower(raw.StaticSections))
	if i := slices.IndexFunc(r.StaticSections, traefikcfg.OwnsSection); i >= 0 {
		return r, problemf("route_static_sections", "%s is the charm's own section; others, such as experimental or core, may be allowed", r.StaticSections[i])
	}
	return r, r.parseSparePorts(raw.TCPPortRange)
}

func checkPort(option string, port int, ctx Context) *Problem {
	if port < 1 || port > 65534 { // an upstream ingress takes no higher
		return expected(option, "a port from 1 to 65534", strconv.Itoa(port))
	}
	if holder := ctx.PortHolder(port); holder != "" {
		problem := problemf(option, "port %d is held by %s", port, holder)
		problem.Port = port
		return problem
	}
	return nil
}

// maxSparePorts bounds the search for a free one. Load balancers take far fewer.
const maxSparePorts = 10_000

func (r *Routing) parseSparePorts(text string) *Problem {
	if text = typed.Trim(text); text == "" {
		return nil
	}
	first, last, isRange := strings.Cut(strings.ReplaceAll(text, "–", "-"), "-")
	if !isRange {
		last = first
	}
	r.FirstSpare, _ = strconv.Atoi(strings.TrimSpace(first)) // what is no number is out of range
	r.LastSpare, _ = strconv.Atoi(strings.Trim(last, ", \t\r\n"))
	if r.FirstSpare < 1 || r.LastSpare < r.FirstSpare || r.LastSpare > 65535 || r.LastSpare-r.FirstSpare >= maxSparePorts {
		return expected("tcp_port_range", "a range of up to 10000 ports, such as 20000-20099", text)
	}
	return nil
}

// Logging is what Traefik logs.
type Logging struct {
	Level  string `json:"level,omitempty"`
	Access bool   `json:"access,omitempty"`
	// JSON is the format of the access log, which is otherwise the common one.
	JSON bool `json:"json,omitempty"`
}

func parseLogging(raw Raw) (Logging, *Problem) {
	l := Logging{Level: cmp.Or(strings.Replace(typed.Word(raw.LogLevel), "warning", "warn", 1), "info"), Access: raw.AccessLog}
	if !slices.Contains([]string{"debug", "info", "warn", "error"}, l.Level) {
		return l, expected("log_level", "debug, info, warn or error", raw.LogLevel)
	}
	format, problem := oneOf("access_log_format", raw.AccessLogFormat, "common", "json")
	l.JSON = format == "json" || format == "" && l.Access // Only JSON names the host.
	return l, problem
}
