package fleet_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/fleet"
	"github.com/holdfast-ingress/holdfast/charm/internal/kube/kubetest"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
)

func connect(t *testing.T) (*kubetest.API, *fleet.Client) {
	api := kubetest.Start(t)
	c, err := fleet.Connect(api.Pod, "edge")
	require.NoError(t, err)
	return api, c
}

// set returns a StatefulSet of pods 1 to 3, whose status is that of generation 7.
func set(generation int, currentRevision string) string {
	return fmt.Sprintf(`{"metadata": {"uid": "present", "generation": %d},
		"spec": {"replicas": 3, "ordinals": {"start": 1}, "updateStrategy": {"rollingUpdate": {"partition": 2}}},
		"status": {"observedGeneration": 7, "currentRevision": %q, "updateRevision": "new"}}`, generation, currentRevision)
}

func TestLookReadsTheSetAndItsPods(t *testing.T) {
	api, c := connect(t)
	api.On("GET pods", kubetest.JSON(`{"items": [
		{"metadata": {"name": "edge-1", "labels": {"controller-revision-hash": "new", "holdfast.invalid/serving": "true"}},
			"status": {"conditions": [{"type": "Ready", "status": "True"}]}},
		{"metadata": {"name": "edge-2", "deletionTimestamp": "2026-01-01T00:00:00Z"}},
		{"metadata": {"name": "edge-backup-1"}}]}`))
	for text, rolling := range map[string]bool{set(7, "new"): false, set(7, "old"): true, set(8, "new"): true} {
		api.On("GET edge", kubetest.JSON(text))
		found := c.Look(false)
		assert.Equal(t, plan.Reply[plan.SetState]{Value: plan.SetState{Replicas: 3, Start: 1, Revision: "new", Partition: 2, Rolling: rolling}}, found.Set)
		assert.Equal(t, []plan.PodState{{Ordinal: 1, Revision: "new", Labelled: true}, {Ordinal: 2, Deleting: true, Unready: true}}, found.Pods.Value)
	}

	api.On("GET edge", kubetest.JSON(`{"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}`))
	assert.ErrorContains(t, c.Look(false).Set.Err, "being deleted")
}

func TestABudgetThatThePresentSetDoesNotOwnIsOrphaned(t *testing.T) {
	api, c := connect(t)
	api.On("GET edge", kubetest.JSON(set(7, "new")))
	assert.False(t, c.Look(true).BudgetOrphaned, "there is none")
	for owners, orphaned := range map[string]bool{`{"uid": "present"}`: false, `{"uid": "former"}`: true, ``: true} {
		api.On("GET edge-serving", kubetest.JSON(`{"metadata": {"ownerReferences": [`+owners+`]}}`))
		assert.Equal(t, orphaned, c.Look(true).BudgetOrphaned, owners)
	}

	api.On("PATCH edge-serving", kubetest.JSON("{}"))
	require.NoError(t, c.Apply(plan.FleetOrder{Budget: new(true)}).Budget)
	assert.Contains(t, api.Bodies("PATCH edge-serving")[0], `"uid":"present"`)
}

func TestThePartitionIsSetOnlyOnTheSpecThatWasSeen(t *testing.T) {
	api, c := connect(t)
	api.On("GET edge", kubetest.JSON(set(7, "new")))
	api.On("PATCH edge", kubetest.Status(422, "Invalid", "the server rejected our request"))
	c.Look(false)
	order := plan.FleetOrder{Partition: new(1)}
	assert.ErrorIs(t, c.Apply(order).Partition, plan.ErrRejected)
	assert.JSONEq(t, `[{"op": "test", "path": "/metadata/uid", "value": "present"}, {"op": "test", "path": "/metadata/generation", "value": 7},
		{"op": "add", "path": "/spec/updateStrategy/rollingUpdate/partition", "value": 1}]`, api.Bodies("PATCH edge")[0])

	api.On("GET edge", kubetest.JSON(set(8, "new")))
	assert.NoError(t, c.Apply(order).Partition, "another's change came first")
}

