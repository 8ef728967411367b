package fleet

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/holdfast-ingress/holdfast/charm/internal/kube"
	"github.com/holdfast-ingress/holdfast/charm/internal/options"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
)

const (
	container = "traefik"
	// resourcesManager owns the container's resources, and nothing else, so that an
	// apply without them takes away just what it set.
	resourcesManager = "holdfast-resources"
)

func (c *Client) ofSet(request *rest.Request) *rest.Request { return kube.OfSets(request).Name(c.app) }

func (c *Client) readSet() (set appsv1.StatefulSet, _ error) {
	err := c.kube.Read(func() *rest.Request { return c.ofSet(c.kube.Get()) }, &set)
	return set, err
}

// rolling reports whether a rollout is under way, or may be: the status says nothing
// yet of a change that the controller has not seen.
func rolling(set *appsv1.StatefulSet) bool {
	status := &set.Status
	return status.UpdateRevision != status.CurrentRevision || status.ObservedGeneration > 0 && status.ObservedGeneration < set.Generation
}

func (c *Client) set() (plan.SetState, error) {
	set, err := c.readSet()
	if err != nil {
		return plan.SetState{}, err
	}
	if set.DeletionTimestamp != nil { // Whatever it came to own now would be deleted with it.
		return plan.SetState{}, errors.New("the StatefulSet is being deleted")
	}
	c.found = set
	state := plan.SetState{
		Revision: set.Status.UpdateRevision, Rolling: rolling(&set),
		OnDelete: set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType,
	}
	if set.Spec.Ordinals != nil {
		state.Start = int(set.Spec.Ordinals.Start)
	}
	if set.Spec.Replicas != nil {
		state.Replicas = int(*set.Spec.Replicas)
	}
	update := set.Spec.UpdateStrategy.RollingUpdate
	if update != nil && update.Partition != nil {
		state.Partition = int(*update.Partition)
	}
	for _, entry := range set.ManagedFields {
		if entry.Manager == resourcesManager {
			state.Resources = ownResources(&set, entry)
		}
	}
	return state, nil
}

// ownResources returns the workload's limits that a manager has set.
func ownResources(set *appsv1.StatefulSet, entry metav1.ManagedFieldsEntry) (own options.Resources) {
	containers := set.Spec.Template.Spec.Containers
	i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == container })
	if i < 0 || entry.FieldsV1 == nil {
		return own
	}
	fields, _ := entry.FieldsV1.MarshalJSON() // It is JSON already.
	limit := func(name corev1.ResourceName) *resource.Quantity {
		// The manager has no other fields of these names than a request and a limit.
		if !bytes.Contains(fields, []byte(`"f:`+name+`"`)) {
			return &resource.Quantity{}
		}
		return new(containers[i].Resources.Limits[name])
	}
	return options.Resources{MilliCPU: limit(corev1.ResourceCPU).MilliValue(), Bytes: limit(corev1.ResourceMemory).Value()}
}

// setPartition changes the set only if its spec is still as Look found it, since a
// partition that was chosen before a refresh may not suit that refresh. To find the
// spec changed is no failure: the watcher brings another hook for that change.
func (c *Client) setPartition(partition int) error {
	change := fmt.Sprintf(`"path": "/spec/updateStrategy/rollingUpdate/partition", "value": %d`, partition)
	if c.found.Spec.UpdateStrategy.RollingUpdate == nil {
		change = fmt.Sprintf(`"path": "/spec/updateStrategy/rollingUpdate", "value": {"partition": %d}`, partition)
	}
	patch := fmt.Appendf(nil, `[{"op": "test", "path": "/metadata/uid", "value": %q},
		{"op": "test", "path": "/metadata/generation", "value": %d}, {"op": "add", %s}]`, c.found.UID, c.found.Generation, change)
	err := c.kube.Write(func() *rest.Request { return c.ofSet(c.kube.Patch(types.JSONPatchType)).Body(patch) }, nil)
	if !errors.Is(err, plan.ErrRejected) {
		return err
	}
	now, unread := c.readSet()
	if unread == nil && (now.UID != c.found.UID || now.Generation != c.found.Generation) {
		return nil
	}
	return err
}

// setResources makes each quantity both the request and the limit. That changes the
// pods' template, and so starts a rollout.
func (c *Client) setResources(wanted options.Resources) error {
	format := resource.BinarySI
	if wanted.Bytes%1e6 == 0 {
		format = resource.DecimalSI
	}
	quantities := corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(wanted.MilliCPU, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(wanted.Bytes, format),
	}
	maps.DeleteFunc(quantities, func(_ corev1.ResourceName, quantity resource.Quantity) bool { return quantity.IsZero() })
	list, err := json.Marshal(quantities)
	if err != nil {
		return err
	}
	var resources string
	if len(quantities) > 0 {
		resources = fmt.Sprintf(`, "resources": {"requests": %s, "limits": %[1]s}`, list)
	}
	// The API's own types would also claim each required field, with its zero value.
	patch := fmt.Appendf(nil, `{"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": %q},
		"spec": {"template": {"spec": {"containers": [{"name": %q%s}]}}}}`, c.app, container, resources)
	return c.kube.Write(func() *rest.Request {
		return c.ofSet(c.kube.Patch(types.ApplyPatchType)).Param("fieldManager", resourcesManager).Param("force", "true").Body(patch)
	}, nil)
}

// owned returns the metadata of an object that Kubernetes deletes with the StatefulSet.
func (c *Client) owned(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: name, Labels: map[string]string{nameLabel: c.app},
		OwnerReferences: kube.OwnedBySet(c.app, c.found.UID),
	}
}
