package balancer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/holdfast-ingress/holdfast/charm/internal/kube"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
)

// watchTimeout is when Kubernetes ends a watch. One that outlasts it has lost
// its connection without a word.
const watchTimeout = time.Minute

// Watch calls seen with a summary of the Service now, and again at each event,
// until Kubernetes ends the watch. The summary changes when the charm has work.
func (c *Client) Watch(ctx context.Context, seen func(summary string) error) error {
	var list corev1.ServiceList
	services := func() *rest.Request {
		return c.Get().Resource("services").Param("fieldSelector", "metadata.name="+plan.ServiceName(c.app))
	}
	if err := c.Do(services, &list); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, watchTimeout+kube.RequestTimeout)
	defer cancel()
	silent := time.AfterFunc(kube.RequestTimeout, cancel)
	stream, err := services().Namespace(c.Namespace).MaxRetries(0).Param("watch", "true").
		Param("resourceVersion", list.ResourceVersion).Param("timeoutSeconds", fmt.Sprint(watchTimeout.Seconds())).Stream(ctx)
	if silent.Stop(); err != nil {
		return err
	}
	defer stream.Close()

	event := struct {
		Type   watch.EventType
		Object json.RawMessage
	}{Type: watch.Deleted}
	var service corev1.Service
	if len(list.Items) > 0 {
		event.Type, service = watch.Added, list.Items[0]
	}
	for decoder := json.NewDecoder(stream); ; {
		summary := "absent"
		if event.Type != watch.Deleted {
			summary = summarise(&service)
		}
		if err := seen(summary); err != nil {
			return err
		}
		if err := decoder.Decode(&event); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if service = (corev1.Service{}); event.Type == watch.Error || json.Unmarshal(event.Object, &service) != nil {
			return fmt.Errorf("the watch failed: %.200s", event.Object)
		}
	}
}

func summarise(s *corev1.Service) string {
	// These are API types, so they encode.
	text, _ := json.Marshal([]any{s.UID, s.DeletionTimestamp, s.Labels, s.Annotations, s.Spec, s.Status.LoadBalancer})
	return string(text)
}
