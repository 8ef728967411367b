package kube

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

// OfSets makes a request one for StatefulSets.
func OfSets(request *rest.Request) *rest.Request {
	return request.AbsPath("/apis/apps/v1").Resource("statefulsets")
}

// OwnedBySet returns the owners of an object that Kubernetes is to delete with a StatefulSet.
func OwnedBySet(name string, uid types.UID) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "StatefulSet", Name: name, UID: uid}}
}
