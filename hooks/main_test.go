package hooks_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
)

// TestMain makes the test binary a charm when it is dispatched as one.
func TestMain(m *testing.M) {
	if os.Getenv("JUJU_DISPATCH_PATH") != "" {
		hooks.Main(dispatched)
		return
	}
	m.Run()
}

const awkward = "a/b \"😀\"\n\x7f\u0085"

func dispatched(h *hooks.Hook) error {
	if h.Event.Kind == hooks.Action {
		return errors.New("cannot act: no luck")
	}
	if h.Event.Kind != hooks.Install {
		return nil
	}
	if err := h.SetAppStatus(hooks.Active("")); !errors.Is(err, hooks.ErrNotLeader) {
		return errors.Join(err, h.SetState(map[string]string{"text": awkward}))
	} else if refusal, ok := errors.AsType[*hooks.ToolError](err); ok {
		return h.SetStatus(hooks.Waiting(fmt.Sprint(refusal.Code, " ", refusal.Message)))
	}
	return errors.New("cannot tell how the tool failed")
}

func TestMainRunsRealCommands(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	dir := t.TempDir()
	for name, text := range map[string]string{
		"dispatch":      "#!/bin/sh\nexec '" + self + "'\n",
		"metadata.yaml": "{name: self, summary: The test., description: The test., assumes: [k8s-api]}",
		"actions.yaml":  "act: {description: Fail.}",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700))
	}
	m := harness.NewModel(t, "lab")
	app := m.DeployPacked("self", dir, harness.Units(2))
	m.Settle()
	assert.Equal(t, awkward, app.Unit(0).State()["text"])
	assert.Equal(t, hooks.Waiting("1 this unit is not the leader"), app.Unit(1).Status())

	run := app.Unit(0).RunAction("act", nil)
	require.EqualError(t, run.Err, "exit status 1")
	assert.Contains(t, run.Output, "cannot act: no luck\n")
}
