package watcher

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/charm/internal/traefikapi"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// Traefik's metrics count from its start, where a month of success would hide today's
// errors. So the watcher keeps readings of the last few minutes, for explain to count from.

const (
	trafficPath = "/traffic"

	readingGap   = time.Minute
	readingsKept = 5
)

// A history has the latest readings of one Traefik's metrics.
type history struct {
	metricsURL string

	mu       sync.Mutex
	readings []reading // the oldest first
}

type reading struct {
	traffic traefikapi.Traffic
	at      time.Time
}

func newHistory(p pod.Pod) *history {
	return &history{metricsURL: localURL(p, traefikcfg.DiagnosticsPort, traefikapi.MetricsPath)}
}

// keep takes readings for ever.
func (h *history) keep() {
	for now := range time.Tick(readingGap) {
		h.record(now)
	}
}

// record takes one reading. With Traefik away it is empty, and so takes nothing from a later one.
func (h *history) record(now time.Time) {
	metrics, _ := fetch(context.Background(), h.metricsURL)
	latest := reading{traefikapi.ParseTraffic(string(metrics)), now.UTC().Truncate(time.Second)}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.readings = append(h.readings, latest)
	h.readings = h.readings[max(len(h.readings)-readingsKept, 0):]
}

// ServeHTTP answers with the traffic since the oldest reading, or since Traefik's start if that was later.
func (h *history) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	metrics, err := fetch(r.Context(), h.metricsURL)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	traffic := traefikapi.ParseTraffic(string(metrics))
	h.mu.Lock()
	if len(h.readings) == readingsKept {
		traffic = traffic.After(h.readings[0].traffic, h.readings[0].at)
	}
	h.mu.Unlock()
	_ = json.NewEncoder(w).Encode(traffic) // the hook has gone
}

// RecentTraffic asks the pod's watcher what Traefik has served in the last few minutes.
func RecentTraffic(p pod.Pod) (traffic traefikapi.Traffic, err error) {
	body, err := fetch(context.Background(), localURL(p, pod.MetricsPort, trafficPath))
	if err == nil {
		err = json.Unmarshal(body, &traffic)
	}
	if err != nil {
		return traffic, fmt.Errorf("cannot ask the watcher: %w", err)
	}
	return traffic, nil
}

func localURL(p pod.Pod, port int, path string) string {
	return "http://" + net.JoinHostPort(p.Loopback(), strconv.Itoa(port)) + path
}

func fetch(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	// This Transport uses no proxy, and keeps no connection to a Traefik that is handing over.
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true}, Timeout: 3 * time.Second}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answers %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}
