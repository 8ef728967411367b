package traefikcfg

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// Process is the part of a [Config] that only static configuration has.
type Process struct {
	DynamicFile string
	// ListenIP is the one address for the entry points. Empty means all.
	ListenIP string
	// APIAddress is the "host:port" of the API, which should be on loopback.
	APIAddress string
	// Scratch has the entry points listen on spare ports of ListenIP, and the log
	// be JSON, so that a program can try a configuration beside the Traefik that
	// is serving.
	Scratch bool

	// DrainTimeout is how long Traefik keeps its connections once it is told to
	// stop. Zero means 3 s, which suits a caller that waits to start the next.
	DrainTimeout time.Duration
	// ReadTimeout bounds the reading of a whole request. Zero means no bound. Before
	// Traefik 3 it holds only on the ports for HTTP and HTTPS.
	ReadTimeout time.Duration
	// Scraped has Traefik count requests by entry point, as well as by service. Each kind of
	// count costs about a twentieth of a request's processor time.
	Scraped bool

	LogLevel  string
	AccessLog bool
	// AccessLogJSON has the access log be JSON, not the Common Log Format.
	AccessLogJSON bool
	// TracingURL is where spans go: as OTLP over HTTP from Traefik 3, and as
	// Jaeger's Thrift over HTTP from Traefik 2.
	TracingURL string
}

// OwnsSection reports whether a section of static configuration is ours to
// write, so that no tenant may be allowed it.
func OwnsSection(name string) bool {
	return slices.Contains(
		[]string{"accesslog", "api", "entrypoints", "global", "log", "metrics", "ping", "providers", "tracing"},
		strings.ToLower(name))
}

type static struct {
	Global struct {
		CheckNewVersion    bool `yaml:"checkNewVersion"`
		SendAnonymousUsage bool `yaml:"sendAnonymousUsage"`
	} `yaml:"global"`
	EntryPoints map[string]listener `yaml:"entryPoints"`
	Providers   struct {
		Throttle string `yaml:"providersThrottleDuration"`
		File     struct {
			Filename string `yaml:"filename"`
			Watch    bool   `yaml:"watch"`
		} `yaml:"file"`
	} `yaml:"providers"`
	API struct {
		Insecure  bool `yaml:"insecure"`
		Dashboard bool `yaml:"dashboard"`
	} `yaml:"api"`
	Ping    onEntryPoint `yaml:"ping"`
	Metrics struct {
		Prometheus struct {
			EntryPoint   string `yaml:"entryPoint"`
			ByEntryPoint bool   `yaml:"addEntryPointsLabels"`
		} `yaml:"prometheus"`
	} `yaml:"metrics"`
	Log struct {
		Level   string `yaml:"level"`
		Format  string `yaml:"format,omitempty"`
		NoColor bool   `yaml:"noColor,omitempty"`
	} `yaml:"log"`
	AccessLog *accessLog `yaml:"accessLog,omitempty"`
	Tracing   *tracing   `yaml:"tracing,omitempty"`

	Tenants map[string]any `yaml:",inline"`
}

type onEntryPoint struct {
	EntryPoint string `yaml:"entryPoint"`
}

type listener struct {
	Address string         `yaml:"address"`
	Options map[string]any `yaml:",inline"` // a tenant's may be anything
}

type tracing struct {
	OTLP   *otlp   `yaml:"otlp,omitempty"`
	Jaeger *jaeger `yaml:"jaeger,omitempty"`
}

type otlp struct {
	HTTP collector `yaml:"http"`
}

type jaeger struct {
	Collector collector `yaml:"collector"`
}

type collector struct {
	Endpoint string `yaml:"endpoint"`
}

