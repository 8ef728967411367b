// Package watcher is the small process that runs beside Traefik.
//
// Juju has no event for a change to a Service or to the StatefulSet, so the watcher raises
// a Pebble notice, which Juju turns into a hook. It decides nothing: without it the charm
// does the same work at the next update-status. It also serves the charm's metrics, remembers
// Traefik's, and passes Pebble's logs on to a Loki whose authority Pebble may not know.
package watcher

import (
	"context"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/canonical/pebble/client"

	"github.com/holdfast-ingress/holdfast/charm/internal/balancer"
	"github.com/holdfast-ingress/holdfast/charm/internal/fleet"
	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/internal/poll"
)

// NoticeKey is the key of the watcher's notices.
const NoticeKey = "holdfast.invalid/service-changed"

const (
	appVar   = "HOLDFAST_WATCH_APP"
	relayVar = "HOLDFAST_RELAY_TO"
)

// Env returns the watcher's environment. With no app it watches nothing, and it passes
// logs on to no other Lokis than these.
func Env(app string, lokiURLs []string) map[string]string {
	env := map[string]string{appVar: app}
	if len(lokiURLs) > 0 {
		env[relayVar] = strings.Join(lokiURLs, "\n")
	}
	return env
}

// Run serves metrics and watches Kubernetes until it cannot serve.
func Run(p pod.Pod) error {
	if app := os.Getenv(appVar); app != "" {
		pebble, err := client.New(&client.Config{Socket: os.Getenv("PEBBLE_SOCKET")})
		if err != nil {
			return err
		}
		notify := func() error {
			_, err := pebble.Notify(&client.NotifyOptions{Type: client.CustomNotice, Key: NoticeKey})
			return err
		}
		// Each watch connects afresh, for the token changes.
		go follow(context.Background(), func(ctx context.Context, seen func(string) error) error {
			service, err := balancer.Connect(p, "", app)
			if err != nil {
				return err
			}
			return service.Watch(ctx, seen)
		}, notify)
		go follow(context.Background(), func(ctx context.Context, seen func(string) error) error {
			pods, err := fleet.Connect(p, app)
			if err != nil {
				return err
			}
			return pods.Watch(ctx, seen)
		}, notify)
	}
	mux, traffic := handler(p), newHistory(p)
	mux.Handle("GET "+trafficPath, traffic)
	go traffic.keep()
	server := http.Server{Addr: net.JoinHostPort(p.IP, strconv.Itoa(pod.MetricsPort)), Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	return server.ListenAndServe()
}

// handler serves the metrics, and relays logs to the Lokis that the environment names.
func handler(p pod.Pod) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		text, err := os.ReadFile(p.MetricsFile())
		if err != nil {
			http.Error(w, "the charm has yet to write its metrics", http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		_, _ = w.Write(text) // the scraper has gone
	})
	for _, loki := range slices.Compact(slices.Sorted(strings.SplitSeq(os.Getenv(relayVar), "\n"))) {
		if target, err := url.Parse(loki); err == nil && loki != "" {
			mux.Handle("POST "+relayPath(loki), &relay{target: target, trustFile: p.TrustFile()})
		}
	}
	return mux
}

// retries has a longest pause that is short enough to act within ten seconds of an outage's end.
var retries = poll.Pace{First: time.Second, Longest: 4 * time.Second}

// noticeGap keeps a controller that fights us over the Service from keeping the unit in hooks.
const noticeGap = time.Second

// follow watches for ever. It notifies at the start, at each change, and after
// each failure, which the charm may have met too and still be reporting.
func follow(ctx context.Context, watch func(context.Context, func(string) error) error, notify func() error) {
	var told string
	var toldAt time.Time
	var failing bool
	watchOnce := func() (connected bool) {
		err := watch(ctx, func(summary string) error {
			connected, failing = true, false
			if summary == told {
				return nil
			}
			poll.Sleep(ctx, noticeGap-time.Since(toldAt))
			told, toldAt = summary, time.Now()
			return notify()
		})
		if err != nil && !failing {
			log.Printf("cannot watch Kubernetes, and will keep trying: %v", err)
		}
		if err != nil {
			told, failing = "", true
		}
		return connected
	}
	for retries.Until(ctx, watchOnce) {
		if !poll.Sleep(ctx, retries.First) {
			return
		}
	}
}
