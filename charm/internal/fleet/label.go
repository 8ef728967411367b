package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
)

// This file writes [plan.ServingLabel]. That needs no trust: Juju lets every application patch its pods.

// The label's values are "true", and for a barred pod the revision that it awaits, as in "after-17".
const (
	serving   = "true"
	barPrefix = "after-"
)

var errBarred = errors.New("it has missed a move since this hook began")

func readBar(value string) (until uint64, barred bool) {
	number, barred := strings.CutPrefix(value, barPrefix)
	until, _ = strconv.ParseUint(number, 10, 64) // With no number, any revision lifts it.
	return until, barred
}

func (c *Client) ofPod(request *rest.Request, ordinal int) *rest.Request {
	return request.Resource("pods").Name(c.app + "-" + strconv.Itoa(ordinal))
}

func (c *Client) bar(ordinal int, until uint64) error {
	patch := fmt.Appendf(nil, `{"metadata": {"labels": {%q: "%s%d"}}}`, plan.ServingLabel, barPrefix, until)
	return c.kube.Write(func() *rest.Request { return c.ofPod(c.kube.Patch(types.MergePatchType), ordinal).Body(patch) }, nil)
}

// admit gives a pod the label, unless the leader has barred it since Look.
func (c *Client) admit(ordinal int) error {
	seen := c.labels[ordinal]
	err := c.admitIfStill(ordinal, seen)
	if !errors.Is(err, plan.ErrRejected) {
		return err
	}
	var now corev1.Pod
	if c.kube.Read(func() *rest.Request { return c.ofPod(c.kube.Get(), ordinal) }, &now) != nil || maps.Equal(now.Labels, seen) {
		return err
	}
	switch now.Labels[plan.ServingLabel] {
	case serving: // Another unit was first.
		return nil
	case seen[plan.ServingLabel]: // Only other labels have changed.
		return c.admitIfStill(ordinal, now.Labels)
	}
	return errBarred
}

// admitIfStill tests all the labels, since a JSON patch cannot test that one is absent.
func (c *Client) admitIfStill(ordinal int, labels map[string]string) error {
	seen, _ := json.Marshal(labels) // Strings cannot fail.
	patch := fmt.Appendf(nil, `[{"op": "test", "path": "/metadata/labels", "value": %s}, {"op": "add", "path": "/metadata/labels/%s", "value": %q}]`,
		seen, strings.ReplaceAll(plan.ServingLabel, "/", "~1"), serving)
	return c.kube.Write(func() *rest.Request { return c.ofPod(c.kube.Patch(types.JSONPatchType), ordinal).Body(patch) }, nil)
}
