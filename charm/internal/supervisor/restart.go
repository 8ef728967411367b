package supervisor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
	"github.com/holdfast-ingress/holdfast/workload"
)

// This file keeps traffic from a container that Kubernetes has restarted. Its pod still
// has the serving label, and Pebble answers "ready" while it has no check. Juju keeps
// Pebble's directory on a volume of the pod, so a layer that is stored there is in
// effect from the next container's start.

// ReadyCheck is the name of Pebble's check that Traefik has its routes.
const ReadyCheck = "routes-loaded"

// RestartCheck is [ReadyCheck] as a restarted container has it, until a hook has Traefik
// serving. Pebble counts a check as passing for its first period, so that is short.
func RestartCheck(p pod.Pod) workload.Check {
	return workload.Check{
		Override: "replace", Level: "ready", Period: 100 * time.Millisecond, Timeout: 90 * time.Millisecond, Threshold: 1,
		HTTP: workload.HTTPCheck{URL: "http://" + p.APIAddress() + traefikcfg.ReadyPath},
	}
}

// storeRestartCheck adds a layer with [RestartCheck] to Pebble's directory, unless it is there.
func storeRestartCheck(pebbleDir string, p pod.Pod) error {
	const suffix = "-holdfast-restart.yaml"
	dir := filepath.Join(pebbleDir, "layers")
	stored, _ := os.ReadDir(dir) // An image without layers has no such directory.
	if slices.ContainsFunc(stored, func(layer os.DirEntry) bool { return strings.HasSuffix(layer.Name(), suffix) }) {
		return nil
	}
	// Pebble does not start if two layers have one number, and the image may have any.
	number := 0
	for slices.ContainsFunc(stored, func(layer os.DirEntry) bool { return strings.HasPrefix(layer.Name(), fmt.Sprintf("%03d-", number)) }) {
		number++
	}
	text, err := yaml.Marshal(workload.Layer{Checks: map[string]workload.Check{ReadyCheck: RestartCheck(p)}})
	file := filepath.Join(dir, fmt.Sprintf("%03d%s", number, suffix))
	err = errors.Join(err, os.MkdirAll(dir, 0o700), os.WriteFile(file+".part", text, 0o600))
	if err != nil {
		return err
	}
	return os.Rename(file+".part", file)
}
