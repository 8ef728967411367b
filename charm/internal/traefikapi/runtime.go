// Package traefikapi reads the answers of Traefik's API. It does no I/O.
package traefikapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// RawDataPath is the whole running configuration, with each part's status.
const RawDataPath = "/api/rawdata"

// Runtime is Traefik's account of what it has loaded: by kind ("routers",
// "tcpServices" and so on), then by name with its provider ("shop@file").
type Runtime map[string]map[string]struct {
	Status       string            `json:"status"`
	Service      string            `json:"service"` // Only a router has one.
	Errors       []string          `json:"error"`
	ServerStatus map[string]string `json:"serverStatus"`
	LoadBalancer struct {
		HealthCheck *struct {
			Path string `json:"path"`
		} `json:"healthCheck"`
		Servers []struct {
			URL     string `json:"url"`
			Address string `json:"address"`
		} `json:"servers"`
	} `json:"loadBalancer"`
}

// ParseRuntime decodes what Traefik answers at [RawDataPath].
func ParseRuntime(body []byte) (Runtime, error) {
	var runtime Runtime
	if err := json.Unmarshal(body, &runtime); err != nil {
		return nil, fmt.Errorf("cannot decode Traefik's API: %w", err)
	}
	return runtime, nil
}

// AllDown reports whether each of these servers of an HTTP service, and there are
// some, has failed a health check at this path.
func (r Runtime) AllDown(service, path string, servers []string) bool {
	loaded := r["services"][service+"@file"]
	check := loaded.LoadBalancer.HealthCheck
	return check != nil && check.Path == path && len(servers) > 0 &&
		!slices.ContainsFunc(servers, func(server string) bool {
			return cmp.Or(loaded.ServerStatus[server], loaded.ServerStatus[server+"/"]) != "DOWN"
		})
}

// Disabled says of each router that Traefik could not build, why.
func (r Runtime) Disabled() []string {
	var reasons []string
	for _, kind := range []string{"routers", "tcpRouters", "udpRouters"} {
		for name, router := range r[kind] {
			if router.Status == "disabled" {
				reasons = append(reasons, "router "+strings.TrimSuffix(name, "@file")+" is disabled: "+strings.Join(router.Errors, "; "))
			}
		}
	}
	slices.Sort(reasons) // which puts a router before its TLS twin
	return reasons
}
