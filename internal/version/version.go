// Package version reads the version numbers of Traefik and of Juju.
package version

import (
	"cmp"
	"fmt"
	"strings"
)

// Number is a version without its suffix: "v3.7.0-rc.1" is 3.7.0.
type Number struct{ Major, Minor, Patch int }

// Parse reports false for text that does not start with three numbers, such as the
// "dev" of a build from source or Juju's "4.1-beta1". The numbers before the first
// that is missing are returned all the same.
func Parse(text string) (Number, bool) {
	var n Number
	_, err := fmt.Sscanf(strings.TrimPrefix(text, "v"), "%d.%d.%d", &n.Major, &n.Minor, &n.Patch)
	return n, err == nil
}

// Before reports whether n is earlier than major.minor.patch.
func (n Number) Before(major, minor, patch int) bool {
	return cmp.Or(n.Major-major, n.Minor-minor, n.Patch-patch) < 0
}

func (n Number) String() string { return fmt.Sprintf("%d.%d.%d", n.Major, n.Minor, n.Patch) }
