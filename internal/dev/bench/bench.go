// Package bench measures the packed charm, as whole processes, on real Pebble,
// Traefik and Kubernetes API.
package bench

import (
	"archive/zip"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/dev/standalone"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
)

type bench struct {
	ctx     context.Context
	out     io.Writer
	cluster *testbed.Cluster
}

var parts = map[string]func(*bench) error{
	"backends":   (*bench).backends,
	"binary":     (*bench).binary,
	"changes":    (*bench).changes,
	"handover":   (*bench).handover,
	"handshakes": (*bench).handshakes,
	"hosts":      (*bench).hosts,
	"idle":       (*bench).idle,
	"losses":     (*bench).losses,
	"relations":  (*bench).relations,
	"requests":   (*bench).requests,
	"rollout":    (*bench).rollout,
	"streams":    (*bench).streams,
	"units":      (*bench).units,
}

// Run prints the figures of the named parts, or of all, from the root of the
// repository. It fails if a change that it measures does not take effect.
func Run(ctx context.Context, out io.Writer, names ...string) error {
	all := slices.Sorted(maps.Keys(parts))
	for _, name := range names {
		if parts[name] == nil {
			return fmt.Errorf("cannot measure %q: the parts are %s", name, strings.Join(all, ", "))
		}
	}
	if len(names) == 0 {
		names = all
	}
	b := &bench{ctx: ctx, out: out, cluster: new(testbed.Cluster)}
	defer b.cluster.Close()
	fmt.Fprintf(out, "The packed charm on %s/%s with %d processors. Juju is simulated; Pebble, Traefik and Kubernetes are real.\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for _, name := range names {
		if err := parts[name](b); err != nil {
			return fmt.Errorf("cannot measure %s: %w", name, err)
		}
	}
	return nil
}

func (b *bench) binary() error {
	return standalone.Run(b.ctx, func(t *standalone.T) {
		charm, err := zip.OpenReader(testbed.Charm(t))
		t.Must("open the charm", err)
		defer charm.Close()
		dispatch, err := fs.Stat(charm, "dispatch")
		t.Must("find the charm's binary", err)
		b.table("binary", "The charm's one executable", "File", "Size").row(dispatch.Name(), megabytes(dispatch.Size()))
	})
}
