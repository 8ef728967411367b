package supervisor

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// apiEntryPoint is the name of the entry point on which Traefik serves its API.
const apiEntryPoint = "traefik"

// static is a static configuration, of which the supervisor knows the entry
// points and the name of the routes' file, and passes on the rest.
type static struct {
	EntryPoints map[string]entryPoint `yaml:"entryPoints"`
	Providers   struct {
		File struct {
			Filename string         `yaml:"filename"`
			Rest     map[string]any `yaml:",inline"`
		} `yaml:"file"`
		Rest map[string]any `yaml:",inline"`
	} `yaml:"providers"`
	Rest map[string]any `yaml:",inline"`

	text, digest string
	inlets       []inlet
}

type entryPoint struct {
	Address string         `yaml:"address"`
	Rest    map[string]any `yaml:",inline"`
}

// inlet is a port, and the entry point that listens on it.
type inlet struct {
	name string
	endpoint
}

// Digest returns what [Status] calls a static configuration.
func Digest(static []byte) string { return digest.Of(static) }

func parseStatic(text string) (*static, error) {
	s := &static{text: text, digest: Digest([]byte(text))}
	if err := yaml.Unmarshal([]byte(text), s); err != nil {
		return nil, err
	}
	if s.EntryPoints[apiEntryPoint].Address == "" || s.Providers.File.Filename == "" {
		return nil, errors.New("it names no API address, or no file of routes")
	}
	for _, name := range slices.Sorted(maps.Keys(s.EntryPoints)) {
		ep := s.EntryPoints[name]
		address, udp := strings.CutSuffix(ep.Address, "/udp")
		ip, port, _ := net.SplitHostPort(address)
		number, err := strconv.Atoi(port)
		if err != nil {
			return nil, fmt.Errorf("entry point %s has the address %q", name, ep.Address)
		}
		s.inlets = append(s.inlets, inlet{name, endpoint{ip, Port{number, udp}}})
		if !udp && ep.speaksHTTP3() {
			s.inlets = append(s.inlets, inlet{name, endpoint{ip, Port{number, true}}})
		}
	}
	return s, nil
}

func (ep entryPoint) speaksHTTP3() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(ep.Rest)), func(key string) bool { return strings.EqualFold(key, "http3") })
}

// balancers returns the peers from which an entry point takes a PROXY header.
func (ep entryPoint) balancers() (ranges []netip.Prefix) {
	for _, text := range schema.ValuesAt(ep.Rest, "proxyProtocol.trustedIPs") {
		prefix, err := netip.ParsePrefix(text)
		if err != nil {
			ip, _ := netip.ParseAddr(text) // What is neither gives a range with nothing in it.
			prefix = netip.PrefixFrom(ip, ip.BitLen())
		}
		ranges = append(ranges, prefix)
	}
	return ranges
}

// render returns the configuration for one Traefik, which reads its routes by a
// path of its own. Entry points that cannot have their port get a spare one on
// loopback, where nobody will call, so that they do not stop the others.
func (s *static) render(routesFile string, unbound []inlet) ([]byte, error) {
	own := *s
	own.Providers.File.Filename, own.EntryPoints = routesFile, maps.Clone(s.EntryPoints)
	for _, in := range unbound {
		ep := s.EntryPoints[in.name]
		_, protocol, _ := strings.Cut(ep.Address, "/")
		ep.Address = strings.TrimSuffix("127.0.0.1:0/"+protocol, "/")
		own.EntryPoints[in.name] = ep
	}
	return yaml.Marshal(&own)
}
