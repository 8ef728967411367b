// Charmpack packs any Go charm into a .charm file, with nothing but Go.
//
// In a module that requires Holdfast, run it in the folder of metadata.yaml:
//
//	go run github.com/holdfast-ingress/holdfast/cmd/charmpack [flags] [folder]
//
// It prints the path of each file that it writes, which "juju deploy" and
// harness.Model.DeployPacked take. The archive has the static binary as its dispatch,
// metadata.yaml, and config.yaml, actions.yaml and icon.svg if they are there. Embed
// any other file in the binary.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/pack"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	arches := flag.String("arch", runtime.GOARCH, "the `architectures`, separated by commas: amd64, arm64")
	main := flag.String("main", ".", "the main `package`, relative to the charm's folder")
	name := flag.String("name", "", "a `name` to use in place of that in metadata.yaml")
	out := flag.String("out", ".", "the `folder` to write to")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: charmpack [flags] [folder of metadata.yaml]")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() > 1 {
		return fmt.Errorf("cannot pack: unexpected argument %q: give flags before the folder", flag.Arg(1))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	listed := strings.Fields(strings.ReplaceAll(strings.ToLower(*arches), ",", " "))
	if len(listed) == 0 {
		return errors.New("cannot pack: -arch names no architecture")
	}
	for _, arch := range listed {
		path, err := pack.Write(ctx, pack.Spec{Dir: cmp.Or(flag.Arg(0), "."), Main: *main, Name: *name, Arch: arch}, *out)
		if err != nil {
			return err
		}
		fmt.Println(path)
	}
	return nil
}
