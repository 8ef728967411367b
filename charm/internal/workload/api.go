package workload

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
)

// RawDataPath is the whole running configuration, with each part's status.
const RawDataPath = "/api/rawdata"

// API implements [Container].
func (p *Pebble) API(path string, patience time.Duration) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return await(ctx, "http://"+p.pod.APIAddress()+path)
}

// await asks for a URL until it answers 200. It fails with the last answer.
func await(ctx context.Context, url string) ([]byte, error) {
	// The zero Transport uses no proxy, whatever the model's settings are.
	web := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	failure := context.DeadlineExceeded
	for pause := 2 * time.Millisecond; ; pause = min(pause*3/2, 50*time.Millisecond) {
		body, err := get(ctx, &web, url)
		if err == nil {
			return body, nil
		}
		if ctx.Err() == nil {
			failure = err
		}
		select {
		case <-ctx.Done():
			return nil, failure
		case <-time.After(pause):
		}
	}
}

func get(ctx context.Context, web *http.Client, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	reply, err := web.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("its API answers %s", reply.Status)
	}
	return io.ReadAll(reply.Body)
}

// Runtime is Traefik's account of what it has loaded: by kind ("routers",
// "tcpServices" and so on), then by name with its provider ("shop@file").
type Runtime map[string]map[string]struct {
	Status       string            `json:"status"`
	Errors       []string          `json:"error"`
	ServerStatus map[string]string `json:"serverStatus"`
	LoadBalancer struct {
		HealthCheck *struct{} `json:"healthCheck"`
		Servers     []struct {
			URL     string `json:"url"`
			Address string `json:"address"`
		} `json:"servers"`
	} `json:"loadBalancer"`
}

func parseRuntime(body []byte) (Runtime, error) {
	var runtime Runtime
	if err := json.Unmarshal(body, &runtime); err != nil {
		return nil, fmt.Errorf("cannot decode Traefik's API: %w", err)
	}
	return runtime, nil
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
