package schema

import "strings"

// FileProvider ends a reference that is written in full.
const FileProvider = "@file"

// Follow returns one or more references with each name replaced.
func Follow(text string, rename func(string) string) string {
	list := strings.Split(text, ",")
	for i, reference := range list {
		name, full := strings.CutSuffix(strings.TrimSpace(reference), FileProvider)
		if renamed := rename(name); renamed != name {
			if list[i] = renamed; full {
				list[i] += FileProvider
			}
		}
	}
	return strings.Join(list, ",")
}

// Common reports whether a name is one that every tenant may refer to.
func Common(s Space, name string) bool {
	return name == "" || strings.Contains(name, "@") || // vetting has let only noop@internal through
		s == TLSOptionSpace && name == DefaultTLS || s.Kind == Transports && name == OwnTransport
}

// Qualified returns a name that only the given tenant can have.
func Qualified(tenant, name string) string { return OwnPrefix + tenant + "-" + name }

// OwnTransport is the transport that trusts the authorities that the proxy was given.
const OwnTransport = OwnPrefix + "trusted-cas"
