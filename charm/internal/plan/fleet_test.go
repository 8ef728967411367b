package plan_test

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
)

// podsOf reads a word for each pod: "old" or "new" for its template, and then "+" if it
// has the label, "?" if it answers without, and "x" if it is being deleted. "-" is none.
func podsOf(text string) (pods []plan.PodState) {
	for ordinal, word := range strings.Fields(text) {
		if word != "-" {
			pods = append(pods, plan.PodState{
				Ordinal: ordinal, Revision: word[:3],
				Labelled: strings.Contains(word, "+"), Answers: strings.Contains(word, "?"), Deleting: strings.Contains(word, "x"),
			})
		}
	}
	return pods
}

func TestARolloutGoesAsFarAsThePodsServe(t *testing.T) {
	for _, c := range []struct {
		name, pods string
		unit       int
		ready      bool
		partition  int
		want       string
	}{
		{"at rest the next one is held", "new+ new+ new+", 0, true, 0, "label [] partition 2"},
		{"and then nothing changes", "new+ new+ new+", 0, true, 2, "label []"},
		{"the last pod goes first", "old+ old+ old+x", 0, true, 2, "label []"},
		{"a new pod that does not serve holds it", "old+ old+ new", 2, false, 2, "label []"},
		{"one that serves moves it on", "old+ old+ new", 2, true, 2, "label [2] partition 1 after a pause"},
		{"by one pod", "old+ new new+", 1, true, 1, "label [1] partition 0 after a pause"},
		{"the first pod is made from the new template", "- new+ new+", 1, true, 0, "label []"},
		{"and holds the next rollout", "new new+ new+", 0, true, 0, "label [0] partition 2"},
		{"an evicted new pod does not take it back", "old+ old+ new+x", 0, true, 1, "label []"},
		{"nor does a second refresh", "old+ mid+ mid+", 0, true, 0, "label []"},
		{"nor a pod that is being replaced", "old+ old+x new", 0, true, 1, "label []"},
		{"an evicted pod that is next comes back from the new template", "old+ old+x new", 0, true, 2, "label [] partition 1"},
		{"the next rollout is not held while a pod is going", "new+x new+ new+", 1, true, 0, "label []"},
		{"a missing pod is next once those above it serve", "old+ - new+", 0, true, 2, "label [] partition 1"},
		{"and a rollout goes past it only then", "- new new+", 2, true, 1, "label []"},
		{"a broken old pod does not hold it", "old old+ new+", 2, true, 2, "label [] partition 1"},
		{"another charm's pod is labelled for it", "old+ old+ new?", 0, true, 2, "label [2] partition 1 after a pause"},
		{"a unit believes itself, not a ping", "old+ old+ new?", 2, false, 2, "label []"},
		{"a pod that is going gets no label", "new+ new+ newx", 2, true, 2, "label []"},
		{"a missing pod after a scaling down", "old+ -", 0, true, 2, "label [] partition 1"},
		{"a pod that has its label already needs no pause", "old+ new+ new+", 1, true, 1, "label [] partition 0"},
		{"it follows a scaling down", "old+ old+", 0, true, 2, "label [] partition 1"},
		{"a single pod is never held", "new", 0, true, 0, "label [0]"},
	} {
		fleet := plan.Fleet{Pods: plan.Reply[[]plan.PodState]{Value: podsOf(c.pods)}}
		fleet.Set.Value = plan.SetState{
			Replicas: len(strings.Fields(c.pods)), Revision: "new", Partition: c.partition, Rolling: strings.ContainsAny(c.pods, "o-"),
		}
		order := fleet.Admit(plan.Unit{Name: fmt.Sprint("edge-2/", c.unit)}, c.ready)
		got := fmt.Sprint("label ", order.Label)
		if order.Partition != nil {
			got += fmt.Sprint(" partition ", *order.Partition)
		}
		if order.CatchUp {
			got += " after a pause"
		}
		assert.Equal(t, c.want, got, c.name)
	}
}

func TestAUnitThatStandsByLabelsItsPodButLiftsNoBar(t *testing.T) {
	fleet := plan.Fleet{Pods: plan.Reply[[]plan.PodState]{Value: []plan.PodState{{Ordinal: 0}, {Ordinal: 1, Barred: true}}}}
	assert.Equal(t, []int{0}, fleet.StandBy(plan.Unit{Name: "edge/0"}).Label)
	assert.Empty(t, fleet.StandBy(plan.Unit{Name: "edge/1"}).Label)
}

// partitionOf returns the partition that a set has after a hook that labels no pod.
func partitionOf(set plan.SetState, pods []plan.PodState) int {
	fleet := plan.Fleet{Pods: plan.Reply[[]plan.PodState]{Value: pods}, Set: plan.Reply[plan.SetState]{Value: set}}
	return *cmp.Or(fleet.Admit(plan.Unit{Name: "edge/0"}, false).Partition, &set.Partition)
}

