package traefikcfg

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
)

// completed returns a copy of c with a default for each of its own fields that is zero,
// and a route for each former address and each reserved one.
func (c *Config) completed() *Config {
	full := *c
	full.Major, full.HTTPPort, full.HTTPSPort = cmp.Or(c.Major, 3), cmp.Or(c.HTTPPort, 80), cmp.Or(c.HTTPSPort, 443)
	full.Process.DynamicFile = cmp.Or(c.Process.DynamicFile, "/etc/traefik/dynamic.yaml")
	full.Process.APIAddress = cmp.Or(c.Process.APIAddress, "127.0.0.1:"+strconv.Itoa(APIPort))
	given := *c
	given.Routes = withoutPorts(c.Routes)
	full.Routes = given.withFormer()
	full.Routes, full.Reserved = full.withReserved(), nil
	return &full
}

// lacking returns an error for a field that is zero and can have no default, or whose value cannot work.
func (c *Config) lacking() error {
	if i := slices.IndexFunc(c.Routes, func(r Route) bool { return r.Name == "" }); i >= 0 {
		return fmt.Errorf("route %d has no Name", i)
	}
	type name struct {
		text string
		tcp  bool // An HTTP and a TCP route may have one name.
	}
	named := make(map[name]bool, len(c.Routes))
	for i := range c.Routes {
		r := &c.Routes[i]
		if err := r.flaw(); err != nil {
			return err
		}
		key := name{r.Name, r.ListenPort != 0}
		if named[key] {
			return fmt.Errorf("two routes have the name %s", r.Name)
		}
		named[key] = true
	}
	if i := slices.IndexFunc(c.Certificates, func(cert Certificate) bool { return cert.Chain == "" || cert.Key == "" }); i >= 0 {
		return fmt.Errorf("certificate %d needs both a Chain and a Key", i)
	}
	return nil
}

// backendPort returns Port, or else the one that the scheme or the listener implies.
func (r *Route) backendPort() int {
	if r.Scheme == "https" {
		return cmp.Or(r.Port, r.ListenPort, 443)
	}
	return cmp.Or(r.Port, r.ListenPort, 80)
}

// from3 reports whether Traefik is 3.<minor> or later.
func (c *Config) from3(minor int) bool { return c.Major > 3 || c.Major == 3 && c.Minor >= minor }

// between reports whether Traefik is of this minor version, from one patch up to but not including another.
func (c *Config) between(major, minor, from, to int) bool {
	return c.Major == major && c.Minor == minor && from <= c.Patch && c.Patch < to
}
