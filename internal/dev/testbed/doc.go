// Package testbed runs the packed charm on the harness beside the real things
// it drives: Pebble, Traefik and, if asked, a Kubernetes API server. The
// black-box tests, the demo and the benchmarks share it.
//
// It needs Linux, but neither root nor namespaces. A pod is a directory and a
// loopback address, which the charm learns from HOLDFAST_POD_ROOT and
// HOLDFAST_POD_IP. Hooks and containers have no more capabilities than under Juju, even
// where the tests run as root.
package testbed

import "github.com/holdfast-ingress/holdfast/harness"

// T is the part of a test that the testbed needs.
type T = harness.T

func must(t T, doing string, err error) {
	if err != nil {
		t.Helper()
		t.Fatalf("cannot %s: %v", doing, err)
	}
}
