// Package tests_test runs the packed charm as an operator would, on real Pebble,
// Traefik, Kubernetes and Prometheus, and sends it real traffic.
//
// A test is a story: one deployment, and steps that each build on the last. Run
// a whole story, not one of its steps. "make test" packs the charm first.
package tests_test

import (
	"testing"

	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
)

var cluster testbed.Cluster

func TestMain(m *testing.M) {
	defer cluster.Close()
	m.Run()
}
