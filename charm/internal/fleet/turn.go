package fleet

import (
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/holdfast-ingress/holdfast/internal/poll"
)

// longestTurn is when a turn is taken from a hook that has died with it.
const longestTurn = 30 * time.Second

// TakeTurn waits until no other replica has the turn, and returns how to give it
// up. To have it is to have made a Lease. Where Kubernetes cannot say, or after
// somewhat more than a turn's length, the caller goes ahead without.
func (c *Client) TakeTurn() (done func()) {
	name := c.app + "-restart"
	leases := func(request *rest.Request) *rest.Request {
		return request.AbsPath("/apis/coordination.k8s.io/v1").Resource("leases")
	}
	var lease metav1.PartialObjectMetadata
	release := func() {
		// One that cannot be deleted lapses.
		_ = c.send(func() *rest.Request { return leases(c.kube.Delete()).Name(name) },
			metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &lease.UID}}, nil)
	}
	var taken bool
	poll.Pace{First: 200 * time.Millisecond, Longest: time.Second}.Within(longestTurn*3/2, func() bool {
		// A look comes first, because even a write that is refused may wait for Juju's webhook.
		err := c.kube.Read(func() *rest.Request { return leases(c.kube.Get()).Name(name) }, &lease)
		if err == nil && time.Since(lease.CreationTimestamp.Time) > longestTurn {
			release()
		}
		if !apierrors.IsNotFound(err) {
			return err != nil
		}
		err = c.send(func() *rest.Request { return leases(c.kube.Post()) },
			metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: name}}, &lease)
		taken = err == nil
		return !apierrors.IsAlreadyExists(err)
	})
	if !taken {
		return func() {}
	}
	return release
}
