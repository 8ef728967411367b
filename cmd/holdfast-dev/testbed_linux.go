package main

import (
	"context"
	"fmt"
	"os"

	"github.com/holdfast-ingress/holdfast/internal/dev/bench"
	"github.com/holdfast-ingress/holdfast/internal/dev/demo"
)

func runDemo(ctx context.Context, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("cannot run the demo: unexpected argument %q", args[0])
	}
	keep := os.Getenv("KEEP")
	return demo.Run(ctx, os.Stdout, keep != "" && keep != "0")
}

func runBench(ctx context.Context, parts []string) error {
	return bench.Run(ctx, os.Stdout, parts...)
}