func TestARolloutDoesNotPassAPodThatCouldNotBeLabelled(t *testing.T) {
	api, c := connect(t)
	api.On("PATCH edge-2", kubetest.Status(401, "Unauthorized", ""))
	assert.ErrorIs(t, c.Apply(plan.FleetOrder{Label: []int{2}, Partition: new(1)}).Label, plan.ErrUnauthorized)
	assert.Empty(t, api.Bodies("PATCH edge"))
}

func TestEveryPodIsBarredThoughOneFails(t *testing.T) {
	api, c := connect(t)
	api.On("PATCH edge-1", kubetest.Status(401, "Unauthorized", ""))
	api.On("PATCH edge-2", kubetest.JSON("{}"))
	assert.ErrorIs(t, c.Apply(plan.FleetOrder{Bar: []int{1, 2}, Until: 17}).Label, plan.ErrUnauthorized)
	require.Len(t, api.Bodies("PATCH edge-2"), 1)
	assert.JSONEq(t, `{"metadata": {"labels": {"holdfast.invalid/serving": "after-17"}}}`, api.Bodies("PATCH edge-2")[0])
}

func TestAPodThatWasBarredAfterItWasSeenGetsNoLabel(t *testing.T) {
	const seen = `{"holdfast.invalid/serving": "after-3"}`
	for now, want := range map[string]struct {
		patches int
		failure string
	}{
		`{"holdfast.invalid/serving": "after-4"}`:                  {1, "missed a move"},
		`{"holdfast.invalid/serving": "true"}`:                     {1, ""},
		`{"holdfast.invalid/serving": "after-3", "team": "sales"}`: {2, ""},
		seen: {1, "rejected"},
	} {
		api, c := connect(t)
		api.On("GET pods", kubetest.JSON(`{"items": [{"metadata": {"name": "edge-1", "labels": `+seen+`}}]}`))
		api.On("GET edge-1", kubetest.JSON(`{"metadata": {"labels": `+now+`}}`))
		api.On("PATCH edge-1", kubetest.Status(422, "Invalid", "the test failed"), kubetest.JSON("{}"))
		require.Equal(t, []plan.PodState{{Ordinal: 1, Barred: true, Until: 3, Unready: true}}, c.Look(false).Pods.Value)

		if err := c.Apply(plan.FleetOrder{Label: []int{1}}).Label; want.failure == "" {
			assert.NoError(t, err, now)
		} else {
			assert.ErrorContains(t, err, want.failure, now)
		}
		require.Len(t, api.Bodies("PATCH edge-1"), want.patches, now)
		assert.JSONEq(t, `[{"op": "test", "path": "/metadata/labels", "value": `+seen+`},
			{"op": "add", "path": "/metadata/labels/holdfast.invalid~1serving", "value": "true"}]`, api.Bodies("PATCH edge-1")[0])
	}
}

func TestATurnIsAwaitedAndGivenBack(t *testing.T) {
	api, c := connect(t)
	lease := func(uid string, age time.Duration) string {
		return fmt.Sprintf(`{"metadata": {"uid": %q, "creationTimestamp": %q}}`, uid, time.Now().Add(-age).Format(time.RFC3339))
	}
	api.On("GET edge-restart", kubetest.JSON(lease("fresh", -time.Hour)), kubetest.JSON(lease("lapsed", time.Hour)), kubetest.Status(404, "NotFound", ""))
	api.On("POST leases", kubetest.Status(409, "AlreadyExists", ""), kubetest.JSON(lease("ours", 0)))
	done := c.TakeTurn()
	assert.Len(t, api.Bodies("POST leases"), 2)
	done()
	assert.Equal(t, []string{`{"preconditions":{"uid":"lapsed"}}`, `{"preconditions":{"uid":"ours"}}`}, api.Bodies("DELETE edge-restart"))
}
