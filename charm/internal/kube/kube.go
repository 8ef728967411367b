// Package kube makes requests of the Kubernetes API with the pod's own credentials.
package kube

import (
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
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/internal/poll"
)

// patience says how long a client waits for Kubernetes.
type patience struct {
	read, write time.Duration // for one attempt
	total       time.Duration // for all of its requests together
}

const readTimeout = 3 * time.Second

// A write passes Juju's admission webhook, for which Kubernetes waits 10 s while the
// model's operator is away. A patch that meets another's write passes it twice.
var usualPatience = patience{read: readTimeout, write: 25 * time.Second, total: time.Minute}

const attempts = 3

var retries = poll.Pace{First: 200 * time.Millisecond, Longest: time.Second}

// Client reaches the pod's namespace. Its requests are for the core API, unless
// AbsPath names another, such as "/apis/apps/v1".
type Client struct {
	*rest.RESTClient
	// Namespace is not always the model's name: that of the controller model differs.
	Namespace string

	patience patience
	waited   atomic.Int64 // in nanoseconds
}

// Connect returns a client for one hook or one watch. It makes no request.
func Connect(p pod.Pod) (*Client, error) {
	host, port := os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")
	if host == "" {
		return nil, errors.New("KUBERNETES_SERVICE_HOST is not set")
	}
	namespace, err := os.ReadFile(p.ServiceAccount() + "/namespace")
	if err != nil {
		return nil, err
	}
	// The client itself decodes only the status of a failure.
	scheme, core := runtime.NewScheme(), schema.GroupVersion{Version: "v1"}
	metav1.AddToGroupVersion(scheme, core)
	client, err := rest.RESTClientFor(&rest.Config{
		Host: "https://" + net.JoinHostPort(host, port), APIPath: "/api", UserAgent: "holdfast",
		BearerTokenFile: p.ServiceAccount() + "/token",
		TLSClientConfig: rest.TLSClientConfig{CAFile: p.ServiceAccount() + "/ca.crt"},
		ContentConfig: rest.ContentConfig{
			GroupVersion: &core, ContentType: runtime.ContentTypeJSON,
			NegotiatedSerializer: serializer.NewCodecFactory(scheme).WithoutConversion(),
		},
		// The model's proxy settings are for the way out of the cluster.
		Proxy:          func(*http.Request) (*url.URL, error) { return nil, nil },
		WarningHandler: rest.NoWarnings{},
		QPS:            -1,
	})
	return &Client{RESTClient: client, Namespace: strings.TrimSpace(string(namespace)), patience: usualPatience}, err
}

// Read makes a request that changes nothing, and makes it again if that can help. Silence
// is not retried. The answer is decoded into a value of the API's types, unless that is nil.
func (c *Client) Read(request func() *rest.Request, into any) error {
	return c.do(request, into, c.patience.read)
}

// Write is [Client.Read] for a request that changes something, which may take longer.
func (c *Client) Write(request func() *rest.Request, into any) error {
	return c.do(request, into, c.patience.write)
}

func (c *Client) do(request func() *rest.Request, into any, timeout time.Duration) (err error) {
	made := 0
	retries.Until(context.Background(), func() bool {
		made++
		err = c.attempt(request(), into, timeout)
		return made == attempts || !mayPass(err)
	})
	return err
}

func (c *Client) attempt(request *rest.Request, into any, timeout time.Duration) error {
	left := c.patience.total - time.Duration(c.waited.Load())
	ctx, cancel := context.WithTimeout(context.Background(), min(timeout, left))
	defer cancel()
	began := time.Now()
	result := request.Namespace(c.Namespace).MaxRetries(0).Do(ctx)
	c.waited.Add(int64(time.Since(began)))
	switch err := result.Error(); {
	case errors.Is(err, context.DeadlineExceeded) && left < timeout:
		return fmt.Errorf("no answer within the %v that one hook waits in all", c.patience.total)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("no answer in %v", timeout)
	case err != nil:
		return worded(err)
	case into == nil:
		return nil
	}
	body, _ := result.Raw() // Its error is the one above.
	return json.Unmarshal(body, into)
}

// mayPass reports whether the same request may succeed a moment later.
func mayPass(err error) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered || apierrors.IsAlreadyExists(err) {
		return false
	}
	code := status.Status().Code
	return code == http.StatusConflict || code == http.StatusTooManyRequests || code >= http.StatusInternalServerError
}

// worded returns the plan's error for a failure that has a remedy, and words any
// other failure the same way each time.
func worded(err error) error {
	failure, unreached := errors.AsType[*url.Error](err)
	if unreached {
		return failure.Err
	}
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered {
		return err
	}
	switch code := status.Status().Code; {
	case code == http.StatusForbidden && aboutTrust(status):
		return plan.ErrUntrusted
	case code == http.StatusUnauthorized:
		return plan.ErrUnauthorized
	case code == http.StatusForbidden, code == http.StatusUnprocessableEntity, code == http.StatusBadRequest:
		return fmt.Errorf("%w: %w", plan.ErrRejected, err)
	default:
		return fmt.Errorf("status %d: %w", code, err)
	}
}

// aboutTrust tells a lack of rights from a quota or a policy, which are 403 too.
func aboutTrust(status *apierrors.StatusError) bool {
	return !slices.ContainsFunc([]string{"quota", "admission", "Admission", "being terminated"}, func(word string) bool {
		return strings.Contains(status.Error(), word)
	})
}
