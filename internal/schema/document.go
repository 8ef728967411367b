package schema

import (
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/netname"
)

// A Document is all that one tenant wrote, parsed.
type Document struct {
	Dynamic
	Raw         bool // the tenant makes its own TLS routers, and gets no twins
	EntryPoints []EntryPoint
	Sections    map[string]any // of static configuration, besides entry points
}

// EntryPoint is a port that a TCP route or a tenant asked for.
type EntryPoint struct {
	Name    string
	Port    int
	UDP     bool
	Options map[string]any
}

// EntryPointReferences are the settings of an entry point that name an object.
var EntryPointReferences = [...]struct {
	Path   string
	Target Space
}{
	{"http.middlewares", HTTPMiddlewares},
	{"http.tls.options", TLSOptionSpace},
}

// ScopedEntryPoints returns the tenant's entry points as they are written. What
// they name is always qualified, so that no other tenant's coming or going
// changes static configuration.
func (d *Document) ScopedEntryPoints(tenant string) []EntryPoint {
	scoped := slices.Clone(d.EntryPoints)
	for i := range scoped {
		for _, ref := range EntryPointReferences {
			scoped[i].Options, _ = Edit(scoped[i].Options, ref.Path, func(text string) string {
				return Follow(text, func(name string) string {
					if Common(ref.Target, name) {
						return name
					}
					return Qualified(tenant, name)
				})
			}).(map[string]any)
		}
	}
	return scoped
}

// NamesPort reports whether Kubernetes and Traefik both take a name for a port as it is.
func NamesPort(name string) bool {
	return netname.IsDNS(name) && !strings.Contains(name, ".") && name == strings.ToLower(name) && !strings.HasPrefix(name, OwnPrefix)
}

// PortName returns name if it is fit for a port, and otherwise one made of the port's number.
func PortName(name string, port int, udp bool) string {
	if NamesPort(name) {
		return name
	}
	if udp {
		return OwnPrefix + "udp-" + strconv.Itoa(port)
	}
	return OwnPrefix + "tcp-" + strconv.Itoa(port)
}
