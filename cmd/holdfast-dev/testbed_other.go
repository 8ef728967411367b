//go:build !linux

package main

import (
	"context"
	"errors"
)

// Packing works anywhere, but what it packs runs only on Linux.
var errNotLinux = errors.New("cannot run the charm: it needs Linux")

func runDemo(context.Context, []string) error  { return errNotLinux }
func runBench(context.Context, []string) error { return errNotLinux }
