// Holdfast is the charm's one binary. Juju runs it as "dispatch", and Pebble runs
// a copy in Traefik's container as "holdfast supervise" and "holdfast watch".
package main

import (
	"log"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/holdfast-ingress/holdfast/charm"
	"github.com/holdfast-ingress/holdfast/hooks"
)

func main() {
	if len(os.Args) == 2 && os.Args[1] == "watch" {
		log.Fatal(charm.Watch())
	}
	if len(os.Args) >= 2 && os.Args[1] == "supervise" {
		if err := charm.Supervise(os.Args[2:]); err != nil {
			log.Fatal(err)
		}
		return
	}
	hooks.Main(func(h *hooks.Hook) error {
		if h.Event.Kind.IsRelation() { // Other hooks mostly wait, and need the memory for Kubernetes' client.
			collectLate()
		}
		return charm.Run(h)
	})
}

// collectLate puts off the first collection of garbage until the process holds 40 MiB,
// and has Go's usual pace from then on. Most relation hooks are over by then, and would
// otherwise spend a fifth of their time on a heap that they are about to drop.
func collectLate() {
	percent, limit := debug.SetGCPercent(-1), debug.SetMemoryLimit(40<<20)
	runtime.AddCleanup(new(*byte), func(struct{}) {
		debug.SetMemoryLimit(limit)
		debug.SetGCPercent(percent)
	}, struct{}{})
}
