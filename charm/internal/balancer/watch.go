package balancer

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/holdfast-ingress/holdfast/charm/internal/kube"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
)

// Watch calls seen with a summary of the Service now, and again at each event,
// until Kubernetes ends the watch. The summary changes when the charm has work.
func (c *Client) Watch(ctx context.Context, seen func(summary string) error) error {
	services := func() *rest.Request { return c.Get().Resource("services") }
	return kube.Watch(ctx, c.Client, services, plan.ServiceName(c.app), func(s *corev1.Service) []any {
		return []any{s.UID, s.DeletionTimestamp, s.Labels, s.Annotations, s.Spec, s.Status.LoadBalancer}
	}, seen)
}
