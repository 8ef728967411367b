package tests_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
)

// fleet is a proxy whose pods Kubernetes' own controllers replace, behind a load balancer.
type fleet struct {
	*site
	kubelet  *testbed.Kubelet
	balancer *testbed.Balancer
	url      string
}

func deployFleet(st *story, units int) *fleet {
	s := deployOnKubernetes(st, harness.Units(units))
	s.edge.Settle()
	s.assign(firstIP)
	f := &fleet{site: s, url: s.ingress("shop", 1).url(), kubelet: s.edge.Kubelet()}
	f.balancer = f.kubelet.Balancer(serviceName)
	s.updateStatus()
	f.awaitReplaced(0)
	return f
}

// awaitReplaced waits until so many pods in all have been replaced, and every pod gets traffic.
func (f *fleet) awaitReplaced(pods int) {
	f.Helper()
	f.kubelet.Await("new pods", func() bool { return f.kubelet.Replaced == pods && f.kubelet.Steady() })
	time.Sleep(testbed.BalancerLag)
	f.kubelet.Await("every endpoint", func() bool { return len(f.balancer.Endpoints()) == int(*f.kubelet.StatefulSet().Spec.Replicas) })
}

func (f *fleet) awaitPartition(partition int) {
	f.Helper()
	f.kubelet.Await(fmt.Sprint("a partition of ", partition), func() bool { return f.kubelet.Partition() == partition })
}

func TestPodsAreReplacedWithoutLoss(t *testing.T) {
	f := deployFleet(newStory(t), 2)

	f.step("a change of resources is a rollout, as a refresh is", func() {
		f.underLoad(f.url, f.balancer.Pick, func() {
			f.configure(harness.Config{"cpu": "500m", "memory": "1Gi"})
			f.awaitReplaced(2)
		})
		assert.Equal(f, 1, f.kubelet.MostDown, "pods that were down at once")
		f.isActive()
		f.awaitPartition(1)
		resources := f.kubelet.StatefulSet().Spec.Template.Spec.Containers[1].Resources
		assert.Equal(f, "500m 1Gi", resources.Requests.Cpu().String()+" "+resources.Limits.Memory().String())
	})

	f.step("an evicted pod comes back, even with trust taken away", func() {
		f.kubelet.Await("a budget that allows an eviction", func() bool {
			budgets := f.kubelet.Budgets()
			return len(budgets) == 1 && budgets[0].Status.DisruptionsAllowed == 1
		})
		f.edge.SetTrust(false)
		f.underLoad(f.url, f.balancer.Pick, func() {
			require.NoError(f, f.kubelet.Evict(0))
			assert.ErrorContains(f, f.kubelet.Evict(1), "disruption budget")
			f.awaitReplaced(3)
		})
		assert.NoError(f, statusIs(f.edge.Leader().Status(), hooks.StatusBlocked, "the next refresh would stop", "juju trust"))
	})

	f.step("a pod that does not label itself is labelled by another", func() {
		f.kube.PatchPod("edge-1", `{"metadata": {"labels": {"holdfast.invalid/serving": null}}}`)
		f.eventually(func() error { return unless(len(f.balancer.Endpoints()) == 1, "it still gets traffic") })
		f.edge.Unit(0).UpdateStatus()
		f.awaitReplaced(3)
	})

	f.step("a bar is lifted only by its own unit, once that has the revision", func() {
		bar := func(value string) {
			f.kube.PatchPod("edge-1", `{"metadata": {"labels": {"holdfast.invalid/serving": "`+value+`"}}}`)
			f.eventually(func() error { return unless(len(f.balancer.Endpoints()) == 1, "it still gets traffic") })
		}
		bar("after-1000000")
		f.updateStatus()
		time.Sleep(2 * testbed.BalancerLag)
		assert.Len(f, f.balancer.Endpoints(), 1)
		bar("after-1")
		f.edge.Unit(1).UpdateStatus()
		f.awaitReplaced(3)
	})

	f.step("resources outlast a refresh, and go with their options", func() {
		f.kubelet.Refresh()
		assert.Len(f, f.kubelet.StatefulSet().Spec.Template.Spec.Containers[1].Resources.Limits, 2)
		f.edge.SetTrust(true)
		f.configure(harness.Config{"cpu": "", "memory": ""})
		containers := f.kubelet.StatefulSet().Spec.Template.Spec.Containers
		require.Len(f, containers, 2)
		assert.Empty(f, containers[1].Resources.Limits)
		assert.Empty(f, containers[1].Resources.Requests)
	})
}

