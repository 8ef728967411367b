package traefikcfg

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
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

	LogLevel  string
	AccessLog bool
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
		Prometheus onEntryPoint `yaml:"prometheus"`
	} `yaml:"metrics"`
	Log struct {
		Level   string `yaml:"level"`
		Format  string `yaml:"format,omitempty"`
		NoColor bool   `yaml:"noColor,omitempty"`
	} `yaml:"log"`
	AccessLog *struct{} `yaml:"accessLog,omitempty"`
	Tracing   *tracing  `yaml:"tracing,omitempty"`

	Tenants map[string]any `yaml:",inline"`
}

type onEntryPoint struct {
	EntryPoint string `yaml:"entryPoint"`
}

type listener struct {
	Address string         `yaml:"address"`
	Options map[string]any `yaml:",inline"` // a tenant's may be anything
}

type listenerTransport struct {
	RespondingTimeouts struct {
		ReadTimeout string `yaml:"readTimeout"`
	} `yaml:"respondingTimeouts"`
	LifeCycle struct {
		GraceTimeOut string `yaml:"graceTimeOut"`
	} `yaml:"lifeCycle"`
}

type forwardedHeaders struct {
	TrustedIPs []string `yaml:"trustedIPs"`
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

// Static returns the static configuration. Traefik must restart to take it.
func (c *Config) Static() ([]byte, error) {
	p := &c.Process
	s := static{EntryPoints: map[string]listener{
		api:         {Address: p.APIAddress},
		diagnostics: {Address: p.listenAddress(DiagnosticsPort)},
	}}
	for _, ep := range append(c.extraEntryPoints(), c.ownEntryPoints()...) {
		s.EntryPoints[ep.name] = c.listener(ep)
	}
	// Watching one file, Traefik ignores the temporary file of an atomic write,
	// and whatever else is in the directory. Its default throttle is 2 s.
	s.Providers.File.Filename, s.Providers.File.Watch, s.Providers.Throttle = p.DynamicFile, true, "10ms"
	s.API.Insecure = true
	s.Ping.EntryPoint, s.Metrics.Prometheus.EntryPoint = diagnostics, diagnostics
	s.Log.Level, s.Log.NoColor = strings.ToUpper(cmp.Or(p.LogLevel, "info")), c.Major >= 3
	if p.Scratch {
		s.Log.Format = "json"
	}
	if p.AccessLog {
		s.AccessLog = &struct{}{}
	}
	if base := strings.TrimSuffix(p.TracingURL, "/"); base != "" && c.Major >= 3 {
		s.Tracing = &tracing{OTLP: &otlp{collector{base + "/v1/traces"}}}
	} else if base != "" {
		s.Tracing = &tracing{Jaeger: &jaeger{collector{base + "/api/traces?format=jaeger.thrift"}}}
	}
	s.Tenants = map[string]any{}
	for _, t := range c.Tenants {
		for name, section := range t.sections {
			if !OwnsSection(name) {
				s.Tenants[strings.ToLower(name)] = section
			}
		}
	}
	text, err := yaml.Marshal(&s)
	if err != nil {
		return nil, fmt.Errorf("cannot encode Traefik's static configuration: %w", err)
	}
	return text, nil
}

func (p *Process) listenAddress(port int) string {
	if p.Scratch {
		port = 0
	}
	return net.JoinHostPort(p.ListenIP, strconv.Itoa(port))
}

func (c *Config) listener(ep entryPoint) listener {
	l := listener{Address: c.Process.listenAddress(ep.port), Options: map[string]any{}}
	maps.Copy(l.Options, ep.options)
	if ep.udp {
		l.Address += "/udp"
		return l
	}
	if _, given := lookup(l.Options, "transport"); given == nil {
		var t listenerTransport
		t.RespondingTimeouts.ReadTimeout = "0s" // the default of 60 s cuts uploads and streams
		t.LifeCycle.GraceTimeOut = "3s"         // new connections are refused for as long
		l.Options["transport"] = t
	}
	if _, given := lookup(l.Options, "forwardedHeaders"); given == nil && len(c.TrustedProxies) > 0 {
		l.Options["forwardedHeaders"] = forwardedHeaders{c.TrustedProxies}
	}
	return l
}
