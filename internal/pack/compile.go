package pack

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// compile builds the charm's binary: static, stripped, and with no trace of
// where or when it was built. charmcraft.yaml uses the same flags.
func compile(ctx context.Context, spec Spec) ([]byte, error) {
	scratch, err := os.MkdirTemp("", "holdfast-pack-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)

	output := filepath.Join(scratch, dispatch)
	// Inlining in Kubernetes' packages adds 0.8 MB, to code that waits for the network.
	cmd := exec.CommandContext(ctx, "go", "build", "-tags="+spec.Tags,
		"-trimpath", "-buildvcs=false", "-gcflags=k8s.io/...=-l", "-ldflags=-s -w -buildid=", "-o", output, spec.Main)
	cmd.Dir = spec.Dir
	// The baseline instruction sets, whatever the developer's own settings:
	// the charm runs on other people's processors.
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+spec.Arch, "GOAMD64=v1", "GOARM64=v8.0")
	if complaint, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("cannot compile %s: %w\n%s", spec.Main, err, bytes.TrimSpace(complaint))
	}
	return os.ReadFile(output)
}
