package testbed

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// This file does to the StatefulSet what Juju does. None of it brings a hook.

// charmVersion is the annotation of a pod's template that Juju changes at each refresh.
const charmVersion = "charm.juju.is/modified-version"

func (k *Kubelet) setPath() string { return k.path("apps/v1", "statefulsets/"+k.app.Name()) }

// makeSet makes the StatefulSet with all that Juju knows of, and nothing that a charm adds.
func (k *Kubelet) makeSet() {
	k.ns.t.Helper()
	labels := map[string]string{"app.kubernetes.io/name": k.app.Name()}
	must(k.ns.t, "make a StatefulSet", k.ns.cluster.do(Trusted, http.MethodPost, k.path("apps/v1", "statefulsets"), appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Name: k.app.Name(), Labels: labels},
		Spec: appsv1.StatefulSetSpec{
			Replicas: new(int32(len(k.pods))), Ordinals: &appsv1.StatefulSetOrdinals{Start: int32(k.start)},
			PodManagementPolicy: appsv1.ParallelPodManagement, Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: map[string]string{charmVersion: strconv.Itoa(k.rolls)}},
				Spec: corev1.PodSpec{
					NodeName:   nodeName,
					Containers: []corev1.Container{{Name: "charm", Image: "charm"}, {Name: container, Image: container}},
				},
			},
		},
	}, nil))
}

// StatefulSet returns the application's.
func (k *Kubelet) StatefulSet() (set appsv1.StatefulSet) {
	k.ns.t.Helper()
	must(k.ns.t, "get the StatefulSet", k.ns.cluster.do(Trusted, http.MethodGet, k.setPath(), nil, &set))
	return set
}

// Partition returns that of the StatefulSet.
func (k *Kubelet) Partition() int {
	k.ns.t.Helper()
	update := k.StatefulSet().Spec.UpdateStrategy.RollingUpdate
	if update == nil || update.Partition == nil {
		return 0
	}
	return int(*update.Partition)
}

func (k *Kubelet) patchSet(format string, args ...any) {
	k.ns.t.Helper()
	must(k.ns.t, "change the StatefulSet", k.ns.cluster.do(Trusted, http.MethodPatch, k.setPath(), strategic{fmt.Appendf(nil, format, args...)}, nil))
}

// Refresh changes the pods' template in the way that "juju refresh" does.
func (k *Kubelet) Refresh() {
	k.ns.t.Helper()
	k.rolls++
	k.patchSet(`{"spec": {"updateStrategy": {}, "template": {"metadata": {"annotations": {%q: "%d"}}}}}`, charmVersion, k.rolls)
}

// DropFirstPod scales down as later versions of Juju do, by moving the set's first ordinal.
// The harness removes only the last unit, so the first stays in the model, without its workload.
func (k *Kubelet) DropFirstPod() {
	k.ns.t.Helper()
	first := k.pods[0]
	k.pods, k.start = slices.Delete(k.pods, 0, 1), k.start+1
	first.KillPebble()
	k.patchSet(`{"spec": {"replicas": %d, "ordinals": {"start": %d}}}`, len(k.pods), k.start)
	must(k.ns.t, "delete "+first.path(), k.ns.do(http.MethodDelete, first.path()+"?gracePeriodSeconds=0", nil, nil))
}

// RemakeSet deletes the StatefulSet and makes it anew, as "juju application-storage" does.
// What the set owned is orphaned, so the pods run on.
func (k *Kubelet) RemakeSet() {
	k.ns.t.Helper()
	c := k.ns.cluster
	must(k.ns.t, "delete the StatefulSet", c.do(Trusted, http.MethodDelete, k.setPath(), json.RawMessage(`{"propagationPolicy": "Orphan"}`), nil))
	must(k.ns.t, "see the StatefulSet go", c.controllers.await(func() error {
		if errors.Is(c.do(Trusted, http.MethodGet, k.setPath(), nil, nil), errNotFound) {
			return nil
		}
		return errors.New("it is still there")
	}))
	k.makeSet()
}
