package traefikcfg

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// fileSettings are where Traefik takes a path, and reads the file.
var fileSettings = []setting{
	{middlewares, "basicAuth.usersFile"}, {middlewares, "digestAuth.usersFile"},
	{middlewares, "forwardAuth.tls.ca"}, {middlewares, "forwardAuth.tls.cert"}, {middlewares, "forwardAuth.tls.key"},
	{middlewares, "rateLimit.redis.tls.ca"}, {middlewares, "rateLimit.redis.tls.cert"}, {middlewares, "rateLimit.redis.tls.key"},
	{transports, "rootCAs"}, {transports, "certificates.*.certFile"}, {transports, "certificates.*.keyFile"},
	{transports, "tls.rootCAs"}, {transports, "tls.certificates.*.certFile"}, {transports, "tls.certificates.*.keyFile"},
	{tlsOption, "clientAuth.caFiles"},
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
				return refuse(u.field, "this path leads into the proxy's own files: give the content inline")
			case slices.Contains(strings.Split(name, "/"), ".."), !inline && name != "" && !path.IsAbs(name):
				return refuse(u.field, `expected a path from the root with no "..", or the content inline`)
			}
		}
	}
	return nil
}

// quotedLine is how Traefik complains of a users file: with the line that it could not read.
var quotedLine = regexp.MustCompile(`(?is)(error parsing (?:Basic|Digest)User).*`)

// Redact returns a complaint of Traefik's without what it quotes of a file.
func Redact(complaint string) string {
	return quotedLine.ReplaceAllString(complaint, "$1: a line of users or usersFile is not valid")
}