// Static returns the static configuration. Traefik reads it only when it starts.
func (c *Config) Static() ([]byte, error) {
	c = c.completed()
	p := &c.Process
	s := static{EntryPoints: map[string]listener{
		schema.API:         {Address: p.APIAddress},
		schema.Diagnostics: {Address: p.listenAddress(DiagnosticsPort)},
	}}
	extra := *c
	if c.Major < 3 { // On a port with only TCP routers, 2.11.2 would end each stream at the read timeout.
		extra.Process.ReadTimeout = 0
	}
	var spares []schema.EntryPoint
	for _, ep := range c.extraEntryPoints() {
		if strings.HasPrefix(ep.Name, sparePrefix) {
			spares = append(spares, ep)
		} else {
			s.EntryPoints[ep.Name] = extra.listener(ep)
		}
	}
	for _, ep := range c.ownEntryPoints() {
		s.EntryPoints[ep.Name] = c.listener(ep)
	}
	// Watching one file, Traefik ignores the temporary file of an atomic write,
	// and whatever else is in the directory. Its default throttle is 2 s.
	s.Providers.File.Filename, s.Providers.File.Watch, s.Providers.Throttle = p.DynamicFile, true, "10ms"
	s.API.Insecure = true
	s.Ping.EntryPoint, s.Metrics.Prometheus.EntryPoint = schema.Diagnostics, schema.Diagnostics
	s.Metrics.Prometheus.ByEntryPoint = p.Scraped || c.Major < 3 // Traefik 2 would have to restart for it.
	s.Log.Level, s.Log.NoColor = strings.ToUpper(cmp.Or(p.LogLevel, "info")), c.Major >= 3
	if p.Scratch {
		s.Log.Format = "json"
	}
	s.AccessLog = p.accessLog()
	if base := strings.TrimSuffix(p.TracingURL, "/"); base != "" && c.Major >= 3 {
		s.Tracing = &tracing{OTLP: &otlp{collector{base + "/v1/traces"}}}
	} else if base != "" {
		s.Tracing = &tracing{Jaeger: &jaeger{collector{base + "/api/traces?format=jaeger.thrift"}}}
	}
	s.Tenants = map[string]any{}
	for _, t := range c.Tenants {
		for name, section := range t.Vetted.Sections {
			if !OwnsSection(name) {
				s.Tenants[strings.ToLower(name)] = section
			}
		}
	}
	text, err := yaml.Marshal(&s)
	if err != nil {
		return nil, fmt.Errorf("cannot encode Traefik's static configuration: %w", err)
	}
	return extra.withSpares(text, spares), nil
}

func (p *Process) listenAddress(port int) string {
	if p.Scratch {
		port = 0
	}
	return net.JoinHostPort(p.ListenIP, strconv.Itoa(port))
}

// listener gives an entry point our settings wherever a tenant has not given its own.
func (c *Config) listener(ep schema.EntryPoint) listener {
	c = c.completed()
	p := &c.Process
	l := listener{Address: p.listenAddress(ep.Port), Options: ep.Options}
	if ep.UDP {
		l.Address += "/udp"
		return l
	}
	// Traefik's own read timeout, of 60 s, cuts uploads and streams.
	l.Options = withFallback(l.Options, p.ReadTimeout.String(), "transport", "respondingTimeouts", "readTimeout")
	l.Options = withFallback(l.Options, cmp.Or(p.DrainTimeout, 3*time.Second).String(), "transport", "lifeCycle", "graceTimeOut")
	// Traefik would turn ?q=a;admin=1 into two parameters, and /a//b into /a/b.
	l.Options = withFallback(l.Options, true, "http", "encodeQuerySemicolons")
	if c.tidiesPaths() && c.takesRawPaths(ep.Name) {
		l.Options = withFallback(l.Options, false, "http", "sanitizePath")
	}
	if len(c.TrustedProxies) > 0 {
		l.Options = withFallback(l.Options, c.TrustedProxies, "forwardedHeaders", "trustedIPs")
	}
	if len(c.ProxyProtocol) > 0 {
		l.Options = withFallback(l.Options, c.ProxyProtocol, "proxyProtocol", "trustedIPs")
	}
	return l
}

// tidiesPaths reports whether this Traefik has the setting sanitizePath. One without would not start with it.
func (c *Config) tidiesPaths() bool {
	return c.from3(4) || c.between(3, 3, 6, math.MaxInt) || c.between(2, 11, 23, math.MaxInt)
}

// withFallback returns a copy of settings that has a value at a path of keys,
// unless one is there already. Traefik takes keys in any case.
func withFallback(settings map[string]any, value any, path ...string) map[string]any {
	key, given := schema.Lookup(settings, path[0])
	if below, isMap := given.(map[string]any); len(path) > 1 && (isMap || given == nil) {
		value = withFallback(below, value, path[1:]...)
	} else if given != nil {
		return settings
	}
	merged := map[string]any{}
	maps.Copy(merged, settings)
	// A null under another spelling would be the same key twice.
	maps.DeleteFunc(merged, func(k string, v any) bool { return v == nil && strings.EqualFold(k, key) })
	merged[key] = value
	return merged
}
