package main

import (
	"context"
	"flag"
	"fmt"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/pack"
)

// maxBinary is the budget for our binary, in bytes.
const maxBinary = 25_000_000

// tags drops the validator's one rule that calls methods by name, which we do not use. With that
// rule, the linker keeps every exported method, which is about 3 MB more.
const tags = "validator_novalidatefn"

func runPack(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("pack", flag.ExitOnError)
	name := flags.String("name", "holdfast", "the charm's `name`; traefik-k8s makes one that can replace that charm")
	arches := flags.String("arch", "amd64,arm64", "the `architectures`, separated by commas")
	out := flags.String("out", "dist", "the `folder` to write to")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("cannot pack: unexpected argument %q", flags.Arg(0))
	}
	for arch := range strings.SplitSeq(*arches, ",") {
		fmt.Printf("==> Packing %s for %s\n", *name, arch)
		path, err := pack.Write(ctx, pack.Spec{Dir: ".", Main: "./cmd/holdfast", Name: *name, Arch: arch, MaxBinary: maxBinary, Tags: tags}, *out)
		if err != nil {
			return err
		}
		fmt.Println(path)
	}
	return nil
}
