package site

import (
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"
)

// timeout is how long a backend has to start its answer, before the client gets
// 504. Less than zero is no limit, whatever the default.
type timeout time.Duration

func (t *timeout) parse(node *yaml.Node) error {
	if isNone(node) {
		*t = -1
		return nil
	}
	limit, err := duration(node, 10*time.Millisecond, 24*time.Hour)
	*t = timeout(limit)
	return err
}

func (timeout) scope() scope { return httpRoutes | defaults | subPaths }

func (t timeout) render(d *draft) {
	d.route.Timeout = max(time.Duration(t), 0)
	if t > 0 && slices.ContainsFunc(d.route.Servers(), func(url string) bool { return strings.HasPrefix(url, "h2c:") }) {
		d.note("timeout: Traefik has none for an h2c backend")
	}
}

func (t timeout) String() string {
	if t < 0 {
		return none
	}
	return time.Duration(t).String()
}
