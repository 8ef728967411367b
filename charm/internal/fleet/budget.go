package fleet

import (
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/rest"

	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
)

func (c *Client) budgetName() string { return c.app + "-serving" }

func ofBudgets(request *rest.Request) *rest.Request {
	return request.AbsPath("/apis/policy/v1").Resource("poddisruptionbudgets")
}

func (c *Client) budget() (exists bool, owners []metav1.OwnerReference, _ error) {
	var found metav1.PartialObjectMetadata
	err := c.kube.Read(func() *rest.Request { return ofBudgets(c.kube.Get()).Name(c.budgetName()) }, &found)
	if apierrors.IsNotFound(err) {
		return false, nil, nil
	}
	return err == nil, found.OwnerReferences, err
}

// keepBudget applies or deletes a budget that lets one pod be away at a time. It counts
// only labelled pods as there, since a new pod is ready before it serves.
func (c *Client) keepBudget(wanted bool) error {
	if !wanted {
		return c.kube.Write(func() *rest.Request { return ofBudgets(c.kube.Delete()).Name(c.budgetName()) }, nil)
	}
	apply := func() *rest.Request {
		return ofBudgets(c.kube.Patch(types.ApplyPatchType)).Name(c.budgetName()).Param("fieldManager", c.app).Param("force", "true")
	}
	return c.send(apply, policyv1.PodDisruptionBudget{
		TypeMeta:   metav1.TypeMeta{APIVersion: "policy/v1", Kind: "PodDisruptionBudget"},
		ObjectMeta: c.owned(c.budgetName()),
		Spec: policyv1.PodDisruptionBudgetSpec{
			MaxUnavailable: new(intstr.FromInt32(1)),
			Selector:       &metav1.LabelSelector{MatchLabels: map[string]string{nameLabel: c.app, plan.ServingLabel: "true"}},
			// A broken pod must not keep its node from being drained.
			UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
		},
	}, nil)
}
