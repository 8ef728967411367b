package site

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/quote"
	"github.com/holdfast-ingress/holdfast/internal/typed"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// healthCheck is a request that each backend must answer, unless the requirer
// has a check of its own.
type healthCheck struct {
	Path     string        `json:"path"` // or none
	Interval time.Duration `json:"interval,omitempty"`
	Timeout  time.Duration `json:"timeout,omitempty"`
}

const (
	// DefaultCheckInterval is that of a health_check which gives none.
	DefaultCheckInterval = 5 * time.Second
	checkTimeout         = 3 * time.Second
)

func (h *healthCheck) parse(node *yaml.Node) error {
	if isNone(node) {
		h.Path = none
		return nil
	}
	if node.Kind != yaml.MappingNode {
		return h.parsePath(node)
	}
	seen := map[string]bool{}
	for name, value := range entries(node) {
		var err error
		key := settingKey(name.Value)
		switch {
		case seen[key]:
			return fmt.Errorf("%s is given twice", key)
		case key == "path":
			err = h.parsePath(value)
		case key == "interval":
			h.Interval, err = duration(value, time.Second, time.Hour)
		case key == "timeout":
			h.Timeout, err = duration(value, 100*time.Millisecond, time.Hour)
		default:
			return fmt.Errorf("unknown key %s%s", quote.Value(name.Value), typed.Suggest(key, []string{"path", "interval", "timeout"}))
		}
		if seen[key] = true; err != nil {
			return fmt.Errorf("%s: %w", key, withShape(err, value))
		}
	}
	if h.Path == "" {
		return fmt.Errorf("path: %w", expected(wantCheckPath, ""))
	}
	return nil
}

const wantCheckPath = "a path such as /healthz"

func (h *healthCheck) parsePath(node *yaml.Node) error {
	text := scalar(node)
	h.Path = "/" + strings.TrimPrefix(text, "/")
	if !netname.IsRequestURI(h.Path) || len(text) > 1024 || strings.Contains(text, "://") || node.Tag != "!!str" || text == "" || toggleOf(text) != 0 {
		return expected(wantCheckPath, text)
	}
	return nil
}

func (healthCheck) scope() scope { return httpRoutes | defaults }

func (h healthCheck) render(d *draft) {
	switch {
	case d.route.HealthCheck != nil:
		d.note("health_check: the requirer's own is used")
	case h.Path != none:
		d.route.HealthCheck = &state.HealthCheck{
			Path: h.Path, Interval: cmp.Or(h.Interval, DefaultCheckInterval).String(), Timeout: cmp.Or(h.Timeout, checkTimeout).String(),
		}
	}
}

func (h healthCheck) String() string {
	if h.Path == none {
		return none
	}
	return fmt.Sprintf("%s every %v", h.Path, cmp.Or(h.Interval, DefaultCheckInterval))
}
