package ledger_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/ledger"
)

func TestABagIsWrittenWhenItsInputsChangeAndCheckedWhenDue(t *testing.T) {
	l := newLab(t)
	word := "one"
	l.after = func(_ *ledger.Ledger, table *table) error {
		return errors.Join(table.Set(hooks.Bag{"app": word}),
			table.Publish(ledger.UnitBag, word, func(hooks.Bag) (hooks.Bag, error) { return hooks.Bag{"unit": word}, nil }))
	}
	shop := l.ask("shop")
	assert.Empty(t, l.act("look"))
	assert.Equal(t, "ids list get ids", l.do(l.configure))
	word = "two"
	assert.Equal(t, "set get set state-set", l.act("look"))
	assert.Equal(t, harness.Bag{"app": "two"}, shop.answer())
	assert.Equal(t, "two", shop.rel.UnitBag(l.edge.Unit(0))["unit"])

	shop.rel.ReplaceAppBag(l.edge, nil)
	assert.Equal(t, "ids list get ids list get set get", l.do(l.UpdateStatus))
	l.spec.EveryRound = true
	assert.Equal(t, "ids list get ids list get get", l.do(l.configure))
	l.spec.EveryRound, l.spec.Claims = false, nil
	assert.Equal(t, "ids list get ids list get get", l.do(l.configure))
}

func TestAWriteThatJujuRefusesIsTriedAgain(t *testing.T) {
	l := newLab(t)
	shop := l.ask("shop")
	for i, refusal := range []string{"permission denied", "this unit is not the leader", "no connection"} {
		bag := hooks.Bag{"app": fmt.Sprint(i)}
		l.after = func(_ *ledger.Ledger, table *table) error { return table.Set(bag) }
		l.edge.Unit(0).FailTool("look", "relation-set", refusal)
		l.act("look")
		assert.Equal(t, refusal == "no connection", l.failure != nil)
		l.act("look")
		assert.Equal(t, refusal == "permission denied", shop.answer()["app"] != bag["app"], refusal)
		l.do(l.configure)
		assert.Equal(t, bag, shop.answer())
	}
}

func TestWritesMayWaitForCommit(t *testing.T) {
	l := newLab(t)
	shop := l.ask("shop")
	l.spec.WriteAtCommit = true
	stop := errors.New("stop")
	l.after = func(_ *ledger.Ledger, table *table) error { return errors.Join(table.Set(hooks.Bag{"a": "b"}), stop) }
	assert.Empty(t, l.act("look"))
	stop = nil
	l.act("look")
	assert.Equal(t, harness.Bag{"a": "b"}, shop.answer())
}

func TestOnlyTheLeaderUpdatesTheApplicationsBag(t *testing.T) {
	l := newLab(t, harness.Units(2))
	shop := l.ask("shop")
	var failure error
	l.after = func(opened *ledger.Ledger, table *table) error {
		for rec := range table.Records() {
			done, err := table.Update(rec, ledger.AppBag, func(current hooks.Bag) (hooks.Bag, error) {
				return hooks.Bag{"updated": current["updated"] + "x"}, failure
			})
			assert.Equal(t, opened.Leader() && failure == nil, done)
			if err != nil {
				return err
			}
			done, _ = table.Replace(rec, hooks.Bag{"replaced": "y"})
			assert.Equal(t, opened.Leader(), done)
		}
		return nil
	}
	l.do(l.UpdateStatus)
	assert.Equal(t, harness.Bag{"updated": "x", "replaced": "y"}, shop.answer())
	failure = errors.New("no content")
	l.act("look")
	assert.Equal(t, failure, l.failure)
}

func TestRelationsAreCheckedInTurn(t *testing.T) {
	l := newLab(t)
	var due []int
	l.after = func(_ *ledger.Ledger, table *table) error {
		due = nil
		for rec := range table.Records() {
			if table.Due(rec) {
				due = append(due, rec.ID)
			}
		}
		return nil
	}
	for i := range ledger.PerRound {
		l.ask(fmt.Sprint("app", i), harness.Units(0))
	}
	assert.NotContains(t, l.do(l.UpdateStatus), "state-set", "with so few there are no turns to keep")
	assert.Len(t, due, ledger.PerRound)
	l.ask("last", harness.Units(0))
	for _, spared := range []int{21, 20, 19} {
		l.do(l.configure)
		assert.Empty(t, due)
		l.do(l.UpdateStatus)
		assert.Len(t, due, ledger.PerRound)
		assert.NotContains(t, due, spared)
	}
}

func TestANewLeaderChecksEveryRelationOnce(t *testing.T) {
	l := newLab(t, harness.Units(2))
	l.ask("shop")
	var checked []string
	l.after = func(opened *ledger.Ledger, table *table) error {
		for rec := range table.Records() {
			if h := opened.Hook(); table.Due(rec) {
				checked = append(checked, string(h.Unit)+" "+h.Event.Name)
			}
		}
		return nil
	}
	l.edge.Unit(1).SkipHook("leader-elected")
	for _, event := range []func(){func() { l.edge.Elect(1) }, l.configure, l.configure, func() { l.edge.Elect(0) }, l.configure} {
		l.do(event)
	}
	assert.Equal(t, []string{"edge/1 config-changed", "edge/0 leader-elected"}, checked)
}

func TestAWaryLedgerReadsAgainAfterAHookThatItMissed(t *testing.T) {
	l := newLab(t)
	l.options.Wary = true
	shop := l.ask("shop")
	l.skip = true
	shop.say("store")
	l.skip = false
	l.act("look")
	assert.Equal(t, "store", l.served(0))
	assert.Empty(t, l.act("look"))
}

func TestAWaryLedgerChecksNames(t *testing.T) {
	dir := t.TempDir()
	metadata := "{name: edge, summary: s, description: d, provides: {in: x}, requires: {db: x}, peers: {peers: x}}"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "metadata.yaml"), []byte(metadata), 0o600))
	l := newBareLab(t, harness.CharmDir(dir))
	l.options.Wary = true
	for names, want := range map[string]string{
		"db/peers": "<nil>", "juju-info/": "<nil>", "/": "cannot use an endpoint with no name",
		"out/":         `cannot use endpoint "out": metadata.yaml has only [db, in, peers]`,
		"in/juju-info": `cannot use peer endpoint "juju-info": metadata.yaml has only [peers]`,
	} {
		l.spec.Endpoint, l.options.Peers, _ = strings.Cut(names, "/")
		l.edge.Unit(0).ReplaceState(nil)
		l.do(l.UpdateStatus)
		assert.Equal(t, want, fmt.Sprint(l.failure))
	}
}

func TestRecordsMoveFromASibling(t *testing.T) {
	l := newLab(t)
	shop := l.ask("shop")
	shop.say("bad")
	l.options.Key, l.options.Sibling = "other", func(string) string { return "k" }
	old := l.edge.Unit(0).State()
	l.act("look")
	assert.Equal(t, "shop", l.served(0))
	assert.Empty(t, l.edge.Unit(0).State()["k/in"])

	shop.say("store")
	l.setState(old)
	l.act("look")
	assert.Equal(t, "store", l.served(0), "its own records count first")
	old["k"] = fmt.Sprintf(`{"format": %d}`, ledger.Format+1)
	l.setState(old)
	l.act("look")
	assert.ErrorIs(t, l.failure, ledger.ErrNewerFormat)
}
