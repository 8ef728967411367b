package hooks_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// toolFunc answers hook tools, for outputs that the harness does not produce.
type toolFunc func(tool string, args []string, stdin []byte) ([]byte, error)

func (f toolFunc) Run(tool string, args []string, stdin []byte) ([]byte, error) {
	return f(tool, args, stdin)
}

// answering returns a hook whose tools all print output, and the calls it makes.
func answering(t *testing.T, output string) (*hooks.Hook, *[]string) {
	t.Helper()
	var calls []string
	e := env{"JUJU_DISPATCH_PATH": "hooks/db-relation-broken", "JUJU_RELATION_ID": "db:3"}
	h, err := hooks.New(e.get, toolFunc(func(tool string, args []string, stdin []byte) ([]byte, error) {
		calls = append(calls, strings.TrimSpace(tool+" "+strings.Join(args, " ")+" "+string(stdin)))
		return []byte(output), nil
	}))
	require.NoError(t, err)
	return h, &calls
}

func TestToolErrorsMatchOneSentinel(t *testing.T) {
	sentinels := []error{hooks.ErrRelationGone, hooks.ErrNotLeader, hooks.ErrNoSecret, hooks.ErrQuota}
	for _, tc := range []struct {
		tool, message string
		want          error
	}{
		{"relation-get", "permission denied", hooks.ErrRelationGone},
		{"relation-list", `invalid value "7" for option -r: relation not found`, hooks.ErrRelationGone},
		{"network-get", "relation 2 not found", hooks.ErrRelationGone},
		{"relation-set", "cannot write relation settings", hooks.ErrNotLeader},
		{"status-set", "this unit is not the leader", hooks.ErrNotLeader},
		{"secret-get", `consumer label "x" not found`, hooks.ErrNoSecret},
		{"secret-get", "permission denied", hooks.ErrNoSecret},
		{"state-set", "max allowed value length (65536) exceeded", hooks.ErrQuota},
		{"state-get", `"k" not found`, nil},
		{"relation-get", "connection is shut down", nil},
	} {
		err := &hooks.ToolError{Tool: tc.tool, Code: 1, Message: tc.message}
		for _, sentinel := range sentinels {
			assert.Equal(t, errors.Is(tc.want, sentinel), errors.Is(err, sentinel), "%v: %v", err, sentinel)
		}
	}
}

func TestRelationsAreInOrderWithoutTheBrokenOne(t *testing.T) {
	h, _ := answering(t, `["db:10","db:2","db:3"]`)
	relations, err := h.Relations("db")
	require.NoError(t, err)
	assert.Equal(t, []hooks.Relation{{Endpoint: "db", ID: 2}, {Endpoint: "db", ID: 10}}, relations)
}

func TestOutputThatIsNotJSON(t *testing.T) {
	h, _ := answering(t, "True")
	_, err := h.IsLeader()
	assert.ErrorContains(t, err, "cannot decode the output of is-leader")
}

func TestAddressPassesOverEmptyDevices(t *testing.T) {
	h, _ := answering(t, `{"bind-addresses":[{"addresses":null},{"addresses":[{"value":""},{"value":"192.0.2.7"}]}]}`)
	address, err := h.Address("db")
	require.NoError(t, err)
	assert.Equal(t, "192.0.2.7", address)
}

func TestStateIsReadOnceAndKeptCurrent(t *testing.T) {
	h, calls := answering(t, "null")
	state, err := h.State()
	require.NoError(t, err)
	state["stray"] = "write"
	require.NoError(t, h.SetState(map[string]string{"a": "1", "b": "2"}))
	require.NoError(t, h.DeleteState("a"))
	state, err = h.State()
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"b": "2"}, state)
	assert.Equal(t, []string{"state-get --format=json", `state-set --file - {"a":"1","b":"2"}`, "state-delete -- a"}, *calls)
}

func TestFreeTextIsMadeFitToBeAnArgument(t *testing.T) {
	h, calls := answering(t, "")
	require.NoError(t, h.SetStatus(hooks.Blocked("--a\x00b\xff")))
	assert.Equal(t, "status-set blocked -- --a b", (*calls)[0])

	require.NoError(t, h.Log(hooks.LevelInfo, strings.Repeat("é", 1<<20)))
	assert.Len(t, strings.TrimPrefix((*calls)[1], "juju-log --log-level INFO -- "), 131070, "cut between characters")

	assert.ErrorIs(t, h.SetActionResults(map[string]string{"k": strings.Repeat("x", 1<<17)}), hooks.ErrQuota)
}

func TestSecretContentGoesInAPrivateFileThatIsRemoved(t *testing.T) {
	var path string
	h, err := hooks.New(env{"JUJU_DISPATCH_PATH": "hooks/start", "JUJU_MODEL_UUID": "lab"}.get, toolFunc(func(tool string, args []string, _ []byte) ([]byte, error) {
		if tool == "secret-info-get" {
			return []byte(`{"abc":{"revision":1}}`), nil
		}
		path = args[len(args)-1]
		assert.Equal(t, []string{"secret://lab/abc", "--file", path}, args)
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o600), info.Mode())
		return nil, nil
	}))
	require.NoError(t, err)
	require.NoError(t, h.SetAppSecret("tls", map[string]string{"key": "private"}))
	require.NotEmpty(t, path)
	assert.NoFileExists(t, path)
}
