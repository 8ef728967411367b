package kube

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/holdfast-ingress/holdfast/charm/internal/kube/kubetest"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
)

func connect(t *testing.T) (*kubetest.API, *Client, func() *rest.Request) {
	api := kubetest.Start(t)
	c, err := Connect(api.Pod)
	require.NoError(t, err)
	return api, c, func() *rest.Request { return c.Get().Resource("pods") }
}

func TestWhichFailuresAreRetriedAndWhichHaveARemedy(t *testing.T) {
	for _, c := range []struct {
		code            int
		reason, message string
		want            error
		attempts        int
	}{
		{403, "Forbidden", `User "edge" cannot list resource`, plan.ErrUntrusted, 1},
		{403, "Forbidden", "exceeded quota", plan.ErrRejected, 1},
		{403, "Forbidden", "admission webhook denied the request", plan.ErrRejected, 1},
		{401, "Unauthorized", "", plan.ErrUnauthorized, 1},
		{422, "Invalid", "", plan.ErrRejected, 1},
		{404, "NotFound", "", nil, 1},
		{409, "AlreadyExists", "", nil, 1},
		{409, "Conflict", "", nil, 3},
		{429, "TooManyRequests", "", nil, 3},
		{503, "ServiceUnavailable", "", nil, 3},
	} {
		api, client, pods := connect(t)
		api.On("GET pods", kubetest.Status(c.code, c.reason, c.message))
		err := client.Read(pods, nil)
		require.Error(t, err, "%+v", c)
		for _, remedied := range []error{plan.ErrUntrusted, plan.ErrRejected, plan.ErrUnauthorized} {
			assert.Equal(t, errors.Is(c.want, remedied), errors.Is(err, remedied), "%+v: %v", c, err)
		}
		assert.Len(t, api.Bodies("GET pods"), c.attempts, "%+v", c)
	}
}

func TestAWriteOutwaitsJujusWebhookAndAReadDoesNot(t *testing.T) {
	assert.GreaterOrEqual(t, usualPatience.write, 15*time.Second)

	api, client, pods := connect(t)
	client.patience.read = 10 * time.Millisecond
	api.On("GET pods", kubetest.Silence)
	assert.EqualError(t, client.Read(pods, nil), "no answer in 10ms")

	api.On("POST pods", func(http.ResponseWriter, *http.Request) { time.Sleep(100 * time.Millisecond) })
	assert.NoError(t, client.Write(func() *rest.Request { return client.Post().Resource("pods") }, nil))
}

func TestAClientWaitsOnlySoLongInAll(t *testing.T) {
	api, client, pods := connect(t)
	client.patience.total = 50 * time.Millisecond
	api.On("GET pods", kubetest.Silence)
	const spent = "no answer within the 50ms that one hook waits in all"
	assert.EqualError(t, client.Write(pods, nil), spent)

	api.On("POST pods", kubetest.JSON("{}"))
	assert.EqualError(t, client.Write(func() *rest.Request { return client.Post().Resource("pods") }, nil), spent)
	assert.Empty(t, api.Bodies("POST pods"))
}

func TestAWatchTellsOfEachStateUntilItFails(t *testing.T) {
	api, client, pods := connect(t)
	api.On("GET pods", kubetest.JSON(`{"items": [{"metadata": {"uid": "a"}}]}`), kubetest.JSON(`
		{"type": "DELETED", "object": {"metadata": {"uid": "a"}}}
		{"type": "ADDED", "object": {"metadata": {"uid": "b"}}}
		{"type": "ERROR", "object": {"code": 410}}`))
	var seen []string
	err := Watch(t.Context(), client, pods, "edge-0", func(p *metav1.PartialObjectMetadata) []any { return []any{p.UID} }, func(summary string) error {
		seen = append(seen, summary)
		return nil
	})
	assert.ErrorContains(t, err, "410")
	assert.Equal(t, []string{`["a"]`, "absent", `["b"]`}, seen)
}
