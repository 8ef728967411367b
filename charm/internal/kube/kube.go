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
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
)

const (
	// RequestTimeout is how long one attempt may take.
	RequestTimeout = 3 * time.Second

	attempts   = 3
	retryPause = 200 * time.Millisecond
)

// Client reaches the pod's namespace. Its requests are for the core API, unless
// AbsPath names another, such as "/apis/apps/v1".
type Client struct {
	*rest.RESTClient
	// Namespace is not always the model's name: that of the controller model differs.
	Namespace string
}

// Connect returns a client. It makes no request.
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
	return &Client{RESTClient: client, Namespace: strings.TrimSpace(string(namespace))}, err
}

// Do makes a request, and makes it again if that can help. Silence is not retried.
// The answer is decoded into a value of the API's types, unless that is nil.
func (c *Client) Do(request func() *rest.Request, into any) (err error) {
	for attempt := 1; ; attempt++ {
		ctx, cancel := context.WithTimeout(context.Background(), RequestTimeout)
		result := request().Namespace(c.Namespace).MaxRetries(0).Do(ctx)
		cancel()
		if err = result.Error(); err == nil && into != nil {
			body, _ := result.Raw() // Its error is the one above.
			return json.Unmarshal(body, into)
		}
		status, answered := errors.AsType[*apierrors.StatusError](err)
		if !answered {
			return unanswered(err)
		}
		switch code := status.Status().Code; {
		case code == http.StatusForbidden && !aboutTrust(status):
			return fmt.Errorf("%w: %w", plan.ErrRejected, err)
		case code == http.StatusForbidden:
			return plan.ErrUntrusted
		case code == http.StatusUnauthorized:
			return plan.ErrUnauthorized
		case code == http.StatusUnprocessableEntity || code == http.StatusBadRequest:
			return fmt.Errorf("%w: %w", plan.ErrRejected, err)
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
		return fmt.Errorf("no answer in %v", RequestTimeout)
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
