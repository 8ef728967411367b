package balancer

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/holdfast-ingress/holdfast/charm/internal/kube"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
)

// Client manages one application's Service.
type Client struct {
	*kube.Client
	model, app string
	found      *corev1.Service // by the last Look
}

// Connect returns a client with the pod's credentials. It makes no request. The
// model's name only goes into a label.
func Connect(p pod.Pod, model, app string) (*Client, error) {
	client, err := kube.Connect(p)
	return &Client{Client: client, model: model, app: app}, err
}

func (c *Client) named(request *rest.Request) *rest.Request {
	return request.Resource("services").Name(plan.ServiceName(c.app))
}

// Look returns the state of the Service.
func (c *Client) Look() (plan.ServiceState, error) {
	c.found = &corev1.Service{}
	err := c.Read(func() *rest.Request { return c.named(c.Get()) }, c.found)
	if err != nil {
		c.found = nil
	}
	if apierrors.IsNotFound(err) {
		err = nil
	}
	return c.state(), err
}

// Apply makes the Service that Look found what spec says, if it is not.
func (c *Client) Apply(spec plan.ServiceSpec) (plan.ServiceState, error) {
	wanted := c.service(spec)
	wanted.OwnerReferences = c.owners()
	if c.found != nil && satisfies(c.found, wanted, c.app) {
		return c.state(), nil
	}
	if c.found != nil && hasStrayPorts(c.found, wanted) {
		// An apply removes only the ports that an apply of ours added. One that
		// somebody edited would stay, and clash with ours by its name.
		var patch struct {
			Spec struct {
				Ports []corev1.ServicePort `json:"ports"`
			} `json:"spec"`
		}
		patch.Spec.Ports = withNodePorts(wanted.Spec.Ports, c.found)
		if err := c.patch(types.MergePatchType, patch); err != nil {
			return c.state(), err
		}
	}
	err := c.patch(types.ApplyPatchType, wanted)
	return c.state(), err
}

// patch writes as the application, which is the field manager of traefik-k8s too.
func (c *Client) patch(kind types.PatchType, patch any) error {
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	var patched corev1.Service
	err = c.Write(func() *rest.Request {
		request := c.named(c.Patch(kind)).Param("fieldManager", c.app).Body(body)
		if kind == types.ApplyPatchType {
			request.Param("force", "true")
		}
		return request
	}, &patched)
	if err == nil {
		c.found = &patched
	}
	return err
}

// Delete removes the Service, if it is there.
func (c *Client) Delete() error {
	if err := c.Write(func() *rest.Request { return c.named(c.Client.Delete()) }, nil); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

// Warnings returns the warning events of the Service that Look found, the latest
// first. That is where a cloud says why it has no address.
func (c *Client) Warnings() ([]string, error) {
	if c.found == nil {
		return nil, nil
	}
	var events corev1.EventList
	err := c.Read(func() *rest.Request {
		return c.Get().Resource("events").
			Param("fieldSelector", "type=Warning,involvedObject.kind=Service,involvedObject.name="+plan.ServiceName(c.app))
	}, &events)
	when := func(e corev1.Event) time.Time {
		times := []time.Time{e.LastTimestamp.Time, e.EventTime.Time}
		if e.Series != nil {
			times = append(times, e.Series.LastObservedTime.Time)
		}
		return cmp.Or(slices.MaxFunc(times, time.Time.Compare), e.CreationTimestamp.Time)
	}
	slices.SortStableFunc(events.Items, func(a, b corev1.Event) int { return when(a).Compare(when(b)) })
	var warnings []string
	for _, event := range slices.Backward(events.Items) {
		if uid := event.InvolvedObject.UID; uid == "" || uid == c.found.UID {
			warnings = append(warnings, event.Reason+": "+event.Message)
		}
	}
	return warnings, err
}
