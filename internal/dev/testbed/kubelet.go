package testbed

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-ingress/holdfast/harness"
)

const (
	// agentDelay is from a pod's start to its first hook. The pod is Ready meanwhile,
	// as under Juju, whose probe passes while Pebble has no check.
	agentDelay = 3 * time.Second
	// probePeriod is that of Juju's readiness probe.
	probePeriod = 5 * time.Second
	// terminationGrace is from SIGTERM to SIGKILL.
	terminationGrace = 30 * time.Second
)

// Kubelet puts an application's pods under a StatefulSet like Juju's, which the
// real kube-controller-manager runs. It stops the pods that Kubernetes deletes,
// starts those that it makes, and reports whether they are ready.
type Kubelet struct {
	// Replaced counts the pods that have been replaced.
	Replaced int
	// MostDown is the most pods that were at once being stopped or yet to run a hook.
	MostDown int
	// Stranded counts the pods that came back from the template of an earlier charm.
	// Juju runs no hook in such a pod, so it is ready and has no Traefik.
	Stranded int

	ns    *Namespace
	model *harness.Model
	app   *harness.App
	pods  []*managedPod
	start int // the ordinal of the first pod
	rolls int
}

type managedPod struct {
	*Pod
	uid      types.UID
	deadline time.Time // for a pod that is being stopped
	boots    time.Time // for a pod whose first hook is yet to come
	stranded bool
	probed   time.Time
	ready    *bool // as last reported
}

func (p *managedPod) down() bool { return !p.deadline.IsZero() || !p.boots.IsZero() }

// strategic is the body of a strategic merge patch.
type strategic struct{ json.RawMessage }

// Kubelet takes charge of the pods that the application has now, as they run.
func (ps *Pods) Kubelet(m *harness.Model, app *harness.App) *Kubelet {
	t, ns := ps.t, ps.options.Namespace
	t.Helper()
	c := ns.cluster
	c.controlled.Do(func() { c.controlErr = c.startControllers() })
	must(t, "start Kubernetes' controllers", c.controlErr)

	k := &Kubelet{ns: ns, model: m, app: app}
	for _, unit := range app.Units() {
		k.pods = append(k.pods, &managedPod{Pod: ps.Of(unit)})
	}
	k.makeSet()
	k.Await("the first pods", k.Steady)
	return k
}

// Kubelet is [Pods.Kubelet] for the proxy.
func (p *Proxy) Kubelet() *Kubelet { return p.pods.Kubelet(p.model, p.App) }

func (k *Kubelet) path(group, resource string) string {
	return "/apis/" + group + "/namespaces/" + k.ns.Name + "/" + resource
}

func (p *managedPod) path() string {
	return "pods/" + strings.ReplaceAll(string(p.unit.Name()), "/", "-")
}

// Budgets returns the namespace's PodDisruptionBudgets.
func (k *Kubelet) Budgets() []policyv1.PodDisruptionBudget {
	k.ns.t.Helper()
	var list policyv1.PodDisruptionBudgetList
	must(k.ns.t, "list budgets", k.ns.cluster.do(Trusted, http.MethodGet, k.path("policy/v1", "poddisruptionbudgets"), nil, &list))
	return list.Items
}

// Evict asks Kubernetes to evict a pod, as draining a node does. A budget may refuse.
func (k *Kubelet) Evict(number int) error {
	path := k.pods[number-k.start].path()
	return k.ns.do(http.MethodPost, path+"/eviction", policyv1.Eviction{
		TypeMeta:   metav1.TypeMeta{APIVersion: "policy/v1", Kind: "Eviction"},
		ObjectMeta: metav1.ObjectMeta{Name: strings.TrimPrefix(path, "pods/")},
	}, nil)
}

// Steady reports whether every pod is of the latest template, has run its hooks, and is ready.
func (k *Kubelet) Steady() bool {
	for _, p := range k.pods {
		if p.down() {
			return false
		}
	}
	set, all := k.StatefulSet(), int32(len(k.pods))
	return set.Status.ObservedGeneration == set.Generation && set.Status.UpdatedReplicas == all && set.Status.ReadyReplicas == all
}

// Await looks after the pods and settles the model until something is so.
func (k *Kubelet) Await(what string, done func() bool) {
	k.ns.t.Helper()
	limit := patience + time.Duration(len(k.pods))*terminationGrace
	for deadline := time.Now().Add(limit); ; time.Sleep(100 * time.Millisecond) {
		var down int
		for _, p := range k.pods {
			must(k.ns.t, "look after "+p.path(), k.tend(p))
			if p.down() {
				down++
			} else {
				p.RelayNotices()
			}
		}
		k.MostDown = max(k.MostDown, down)
		if k.model.Settle(); done() {
			return
		}
		if time.Now().After(deadline) {
			k.ns.t.Fatalf("cannot see %s after %v; the leader is %v", what, limit, k.app.Leader().Status())
		}
	}
}

func (k *Kubelet) tend(p *managedPod) error {
	var found corev1.Pod
	if err := k.ns.do(http.MethodGet, p.path(), nil, &found); errors.Is(err, errNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	switch {
	case found.DeletionTimestamp != nil:
		return k.stop(p)
	case p.uid == "": // The first is the pod that runs already.
		p.uid = found.UID
	case p.uid != found.UID:
		*p = managedPod{Pod: p.Pod, uid: found.UID, boots: time.Now().Add(agentDelay)}
		if found.Annotations[charmVersion] != strconv.Itoa(k.rolls) {
			p.stranded = true
			k.Stranded++
		}
	case !p.boots.IsZero() && !p.stranded && time.Now().After(p.boots):
		p.boots = time.Time{}
		p.Churn()
		k.model.Settle()
		k.Replaced++
	}
	if time.Since(p.probed) < probePeriod {
		return nil
	}
	p.probed = time.Now()
	return k.report(p, !p.boots.IsZero() || p.Ready())
}

func (k *Kubelet) stop(p *managedPod) error {
	if p.deadline.IsZero() {
		p.deadline = time.Now().Add(terminationGrace)
		_ = p.pebble.cmd.Process.Signal(syscall.SIGTERM) // It may have ended already.
	}
	if p.pebble.running() && time.Now().Before(p.deadline) {
		return nil
	}
	p.KillPebble()
	return k.ns.do(http.MethodDelete, p.path()+"?gracePeriodSeconds=0", nil, nil)
}

// standIn returns the address that Kubernetes is told, since it takes no loopback
// address for an endpoint. A [Balancer] goes by the pod's name.
func (p *managedPod) standIn() string { return "240" + strings.TrimPrefix(p.IP, "127") }

// report tells Kubernetes whether a pod is ready.
func (k *Kubelet) report(p *managedPod, ready bool) error {
	if p.ready != nil && *p.ready == ready {
		return nil
	}
	p.ready = &ready
	state := map[bool]corev1.ConditionStatus{true: corev1.ConditionTrue, false: corev1.ConditionFalse}[ready]
	patch := fmt.Appendf(nil, `{"status": {"phase": "Running", "podIP": %[1]q, "podIPs": [{"ip": %[1]q}],
		"conditions": [{"type": "Ready", "status": %q, "lastTransitionTime": %q}]}}`, p.standIn(), state, time.Now().UTC().Format(time.RFC3339))
	return k.ns.do(http.MethodPatch, p.path()+"/status", strategic{patch}, nil)
}
