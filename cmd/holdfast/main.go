// Holdfast is the charm's one binary. Juju runs it as "dispatch", and Pebble runs
// a copy in Traefik's container as "holdfast supervise" and "holdfast watch".
package main

import (
	"log"
	"os"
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
	// A hook is over in milliseconds, and at the default pace would spend a fifth
	// of them collecting a heap that it is about to drop.
	debug.SetGCPercent(400)
	hooks.Main(charm.Run)
}
