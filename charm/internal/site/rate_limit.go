package site

import (
	"strconv"

	"gopkg.in/yaml.v3"
)

// rateLimit is how many requests a second each client may make. Less than zero
// is no limit, whatever the default.
type rateLimit int

func (r *rateLimit) parse(node *yaml.Node) error {
	if isNone(node) {
		*r = -1
		return nil
	}
	limit, err := strconv.Atoi(scalar(node))
	if *r = rateLimit(limit); err != nil || limit < 1 || limit > 1_000_000 {
		return expected("a whole number of requests a second, from 1 to 1000000, or none", scalar(node))
	}
	return nil
}

func (rateLimit) scope() scope { return httpRoutes | tenants | defaults | subPaths }

func (r rateLimit) render(d *draft) {
	if wider := d.guard.RateLimit; r > 0 && (wider == 0 || int(r) < wider) {
		d.guard.RateLimit = int(r)
	}
}

func (r rateLimit) String() string {
	if r < 0 {
		return none
	}
	return strconv.Itoa(int(r))
}
