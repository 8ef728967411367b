// Holdfast is the charm's one binary. Juju runs it as "dispatch", and Pebble runs
// a copy beside Traefik as "holdfast watch".
package main

import (
	"log"
	"os"

	"github.com/holdfast-ingress/holdfast/charm"
	"github.com/holdfast-ingress/holdfast/hooks"
)

func main() {
	if len(os.Args) == 2 && os.Args[1] == "watch" {
		log.Fatal(charm.Watch())
	}
	hooks.Main(charm.Run)
}