func TestThePartitionRisesOnlyAtRestAndCountsFromTheFirstPod(t *testing.T) {
	words := []string{"-", "old", "old+", "old+x", "new", "new+", "new+x"}
	for n := range len(words) * len(words) * len(words) {
		text := strings.Join([]string{words[n%7], words[n/7%7], words[n/49]}, " ")
		for partition := range 5 {
			for _, rolling := range []bool{false, true} {
				set := plan.SetState{Replicas: 3, Revision: "new", Partition: partition, Rolling: rolling}
				got := partitionOf(set, podsOf(text))
				if rolling || strings.ContainsAny(text, "-xo") {
					require.LessOrEqual(t, got, min(partition, 2), "%s, %+v", text, set)
				} else {
					require.Equal(t, 2, got, "%s, %+v", text, set)
				}
				set.Start = 1 // Pod 0 has been scaled away, and is still going.
				require.Equal(t, got, partitionOf(set, podsOf("old+x "+text)), "%s, %+v", text, set)
			}
		}
	}
}

// withPods gives a settled proxy whose pods Kubernetes has just come to know.
func withPods(t *testing.T, pods string, disturb func(*fake.Fleet)) (*fake.Story, *fake.Fleet) {
	units := len(strings.Fields(pods))
	s := fake.NewStory(t, units, nil)
	fleet := &s.Edge.Fleet
	fleet.Pods, fleet.Set = podsOf(pods), plan.SetState{Replicas: units, Revision: "new"}
	disturb(fleet)
	s.UpdateStatus()
	s.Settle()
	return s, fleet
}

func explained(s *fake.Story) string {
	return s.Edge.Leader().RunAction("explain", nil).Results["report"]
}

func TestTheLeaderKeepsTheBudgetAndTheResources(t *testing.T) {
	s, fleet := withPods(t, "new new", func(*fake.Fleet) {})
	assert.Equal(t, podsOf("new+ new+"), fleet.Pods)
	assert.True(t, s.Edge.Service.Spec.ServingOnly)
	assert.True(t, fleet.Budget)

	shop := s.Ask("shop", nil)
	looks := fleet.Looks
	s.RunsOf(func() { shop.SetUnitBag(shop.App.Unit(0), harness.Bag{"host": `"moved.test"`}) })
	assert.Equal(t, looks, fleet.Looks, "a backend's hooks do not ask about the pods")

	s.Configure(harness.Config{"cpu": "0.5", "memory": "1 GiB"})
	assert.Equal(t, options.Resources{MilliCPU: 500, Bytes: 1 << 30}, fleet.Set.Resources)
	s.Configure(harness.Config{"memory": "plenty"})
	assert.Equal(t, options.Resources{MilliCPU: 500, Bytes: 1 << 30}, fleet.Set.Resources)
	assert.Contains(t, s.Status(), "blocked: option memory")

	s.Edge.Scale(1)
	s.Settle()
	s.UpdateStatus()
	s.Settle()
	assert.False(t, fleet.Budget)
}

func TestWithoutTrustThePodsAreStillLabelled(t *testing.T) {
	s, fleet := withPods(t, "new new", func(f *fake.Fleet) { f.Untrusted = plan.ErrUntrusted })
	s.Configure(harness.Config{"cpu": "1"})
	assert.Equal(t, podsOf("new+ new+"), fleet.Pods)
	assert.Contains(t, s.Status(), "active")
	for _, lack := range []string{"a rollout is not moved on", "PodDisruptionBudget", "cpu and memory"} {
		assert.Regexp(t, lack+".*juju trust edge", explained(s))
	}
}

func TestTheServiceIsNeverLeftWithoutPodsToSelect(t *testing.T) {
	s, fleet := withPods(t, "new", func(*fake.Fleet) {})
	assert.True(t, s.Edge.Service.Spec.ServingOnly)

	fleet.Pods, fleet.ReadOnly = podsOf("new"), errors.New("denied by a policy")
	s.Edge.Unit(0).Churn()
	s.Settle()
	assert.False(t, s.Edge.Service.Spec.ServingOnly)
	assert.Contains(t, s.Status(), "active")
	assert.Contains(t, explained(s), "may get traffic before it serves: denied by a policy")
}

func TestAPodThatCannotBeLabelledSaysSo(t *testing.T) {
	s, fleet := withPods(t, "new new+", func(f *fake.Fleet) { f.ReadOnly = errors.New("status 503") })
	assert.Contains(t, s.Status(), "waiting: cannot label this pod")

	fleet.ReadOnly = nil
	s.UpdateStatus()
	s.Settle()
	assert.Contains(t, s.Status(), "active")
}

func TestAUnitWithStateOfALaterFormatStillGetsTraffic(t *testing.T) {
	s, fleet := withPods(t, "new", func(*fake.Fleet) {})
	s.Edge.Unit(0).ReplaceState(map[string]string{"holdfast": `{"format": 99}`})
	fleet.Pods = podsOf("new")
	s.Edge.Unit(0).Churn()
	s.Settle()
	assert.Contains(t, s.Status(), "newer")
	assert.Equal(t, podsOf("new+"), fleet.Pods)
}

