package balancer

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/holdfast-ingress/holdfast/charm/internal/kube"
)

// The labels that traefik-k8s gives its Service.
const (
	nameLabel  = "app.kubernetes.io/name"
	scopeLabel = "kubernetes-resource-handler-scope"
	scope      = "traefik-loadbalancer"
)

// isOurs reports whether this charm or traefik-k8s made a Service. Any one sign will
// do, since somebody may have edited the others away.
func isOurs(s *corev1.Service, app string) bool {
	return s.Labels[scopeLabel] == scope && s.Labels[nameLabel] == app ||
		s.Labels["app.juju.is/created-by"] == app || // Juju adds it to whatever a charm makes.
		ownedBySet(s, app) != nil ||
		slices.ContainsFunc(s.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == app })
}

// ownedBySet returns a Service's reference to the application's StatefulSet, or nil.
func ownedBySet(s *corev1.Service, app string) *metav1.OwnerReference {
	for i, owner := range s.OwnerReferences {
		if owner.Kind == "StatefulSet" && owner.Name == app {
			return &s.OwnerReferences[i]
		}
	}
	return nil
}

func (c *Client) statefulSet() (set metav1.PartialObjectMetadata, err error) {
	err = c.Read(func() *rest.Request { return kube.OfSets(c.Get()).Name(c.app) }, &set)
	return set, err
}

// owners has Kubernetes delete the Service with the application's StatefulSet, which
// outlives scaling to zero. Juju may make that anew, and a reference to the former set
// would have the Service deleted at once, so the set is read each time. If it cannot
// be read, the Service keeps the reference that it has.
func (c *Client) owners() []metav1.OwnerReference {
	set, err := c.statefulSet()
	switch {
	case apierrors.IsNotFound(err), err == nil && set.DeletionTimestamp != nil:
		return nil
	case err == nil:
		return kube.OwnedBySet(c.app, set.UID)
	case c.found != nil && ownedBySet(c.found, c.app) != nil:
		return []metav1.OwnerReference{*ownedBySet(c.found, c.app)}
	}
	return nil
}

// Orphaned reports whether the application's StatefulSet is gone or going.
func (c *Client) Orphaned() (bool, error) {
	set, err := c.statefulSet()
	if apierrors.IsNotFound(err) {
		return true, nil
	}
	return set.DeletionTimestamp != nil, err
}
