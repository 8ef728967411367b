// Package upgrade reads what the Python charm, traefik-k8s, leaves behind when it
// is refreshed to this one. It does no I/O.
package upgrade

import (
	"encoding/json"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/route"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// StateKeys returns the keys of unit state that are the Python charm's.
func StateKeys(state map[string]string) []string {
	var keys []string
	for key := range state {
		if key == "#notices#" || strings.HasPrefix(key, "StoredStateData[") || strings.HasPrefix(key, "TraefikIngressCharm/") {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// library starts the labels of the secrets of Python's tls-certificates library.
const library = "afd8c2bccf834997afce12c2706d2ede"

// KeyLabels returns the labels, other than today's, that revisions of the Python
// charm have kept a unit's private key under, in the order that it tries them.
func KeyLabels(unit hooks.Unit) []string {
	_, number, _ := strings.Cut(string(unit), "/")
	return []string{library + "-private-key-" + number + "-certificates", library + "-private-key-certificates", "cert-handler-private-vault"}
}

// IsRenewalTimer reports whether a secret is one that the Python charm set to
// expire so as to renew its certificate.
func IsRenewalTimer(label string) bool { return strings.HasPrefix(label, library+"-certificate-") }

const routePrefix = "juju_ingress_"

// IsFile reports whether a file in Traefik's directory is the Python charm's.
func IsFile(name string) bool {
	return strings.HasPrefix(name, routePrefix) || name == "certificates.yaml" || name == "_ingress_configs.tar.gz" ||
		strings.HasSuffix(name, ".cert") || strings.HasSuffix(name, ".key")
}

// IsIssuedCertificate reports whether a file has a chain from the certificates relation.
func IsIssuedCertificate(name string) bool {
	return strings.HasSuffix(name, ".cert") && name != "local-config.cert"
}

// RelationOf returns the relation whose routes a file has.
func RelationOf(name string) (hooks.Relation, bool) {
	parts := strings.Split(strings.TrimPrefix(name, routePrefix), "_")
	if !strings.HasPrefix(name, routePrefix) || len(parts) != 3 {
		return hooks.Relation{}, false
	}
	id, err := strconv.Atoi(parts[1])
	return hooks.Relation{Endpoint: parts[0], ID: id}, err == nil
}

type section struct {
	Middlewares map[string]struct{}
	Services    map[string]struct {
		LoadBalancer struct {
			Servers     []struct{ URL, Address string }
			HealthCheck *relation.HealthCheck `yaml:"healthCheck"`
		} `yaml:"loadBalancer"`
	}
}

// Routes returns the routes in the file of an ingress or ingress-per-unit relation.
func Routes(rel hooks.Relation, file []byte) []relation.Route {
	var config struct{ HTTP, TCP section }
	if yaml.Unmarshal(file, &config) != nil {
		return nil
	}
	return append(config.HTTP.routes(rel, "-service"), config.TCP.routes(rel, "-tcp-service")...)
}

func (s *section) routes(rel hooks.Relation, suffix string) []relation.Route {
	var routes []relation.Route
	for _, name := range slices.Sorted(maps.Keys(s.Services)) {
		balancer := s.Services[name].LoadBalancer
		r := relation.Route{Relation: rel, Prefix: strings.TrimSuffix(strings.TrimPrefix(name, "juju-"), suffix), HealthCheck: balancer.HealthCheck}
		_, r.StripPrefix = s.Middlewares["juju-sidecar-noprefix-"+r.Prefix]
		for _, server := range balancer.Servers {
			address := server.Address
			if r.TCP = address != ""; !r.TCP {
				scheme, rest, _ := strings.Cut(server.URL, "://")
				r.Scheme, address = state.Scheme(scheme), rest
			}
			// Adopt refuses the empty host or port of an address that is none.
			host, port, _ := net.SplitHostPort(address)
			r.Hosts = append(r.Hosts, host)
			r.Port, _ = strconv.Atoi(port)
		}
		routes = append(routes, r)
	}
	return routes
}

// Config returns the configuration in the file of a traefik-route relation. The
// file has no static part, so that is the one in the relation's bag.
func Config(file []byte, bag hooks.Bag) route.Config {
	return route.Config{Dynamic: string(file), Static: bag["static"], Raw: true} // it has its TLS routers
}

// PeerCertificatesKey is where a Python follower looks for the certificate.
const PeerCertificatesKey = "tls_certs"

// PeerCertificates returns the value that a Python follower needs there, during
// a rolling refresh in either direction. It keeps one that says the same.
func PeerCertificates(current, name, chain, ca string) string {
	type entry struct {
		Chain string `json:"chain"`
		CA    string `json:"ca"`
	}
	leaf, _, _ := strings.Cut(chain, "-----END")
	var entries map[string]entry
	if json.Unmarshal([]byte(current), &entries) == nil && strings.HasPrefix(entries[name].Chain, leaf) {
		return current
	}
	text, _ := json.Marshal(map[string]entry{name: {strings.TrimSpace(chain), strings.TrimSpace(ca)}}) // strings cannot fail
	return string(text)
}