func TestExplainNamesOnlyThePodThatARolloutWaitsFor(t *testing.T) {
	for pods, want := range map[string]string{"old+ old+ newx": "edge/2", "old+ newx new+": "edge/1", "old+ old+ new+": "", "new+ new+ new+": ""} {
		t.Run(pods, func(t *testing.T) {
			s, _ := withPods(t, pods, func(f *fake.Fleet) { f.Set.Rolling = strings.Contains(pods, "old") })
			var notes []string
			if want != "" {
				notes = []string{"the rollout waits for " + want + " to serve"}
			}
			assert.Equal(t, notes, report(t, s, 0, harness.Params{}).NotInEffect)
		})
	}
}

func TestALastReplicaHasNoBudgetThoughItsPeerIsStillLeaving(t *testing.T) {
	s, fleet := withPods(t, "new new", func(f *fake.Fleet) { f.Set.Replicas = 1 })
	assert.False(t, fleet.Budget)

	fleet.Untrusted = plan.ErrUntrusted
	updateStatus(s)
	assert.NotContains(t, explained(s), "cpu and memory", "neither is set")
}

func TestAStatefulSetThatIsMadeAnewGetsBackWhatItHad(t *testing.T) {
	s, fleet := withPods(t, "new new", func(*fake.Fleet) {})
	s.Configure(harness.Config{"cpu": "1"})
	before := fleet.Set

	fleet.Set, fleet.Orphaned = plan.SetState{Replicas: 2, Revision: "new"}, true
	updateStatus(s)
	assert.Equal(t, before, fleet.Set)
	assert.False(t, fleet.Orphaned)
}

func TestWithoutItsServiceTheCharmHoldsNoRollout(t *testing.T) {
	s, fleet := withPods(t, "new new new", func(*fake.Fleet) {})
	require.Equal(t, 2, fleet.Set.Partition)
	s.Configure(harness.Config{"loadbalancer_enabled": false, "external_hostname": "gw.test"})
	assert.Zero(t, fleet.Set.Partition)

	fleet.Untrusted = plan.ErrUntrusted
	updateStatus(s)
	assert.Contains(t, s.Status(), "active")
}

func TestAPartitionThatCannotBeMovedBlocks(t *testing.T) {
	s, fleet := withPods(t, "new new new", func(*fake.Fleet) {})
	fleet.Untrusted = plan.ErrUntrusted
	updateStatus(s)
	assert.Regexp(t, "blocked: the next refresh would stop.*juju trust edge", s.Status())
	s.Configure(harness.Config{"loadbalancer_enabled": false, "external_hostname": "gw.test"})
	assert.Contains(t, s.Status(), "blocked: the next refresh would stop")

	fleet.Untrusted = nil
	updateStatus(s)
	assert.Zero(t, fleet.Set.Partition)
	assert.Contains(t, s.Status(), "active")
}

func TestAnOrderWithAnyPartIsNotEmpty(t *testing.T) {
	assert.True(t, plan.FleetOrder{}.Empty())
	for _, order := range []plan.FleetOrder{{Label: []int{0}, Bar: []int{1}}, {Partition: new(0)}, {Resources: &options.Resources{}}, {Budget: new(false)}} {
		assert.False(t, order.Empty(), "%+v", order)
	}
}

func TestLosingTrustBlocksOnlyWhileThePartitionIsRaised(t *testing.T) {
	for name, c := range map[string]struct {
		pods     string
		readOnly error
		want     string
	}{
		"just raised":         {"new+ new+", nil, "blocked"},
		"it could not be":     {"new+ new+", errors.New("status 503"), "active"},
		"nor the pods marked": {"new new", errors.New("status 503"), "active"},
	} {
		t.Run(name, func(t *testing.T) {
			s := fake.NewStory(t, 2, nil)
			s.Edge.Unit(1).Pause()
			s.Edge.Fleet = fake.Fleet{Pods: podsOf(c.pods), Set: plan.SetState{Replicas: 2, Revision: "new"}, ReadOnly: c.readOnly}
			s.UpdateStatus()
			s.Step()
			s.Edge.Fleet.Untrusted = plan.ErrUntrusted
			updateStatus(s)
			assert.Contains(t, s.Status(), c.want)
		})
	}
}

func TestTheHookThatLowersThePartitionLetsTrustGo(t *testing.T) {
	s, fleet := withPods(t, "new new", func(*fake.Fleet) {})
	s.Observe(func(harness.Run) {
		if fleet.Set.Partition == 0 {
			fleet.Untrusted = plan.ErrUntrusted
		}
	})
	s.Edge.Unit(1).Pause()
	s.Configure(noService)
	updateStatus(s)
	assert.NotContains(t, s.Status(), "partition")
}
