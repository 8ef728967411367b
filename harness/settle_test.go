package harness_test

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
)

// settleCrowd has a lone unit rewrite its application's bag for each of many that join it.
func settleCrowd(t testing.TB, units int) *harness.Model {
	m := harness.NewModel(t, "lab")
	m.Deploy("edge", on(hooks.RelationJoined, func(h *hooks.Hook) error {
		return h.SetAppBag(h.Event.Relation, hooks.Bag{"last": string(h.Event.RemoteUnit)})
	}))
	m.Deploy("db", idle, harness.Units(units))
	m.Relate("edge:in", "db:out")
	m.Settle()
	return m
}

func TestALargeModelSettlesInHooksThatGrowWithItsUnits(t *testing.T) {
	assert.Less(t, len(settleCrowd(t, 300).Runs()), 30*300)
}

func TestALoopAmongManyUnitsFailsTheTest(t *testing.T) {
	s := watch(func(m *harness.Model) {
		n := 0
		m.Deploy("db", on(hooks.RelationChanged, func(h *hooks.Hook) error {
			n++
			return h.SetUnitBag(h.Event.Relation, hooks.Bag{"n": strconv.Itoa(n)})
		}), harness.Units(4), harness.Peer("peers"))
		m.Settle()
	})
	assert.Contains(t, s.fatal, "cannot settle: hooks are still due after db/")
}

func TestAFailedPackedHookShowsWhatItLogged(t *testing.T) {
	dir := writeCharm(t, "juju-log -l ERROR the disk is full; echo last words >&2; exit 3")
	s := watch(func(m *harness.Model) {
		m.DeployPacked("web", dir)
		m.Settle()
	})
	assert.Contains(t, s.fatal, "exit status 3\n\tERROR the disk is full\n\tWARNING last words")
}

func TestOnlyAKubernetesCharmIsDeployed(t *testing.T) {
	for metadata, want := range map[string]string{
		"assumes: [k8s-api]": "",
		"assumes: [juju]":    "it is a machine charm",
		"subordinate: true\nrequires: {host: {interface: juju-info, scope: container}}": "it is a subordinate charm",
	} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "metadata.yaml"), []byte("name: a\nsummary: s\ndescription: d\n"+metadata), 0o600))
		s := watch(func(m *harness.Model) { m.Deploy("app", idle, harness.CharmDir(dir)) })
		assert.Equal(t, want == "", s.fatal == "", s.fatal)
		assert.Contains(t, s.fatal, want)
	}
}
