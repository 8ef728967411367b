package harness_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
)

func TestFaults(t *testing.T) {
	t.Parallel()
	charm := on(hooks.Install, func(h *hooks.Hook) error {
		return errors.Join(h.SetState(hooks.Bag{"k": "v"}), h.SetWorkloadVersion("1"), h.SetStatus(hooks.Active("")))
	})
	for name, tc := range map[string]struct {
		inject  func(*harness.Unit)
		err     string
		calls   int
		version string
		retried bool
	}{
		"killed at once":    {func(u *harness.Unit) { u.KillHook("", 0) }, "killed", 0, "", true},
		"killed midway":     {func(u *harness.Unit) { u.KillHook("install", 2) }, "killed", 2, "1", true},
		"killed at the end": {func(u *harness.Unit) { u.KillHook("", 9) }, "killed", 3, "1", true},
		"failed commit":     {func(u *harness.Unit) { u.FailCommit("") }, "commit failed", 3, "1", true},
		"failed tool":       {func(u *harness.Unit) { u.FailTool("", "status-set", "no luck") }, "no luck", 3, "1", true},
		"skipped":           {func(u *harness.Unit) { u.SkipHook("install") }, "skipped", 0, "", false},
	} {
		t.Run(name, func(t *testing.T) {
			m := harness.NewModel(t, "lab")
			app := m.Deploy("web", charm)
			u := app.Unit(0)
			tc.inject(u)
			require.True(t, m.Step())
			require.ErrorContains(t, lastRun(m).Err, tc.err)
			assert.Len(t, lastRun(m).Calls, tc.calls)
			assert.Equal(t, tc.version, app.WorkloadVersion())
			assert.Empty(t, u.State())

			assert.Equal(t, tc.retried, settle(m, u)[0] == "install")
			assert.Equal(t, tc.retried, u.State()["k"] == "v")
		})
	}
}

func TestFailedHookResumesInsteadOfUpgrade(t *testing.T) {
	l := newLab(t)
	u := l.edge.Unit(0)
	u.UpdateStatus()
	u.KillHook("", 0)
	l.Step()
	u.Churn()
	assert.Equal(t, []string{"update-status", "start"}, settle(l.Model, u))
}

func TestPanicIsNotSwallowed(t *testing.T) {
	t.Parallel()
	m := harness.NewModel(t, "lab")
	m.Deploy("web", func(*hooks.Hook) error { panic("bug") }).Unit(0).KillHook("", 1)
	assert.PanicsWithValue(t, "bug", m.Settle)
}
