package balancer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
)

const (
	requestTimeout = 3 * time.Second
	attempts       = 3
	retryPause     = 200 * time.Millisecond
)

// The failures that an operator has to mend. All others may pass by themselves.
var (
	ErrUntrusted = errors.New("the application is not trusted")
	ErrRejected  = errors.New("rejected by Kubernetes")
)

// ErrUnauthorized is a token that Kubernetes does not know.
var ErrUnauthorized = errors.New("the pod's token is refused (401)")

// Client manages one application's Service.
type Client struct {
	rest       *rest.RESTClient
	model, app string
	found      *corev1.Service // by the last Look
}

// Connect returns a client with the pod's credentials. It makes no request.
func Connect(p pod.Pod, model, app string) (*Client, error) {
	host, port := os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")
	if host == "" {
		return nil, errors.New("KUBERNETES_SERVICE_HOST is not set")
	}
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	client, err := rest.RESTClientFor(&rest.Config{
		Host: "https://" + net.JoinHostPort(host, port), APIPath: "/api", UserAgent: "holdfast",
		BearerTokenFile: p.ServiceAccount() + "/token",
		TLSClientConfig: rest.TLSClientConfig{CAFile: p.ServiceAccount() + "/ca.crt"},
		ContentConfig: rest.ContentConfig{
			GroupVersion: &corev1.SchemeGroupVersion, ContentType: runtime.ContentTypeJSON,
			NegotiatedSerializer: serializer.NewCodecFactory(scheme).WithoutConversion(),
		},
		// The model's proxy settings are for the way out of the cluster.
		Proxy:          func(*http.Request) (*url.URL, error) { return nil, nil },
		WarningHandler: rest.NoWarnings{},
		QPS:            -1,
	})
	return &Client{rest: client, model: model, app: app}, err
}

// do makes a request, and makes it again if that can help. Silence is not retried.
func (c *Client) do(request func() *rest.Request, into runtime.Object) (err error) {
	for attempt := 1; ; attempt++ {
		ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
		result := request().Namespace(c.model).MaxRetries(0).Do(ctx)
		cancel()
		if err = result.Error(); err == nil && into != nil {
			return result.Into(into)
		}
		status, answered := errors.AsType[*apierrors.StatusError](err)
		if !answered {
			return unanswered(err)
		}
		switch code := status.Status().Code; {
		case code == http.StatusForbidden && !aboutTrust(status):
			return fmt.Errorf("%w: %w", ErrRejected, err)
		case code == http.StatusForbidden:
			return ErrUntrusted
		case code == http.StatusUnauthorized:
			return ErrUnauthorized
		case code == http.StatusUnprocessableEntity || code == http.StatusBadRequest:
			return fmt.Errorf("%w: %w", ErrRejected, err)
		case attempt == attempts || code != http.StatusConflict && code != http.StatusTooManyRequests && code < 500:
			return fmt.Errorf("status %d: %w", code, err)
		}
		time.Sleep(retryPause * time.Duration(attempt))
	}
}

// aboutTrust tells a lack of rights from a quota or a policy, which are 403 too.
func aboutTrust(status *apierrors.StatusError) bool {
	return !slices.ContainsFunc([]string{"quota", "admission", "Admission", "being terminated"}, func(word string) bool {
		return strings.Contains(status.Error(), word)
	})
}

// unanswered words a failure of the connection the same way each time.
func unanswered(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("no answer in %v", requestTimeout)
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

func (c *Client) named(request *rest.Request) *rest.Request {
	return request.Resource("services").Name(Name(c.app))
}

// Look returns the state of the Service.
func (c *Client) Look() (State, error) {
	c.found = &corev1.Service{}
	err := c.do(func() *rest.Request { return c.named(c.rest.Get()) }, c.found)
	if err != nil {
		c.found = nil
	}
	if apierrors.IsNotFound(err) {
		err = nil
	}
	return stateOf(c.found), err
}

// Apply makes the Service that Look found what spec says, if it is not.
func (c *Client) Apply(spec Spec) (State, error) {
	wanted := spec.service(c.model, c.app)
	if c.found != nil && satisfies(c.found, wanted, c.app) {
		return stateOf(c.found), nil
	}
	if c.found != nil && hasStrayPorts(c.found, wanted) {
		// An apply removes only the ports that an apply of ours added. One that
		// somebody edited would stay, and clash with ours by its name.
		var patch struct {
			Spec struct {
				Ports []corev1.ServicePort `json:"ports"`
			} `json:"spec"`
		}
		patch.Spec.Ports = wanted.Spec.Ports // Kubernetes keeps each one's node port
		if err := c.patch(types.MergePatchType, patch); err != nil {
			return stateOf(c.found), err
		}
	}
	err := c.patch(types.ApplyPatchType, wanted)
	return stateOf(c.found), err
}

// patch writes as the application, which is the field manager of traefik-k8s too.
func (c *Client) patch(kind types.PatchType, patch any) error {
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	var patched corev1.Service
	err = c.do(func() *rest.Request {
		request := c.named(c.rest.Patch(kind)).Param("fieldManager", c.app).Body(body)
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
	if err := c.do(func() *rest.Request { return c.named(c.rest.Delete()) }, nil); !apierrors.IsNotFound(err) {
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
	err := c.do(func() *rest.Request {
		return c.rest.Get().Resource("events").
			Param("fieldSelector", "type=Warning,involvedObject.kind=Service,involvedObject.name="+Name(c.app))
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
