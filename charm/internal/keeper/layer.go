package keeper

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/charm/internal/supervisor"
	"github.com/holdfast-ingress/holdfast/charm/internal/watcher"
	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
	"github.com/holdfast-ingress/holdfast/workload"
)

// The services. That of Traefik is its supervisor.
const (
	TraefikService = "traefik"
	WatcherService = "holdfast-watcher"

	// versionVar lives and dies with the container, as its Traefik does.
	versionVar = supervisor.VersionVar

	logTargetPrefix = "holdfast-loki-"
)

// traefikService stays the same for the life of the container, so that Pebble has no
// cause to restart it.
func (t *Traefik) traefikService(topology map[string]string) workload.Service {
	var tags []string
	for _, key := range slices.Sorted(maps.Keys(topology)) {
		tags = append(tags, key+"="+topology[key])
	}
	return workload.Service{
		Override: "replace", Startup: "enabled", BackoffLimit: 5 * time.Second,
		Command: t.pod.BinaryFile() + " " + supervisor.Command, KillDelay: supervisor.StopLimit + time.Second,
		Environment: map[string]string{
			versionVar:                 t.version,
			"OTEL_RESOURCE_ATTRIBUTES": strings.Join(tags, ","), "JAEGER_TAGS": strings.Join(tags, ","),
		},
	}
}

// readiness is the check that keeps traffic from a pod without its routes. Pebble
// takes a check for passing until it has failed enough, so it is strict while we
// know that it should fail, and otherwise lets a busy Traefik miss a probe.
func (t *Traefik) readiness() workload.Check {
	check := workload.Check{
		Override: "replace", Level: "ready", Period: 2 * time.Second, Timeout: 1500 * time.Millisecond, Threshold: 3,
		HTTP: workload.HTTPCheck{URL: "http://" + t.pod.APIAddress() + traefikcfg.ReadyPath},
	}
	if t.config != nil && !t.config.Ready {
		check.Period, check.Timeout, check.Threshold = 500*time.Millisecond, 400*time.Millisecond, 1
	}
	return check
}

// restarted reports whether the container has the check that an earlier one left for it.
func (t *Traefik) restarted() bool {
	return reflect.DeepEqual(t.planned.Checks[supervisor.ReadyCheck], supervisor.RestartCheck(t.pod))
}

// relaxCheck gives a restarted container the usual check, once Traefik passes it.
func (t *Traefik) relaxCheck() error {
	if !t.restarted() || !t.Ready() {
		return nil
	}
	err := t.AddLayer(workload.Layer{Checks: map[string]workload.Check{supervisor.ReadyCheck: t.readiness()}})
	if err != nil {
		return fmt.Errorf("cannot update Pebble's plan: %w", err)
	}
	return nil
}

// layer returns what must be added to the plan, and whether that is anything.
func (t *Traefik) layer(around plan.Surroundings) (workload.Layer, bool) {
	layer := workload.Layer{
		Services: map[string]workload.Service{
			TraefikService: t.traefikService(around.Topology),
			// It is started by name, so that Traefik never waits for it or fails with it.
			WatcherService: {
				Override: "replace", Startup: "disabled", BackoffLimit: 5 * time.Second,
				Command: t.pod.BinaryFile() + " watch", Environment: watcher.Env(around.Watched, around.Relayed),
			},
		},
		Checks:     map[string]workload.Check{supervisor.ReadyCheck: t.readiness()},
		LogTargets: map[string]workload.LogTarget{},
	}
	if t.restarted() {
		clear(layer.Checks) // A check that is replaced counts as passing again.
	}
	for name, target := range t.planned.LogTargets {
		if strings.HasPrefix(name, logTargetPrefix) { // a target cannot be removed, only starved
			target.Services = []string{"-all"}
			layer.LogTargets[name] = target
		}
	}
	for _, url := range around.LokiURLs {
		if slices.Contains(around.Relayed, url) {
			url = watcher.RelayURL(t.pod, url)
		}
		layer.LogTargets[logTargetPrefix+digest.Of(url)] = workload.LogTarget{
			Override: "replace", Type: "loki", Location: url, Services: []string{"all"}, Labels: around.Topology,
		}
	}
	dropSame(layer.Services, t.planned.Services)
	dropSame(layer.Checks, t.planned.Checks)
	dropSame(layer.LogTargets, t.planned.LogTargets)
	return layer, len(layer.Services)+len(layer.Checks)+len(layer.LogTargets) > 0
}

func dropSame[V any](wanted, present map[string]V) {
	maps.DeleteFunc(wanted, func(name string, value V) bool { return reflect.DeepEqual(value, present[name]) })
}
