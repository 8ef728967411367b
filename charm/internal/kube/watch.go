package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

// watchTimeout is when Kubernetes ends a watch. A watch that outlasts it has lost
// its connection without a word.
const watchTimeout = time.Minute

// Watch follows one object of type T, among those that list asks for, until Kubernetes
// ends the watch. It calls seen now and at each event, with the object's essentials
// in JSON, or with "absent".
func Watch[T any](ctx context.Context, c *Client, list func() *rest.Request, name string, essentials func(*T) []any, seen func(summary string) error) error {
	named := func() *rest.Request { return list().Param("fieldSelector", "metadata.name="+name) }
	var found struct {
		Metadata metav1.ListMeta
		Items    []json.RawMessage
	}
	err := c.Read(named, &found)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, watchTimeout+readTimeout)
	defer cancel()
	silent := time.AfterFunc(readTimeout, cancel)
	stream, err := named().Namespace(c.Namespace).MaxRetries(0).Param("watch", "true").
		Param("resourceVersion", found.Metadata.ResourceVersion).Param("timeoutSeconds", fmt.Sprint(watchTimeout.Seconds())).Stream(ctx)
	silent.Stop()
	if err != nil {
		return err
	}
	defer stream.Close()

	event := struct {
		Type   watch.EventType
		Object json.RawMessage
	}{Type: watch.Deleted}
	if len(found.Items) > 0 {
		event.Type, event.Object = watch.Added, found.Items[0]
	}
	for decoder := json.NewDecoder(stream); err == nil; {
		summary := []byte("absent")
		if event.Type != watch.Deleted {
			var object T
			if event.Type == watch.Error || json.Unmarshal(event.Object, &object) != nil {
				return fmt.Errorf("the watch failed: %.200s", event.Object)
			}
			summary, _ = json.Marshal(essentials(&object)) // These are API types, so they encode.
		}
		err = seen(string(summary))
		if err != nil {
			return err
		}
		err = decoder.Decode(&event)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
