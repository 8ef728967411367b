package options

import (
	"strconv"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/internal/typed"
)

// Connections is how Traefik takes connections and passes them on.
type Connections struct {
	ProxyProtocol []string      `json:"proxy-protocol,omitempty"`
	ReadTimeout   time.Duration `json:"read-timeout,omitempty"`
}

func parseConnections(raw Raw) (Connections, *Problem) {
	var c Connections
	var problem *Problem
	if c.ProxyProtocol, problem = parseRanges("proxy_protocol", raw.ProxyProtocol); problem != nil {
		return c, problem
	}
	timeout := strings.Join(strings.Fields(typed.Word(raw.ReadTimeout)), "")
	if timeout == "" || timeout == "none" {
		return c, nil
	}
	if _, err := strconv.Atoi(timeout); err == nil {
		timeout += "s" // as Traefik and nginx read a bare number
	}
	var err error
	if c.ReadTimeout, err = time.ParseDuration(timeout); err != nil || c.ReadTimeout != 0 && c.ReadTimeout < time.Second {
		return c, expected("read_timeout", "a duration of at least 1s, such as 90s or 5m, or 0 for none", raw.ReadTimeout)
	}
	return c, nil
}