// No update-status runs in these steps, so only the watcher can wake the charm.
func TestRolloutsOutliveChangesToTheStatefulSet(t *testing.T) {
	f := deployFleet(newStory(t), 3)
	f.awaitPartition(2)

	f.step("the partition follows a scale-down that moves the first ordinal", func() {
		f.edge.Elect(1)
		f.edge.Settle()
		f.kubelet.DropFirstPod()
		f.awaitPartition(1)
		f.awaitReplaced(0)
	})

	f.step("a refresh then reaches every pod, and strands none", func() {
		f.underLoad(f.url, f.balancer.Pick, func() {
			f.kubelet.Refresh()
			f.awaitReplaced(2)
		})
		assert.Zero(f, f.kubelet.Stranded)
		f.awaitPartition(1)
	})

	f.step("a set that is made anew gets back the partition and what it owned", func() {
		f.kubelet.RemakeSet()
		f.awaitPartition(1)
		set := f.kubelet.StatefulSet().UID
		f.kubelet.Await("the owners", func() bool {
			owners := slices.Concat(f.kubelet.Budgets()[0].OwnerReferences, f.service().OwnerReferences)
			return len(owners) == 2 && owners[0].UID == set && owners[1].UID == set
		})
		assert.Equal(f, firstIP, f.service().Status.LoadBalancer.Ingress[0].IP)
	})

	f.step("and its resources", func() {
		f.edge.Configure(harness.Config{"memory": "1Gi"})
		limited := func() bool {
			return len(f.kubelet.StatefulSet().Spec.Template.Spec.Containers[1].Resources.Limits) == 1
		}
		f.kubelet.Await("a limit", limited)
		f.kubelet.RemakeSet()
		require.False(f, limited())
		f.kubelet.Await("the limit to come back", limited)
	})

	f.step("without the Service the partition is released, so that trust can go", func() {
		f.edge.Configure(standalone(hostname))
		f.awaitPartition(0)
	})
}

func TestARestartedContainerIsNotReadyBeforeItServes(t *testing.T) {
	s := deploy(newStory(t), 3)
	pod, shop := s.edge.Pod(0), s.ingress("shop", 1)
	for range 2 {
		pod.RestartPebble()
		s.eventually(func() error { return unless(!pod.Ready(), "it is ready without a Traefik") })
		s.settle()
		s.eventually(func() error { return unless(pod.Ready(), "it is not ready") })
		s.visitor().reaches(shop.url(), "shop/0")
		s.isActive()
	}
}

func TestTheServiceIsMadeWhileJujusWebhookIsSilent(t *testing.T) {
	s := deployOnKubernetes(newStory(t))
	s.kube.SilenceWebhook()
	s.edge.Settle()
	require.NotNil(s, s.kube.Service(serviceName), "the status is %v", s.edge.Status())
	s.assign(firstIP)
}

func TestReplicasTakeTurnsToRestart(t *testing.T) {
	s := deployOnKubernetes(newStory(t), harness.Units(2))
	s.edge.AttachTraefik(2)
	s.edge.Settle()
	s.assign(firstIP)
	pods := []*testbed.Pod{s.edge.Pod(0), s.edge.Pod(1)}
	starts := func() int { return pods[0].TraefikStarts() + pods[1].TraefikStarts() }
	before, release := starts(), s.kube.HoldLease("edge-restart")

	// The turn is given up once a replica has been seen to wait for it.
	early := make(chan int, 1)
	go func() {
		waits := func(r testbed.Request) bool {
			return r.Method == http.MethodGet && strings.HasSuffix(r.Path, "/edge-restart")
		}
		for deadline := time.Now().Add(patience); !slices.ContainsFunc(s.kube.API.Requests(), waits) && time.Now().Before(deadline); {
			time.Sleep(50 * time.Millisecond)
		}
		early <- starts() - before
		assert.NoError(t, release())
	}()
	s.configure(harness.Config{"log_level": "warn"})
	assert.Zero(t, <-early, "restarts while another had the turn")
	assert.Equal(t, before+2, starts())
	assert.NoError(t, s.kube.HoldLease("edge-restart")(), "the turn is free again")
}

func TestScalingToZeroKeepsTheService(t *testing.T) {
	f := deployFleet(newStory(t), 1)
	owners := f.service().OwnerReferences
	require.Len(f, owners, 1)
	assert.Equal(f, f.kubelet.StatefulSet().UID, owners[0].UID)

	f.edge.Scale(0)
	f.model.Settle()
	assert.Equal(f, firstIP, f.service().Status.LoadBalancer.Ingress[0].IP)
}
