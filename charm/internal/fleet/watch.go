package fleet

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/rest"

	"github.com/holdfast-ingress/holdfast/charm/internal/kube"
)

// Watch calls seen with a summary of the StatefulSet now, and again at each event, until
// Kubernetes ends the watch. The summary changes when the set is scaled, made anew or
// done with a rollout, none of which brings a hook.
func (c *Client) Watch(ctx context.Context, seen func(summary string) error) error {
	sets := func() *rest.Request { return kube.OfSets(c.kube.Get()) }
	return kube.Watch(ctx, c.kube, sets, c.app, func(set *appsv1.StatefulSet) []any {
		return []any{set.UID, set.Generation, rolling(set)}
	}, seen)
}
