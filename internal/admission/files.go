package admission

import (
	"path"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/schema"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// fileSettings are where Traefik takes a path, and reads the file.
var fileSettings = []schema.Setting{
	{Kind: schema.Middlewares, Path: "basicAuth.usersFile"}, {Kind: schema.Middlewares, Path: "digestAuth.usersFile"},
	{Kind: schema.Middlewares, Path: "forwardAuth.tls.ca"}, {Kind: schema.Middlewares, Path: "forwardAuth.tls.cert"}, {Kind: schema.Middlewares, Path: "forwardAuth.tls.key"},
	{Kind: schema.Middlewares, Path: "rateLimit.redis.tls.ca"}, {Kind: schema.Middlewares, Path: "rateLimit.redis.tls.cert"}, {Kind: schema.Middlewares, Path: "rateLimit.redis.tls.key"},
	{Kind: schema.Transports, Path: "rootCAs"}, {Kind: schema.Transports, Path: "certificates.*.certFile"}, {Kind: schema.Transports, Path: "certificates.*.keyFile"},
	{Kind: schema.Transports, Path: "tls.rootCAs"}, {Kind: schema.Transports, Path: "tls.certificates.*.certFile"}, {Kind: schema.Transports, Path: "tls.certificates.*.keyFile"},
	{Kind: schema.TLSOption, Path: "clientAuth.caFiles"},
}

var (
	// proxyDirs hold the proxy's configuration and secrets, under any root.
	proxyDirs = []string{"/opt/traefik/", "/etc/traefik/", "/etc/holdfast/", "/tmp/holdfast-trial/"}
	// systemDirs hold the pod's credentials, or have links to any other file.
	systemDirs = []string{"/proc/", "/dev/", "/sys/", "/run/", "/var/run/", "/charm/", "/var/lib/pebble/", "/var/lib/juju/", "/var/log/"}
)

// vetFiles refuses a path that leads, or could lead, to a file of the proxy's.
func (t *Tenant) vetFiles() error {
	for _, u := range t.uses(fileSettings...) {
		inline := strings.Contains(u.value, "-----BEGIN ")
		for name := range strings.SplitSeq(u.value, ",") { // Traefik takes such a string for a list
			name = strings.TrimSpace(name)
			clean := path.Join("/", name) + "/"
			switch {
			case slices.ContainsFunc(proxyDirs, func(dir string) bool { return strings.Contains(clean, dir) }),
				slices.ContainsFunc(systemDirs, func(dir string) bool { return strings.HasPrefix(clean, dir) }):
				return state.Faultf(u.field, "this path leads into the proxy's own files: give the content inline")
			case slices.Contains(strings.Split(name, "/"), ".."), !inline && name != "" && !path.IsAbs(name):
				return state.Faultf(u.field, `expected a path from the root with no "..", or the content inline`)
			}
		}
	}
	return nil
}
