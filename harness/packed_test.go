package harness_test

import (
	"archive/zip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
)

func pack(t *testing.T, dir string) string {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "web.charm"))
	require.NoError(t, err)
	archive := zip.NewWriter(file)
	require.NoError(t, archive.AddFS(os.DirFS(dir)))
	require.NoError(t, archive.Close())
	require.NoError(t, file.Close())
	return file.Name()
}

// shell is a packed charm whose action runs its parameter as a script.
const shell = `[ -z "$JUJU_ACTION_NAME" ] || eval "$(action-get name)"`

func TestHookToolsAsCommands(t *testing.T) {
	t.Parallel()
	m := harness.NewModel(t, "lab")
	u := m.DeployPacked("web", pack(t, writeCharm(t, shell))).Unit(0)
	m.Deploy("shop", nil)
	m.Relate("web:site", "shop:out")
	u.SetEnv("EXTRA", "yes")
	u.SetAddress("127.0.0.9")
	m.Settle()

	for _, tc := range []struct{ script, want string }{
		{`echo "$JUJU_DISPATCH_PATH $EXTRA ${HOME-none}"; ls metadata.yaml`, "actions/greet yes none\nmetadata.yaml"},
		{`is-leader; config-get port; config-get --format json --all`, "True\n80\n" + `{"key":null,"port":80,"title":null}`},
		{`relation-ids site; relation-list -r 1; relation-list -r x:1 --app`, "site:1\nshop/0\nshop"},
		{`relation-list; echo $?`, "2\nERROR no relation id specified"},
		{`relation-get -r 1 --app - shop --format=json; relation-get -r 1 k shop/0 --format=json`, "{}\nnull"},
		{`echo '{a: 1.50, b: x, c: x}' | relation-set -r 1 --app --file - b=y c=; relation-get -r 1 --app - web`, "a: \"1.50\"\nb: \"y\""},
		{`printf '{"a":"\\/"}' | relation-set -r 1 --file=- 2>/dev/null; echo $?`, "1"},
		{`relation-model-get -r 1`, "uuid: " + m.UUID()},
		{`network-get site --format=json | grep -o 127.0.0.9`, "127.0.0.9"},
		{`goal-state --format=json | grep -o '"site":{"shop":{"status":"joined"'`, `"site":{"shop":{"status":"joined"`},
		{`status-set blocked -- -x; status-get --include-data --format=json`, `{"message":"-x","status":"blocked","status-data":{}}`},
		{`state-set a=1 b=2; state-delete b; state-get; state-get --strict b`, "a: \"1\"\n" + `ERROR "b" not found`},
		{`open-port 80; open-port 53/udp; close-port 53/udp; opened-ports`, "80/tcp"},
		{`secret-add --label a key#base64=b25l >/dev/null; secret-get --label a`, "key: one"},
		{`secret-set $(secret-ids) key=two; secret-get --label a; secret-get --label a --peek`, "key: one\nkey: two"},
		{`secret-get --label a; secret-get --label a --refresh; secret-get --label a`, "key: one\nkey: two\nkey: two"},
		{`secret-add --file metadata.yaml`, "ERROR open metadata.yaml: no such file or directory"},
		{`is-leader --frob`, "ERROR option provided but not defined: --frob"},
	} {
		run := u.RunAction("greet", harness.Params{"name": tc.script})
		assert.Equal(t, tc.want, strings.TrimSpace(run.Output), tc.script)
	}
	assert.Equal(t, []string{"80/tcp"}, u.Ports())
	assert.Contains(t, u.Logs(), harness.LogEntry{Level: hooks.LevelWarning, Message: "ERROR no relation id specified"})
	require.ErrorContains(t, u.RunAction("greet", harness.Params{"name": "secret-add --label a key=v"}).Err,
		`cannot commit: secret with label "a" already exists`)
}

func TestPackedHookIsKilledAndMeasured(t *testing.T) {
	t.Parallel()
	m := harness.NewModel(t, "lab")
	u := m.DeployPacked("web", writeCharm(t, "state-set k=v; echo alive; juju-log hello")).Unit(0)
	u.KillHook("install", 1)
	m.Step()
	require.ErrorIs(t, lastRun(m).Err, harness.ErrKilled)
	assert.Empty(t, lastRun(m).Output)
	assert.Empty(t, u.State())

	ballast := strings.Repeat("x", 64<<20)
	m.Step()
	run := lastRun(m)
	assert.Equal(t, "web/0 install", run.String())
	assert.Equal(t, []string{"k=v"}, run.Calls[0].Args)
	assert.Positive(t, run.Duration)
	assert.Positive(t, run.PeakRSS)
	assert.Less(t, run.PeakRSS, int64(len(ballast)), "the test's own memory is not counted")
}

func TestChurnLosesTheCharmDirectory(t *testing.T) {
	t.Parallel()
	m := harness.NewModel(t, "lab")
	u := m.DeployPacked("web", writeCharm(t, shell)).Unit(0)
	m.Settle()
	probe := harness.Params{"name": "ls mark; touch mark"}
	u.RunAction("greet", probe)
	assert.Equal(t, "mark\n", u.RunAction("greet", probe).Output)
	u.Churn()
	m.Settle()
	assert.Contains(t, u.RunAction("greet", probe).Output, "No such file")
}
