package workload_test

import (
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/canonical/pebble/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/confine"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
	"github.com/holdfast-ingress/holdfast/workload"
	"github.com/holdfast-ingress/holdfast/workload/workloadtest"
)

// shortDir returns a folder whose name leaves room for a socket's.
func shortDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "pebble-") //nolint:usetesting // A test's own folder has too long a name.
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func realContainer(t *testing.T) (c *workload.Container, dir string) {
	dir = shortDir(t)
	// Juju holds it too. It would otherwise start whatever a test has added by the time it is up.
	pebble := exec.CommandContext(t.Context(), testbed.Program(t, "bin/pebble"), "run", "--hold")
	pebble.Env = []string{"PEBBLE=" + dir, "PATH=" + os.Getenv("PATH")}
	pebble.Cancel = func() error { return pebble.Process.Signal(syscall.SIGTERM) }
	require.NoError(t, confine.Run(pebble.Start))
	t.Cleanup(func() { _ = pebble.Wait() })
	require.Eventually(t, func() bool {
		c, _ = workload.Dial(filepath.Join(dir, ".pebble.socket"))
		return c != nil
	}, 30*time.Second, 10*time.Millisecond)
	return c, dir
}

func fakeContainer(t *testing.T) (c *workload.Container, dir string) {
	m, fake := harness.NewModel(t, "lab"), workloadtest.New(t, "shop")
	fake.Programs = map[string]string{"sh": "/bin/sh"}
	m.Deploy("shop", func(h *hooks.Hook) (err error) {
		c, err = workload.Connect(h, "shop")
		return err
	}, fake.Pods())
	m.Settle()
	return c, "/srv"
}

// onBoth holds the fake to what real Pebble does.
func onBoth(t *testing.T, story func(t *testing.T, c *workload.Container, dir string)) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) (*workload.Container, string){"real": realContainer, "fake": fakeContainer} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, dir := start(t)
			story(t, c, dir)
		})
	}
}

func TestFiles(t *testing.T) {
	onBoth(t, func(t *testing.T, c *workload.Container, dir string) {
		folder, file := dir+"/etc", dir+"/etc/shop.conf"
		_, err := c.Read(file)
		require.ErrorIs(t, err, fs.ErrNotExist)
		require.ErrorContains(t, err, "shop.conf")
		_, err = c.List(folder)
		require.ErrorIs(t, err, fs.ErrNotExist)
		require.ErrorContains(t, c.Write("shop.conf", nil, 0o600), "must be absolute")

		for _, want := range []bool{true, false} {
			changed, err := c.Update(file, []byte("tea\x00\r\n"), 0o600)
			require.NoError(t, err)
			assert.Equal(t, want, changed)
		}
		for _, path := range []string{folder, file} {
			infos, err := c.List(path)
			require.NoError(t, err)
			require.Len(t, infos, 1)
			assert.Equal(t, []any{"shop.conf", int64(6), fs.FileMode(0o600)}, []any{infos[0].Name(), infos[0].Size(), infos[0].Mode()})
		}
		require.NoError(t, c.Remove(folder))
		require.NoError(t, c.Remove(folder))
		_, err = c.Read(file)
		require.ErrorIs(t, err, fs.ErrNotExist)
	})
}

func TestServices(t *testing.T) {
	onBoth(t, func(t *testing.T, c *workload.Container, _ string) {
		running := func() []string {
			names, err := c.Running()
			require.NoError(t, err)
			return names
		}
		shop := workload.Service{Override: "replace", Command: `sh -c "exec sleep 60"`, Startup: "enabled", KillDelay: 1500 * time.Millisecond}
		layer := workload.Layer{
			Services: map[string]workload.Service{"shop": shop, "broken": {Command: `sh -c "echo no tea; exit 3"`, OnFailure: "ignore"}},
			Checks:   map[string]workload.Check{"up": {Period: time.Hour, Exec: workload.ExecCheck{Command: "true"}}},
		}
		require.NoError(t, c.AddLayer("shop", layer))
		require.ErrorContains(t, c.AddLayer("bad", workload.Layer{Services: map[string]workload.Service{"empty": {}}}), `must define "command"`)
		plan, err := c.Plan()
		require.NoError(t, err)
		assert.Equal(t, shop, plan.Services["shop"])
		assert.Empty(t, running())

		require.NoError(t, c.Replan())
		require.NoError(t, c.Replan())
		require.ErrorContains(t, c.Start("broken"), "no tea")
		require.ErrorContains(t, c.Restart("missing"), `"missing" does not exist`)
		assert.Equal(t, []string{"shop"}, running())
		require.NoError(t, c.Signal("SIGWINCH", "shop"))
		require.NoError(t, c.Stop("shop"))
		assert.Empty(t, running())
		require.ErrorContains(t, c.Signal("SIGHUP", "shop"), "not running")
		failing, err := c.Failing()
		require.NoError(t, err)
		assert.Empty(t, failing)
	})
}

func TestExec(t *testing.T) {
	onBoth(t, func(t *testing.T, c *workload.Container, _ string) {
		out, err := c.Exec(workload.Command{
			Args: []string{"sh", "-c", `read -r name; echo "$GREETING $name"`}, Stdin: []byte("Ada\n"), Environment: map[string]string{"GREETING": "hello"},
		})
		require.NoError(t, err)
		assert.Equal(t, "hello Ada\n", string(out))

		_, err = c.Exec(workload.Command{Args: []string{"sh", "-c", "echo no tea >&2; exit 3"}})
		assert.Equal(t, &workload.ExitError{Code: 3, Stderr: "no tea\n"}, err)
		require.EqualError(t, err, "exit status 3: no tea")
		_, err = c.Exec(workload.Command{Args: []string{"no-such-program"}})
		require.ErrorContains(t, err, "cannot find executable")
		_, err = c.Exec(workload.Command{Args: []string{"sh", "-c", "exec sleep 60"}, Timeout: 50 * time.Millisecond})
		require.ErrorContains(t, err, "timed out after 50ms")
	})
}

func TestASilentPebbleCostsOneTimeout(t *testing.T) {
	path := filepath.Join(shortDir(t), "pebble")
	_, err := workload.Dial(path)
	require.ErrorIs(t, err, workload.ErrNotReady)

	listener, err := net.Listen("unix", path)
	require.NoError(t, err)
	defer listener.Close()
	c, err := workload.Dial(path)
	require.NoError(t, err)
	_, err = workload.Call(c, time.Millisecond, (*client.Client).SysInfo)
	require.ErrorIs(t, err, workload.ErrNotReady)
	_, err = c.Running()
	require.EqualError(t, err, "no answer from Pebble in 1ms")
}

func TestASocketThatHasGoneIsNoMissingFile(t *testing.T) {
	path := filepath.Join(shortDir(t), "pebble")
	listener, err := net.Listen("unix", path)
	require.NoError(t, err)
	c, err := workload.Dial(path)
	require.NoError(t, err)
	require.NoError(t, listener.Close())

	_, err = workload.Call(c, time.Minute, func(pebble *client.Client) (struct{}, error) {
		return struct{}{}, pebble.MakeDir(&client.MakeDirOptions{Path: "/any"})
	})
	assert.ErrorIs(t, err, workload.ErrNotReady)
	assert.NotErrorIs(t, err, fs.ErrNotExist)
}
