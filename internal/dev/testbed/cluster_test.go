package testbed

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
)

func TestCluster(t *testing.T) {
	t.Parallel()
	var cluster Cluster
	t.Cleanup(cluster.Close)
	assert.Equal(t, "lab", cluster.Namespace(t, "lab").Name)
	ns := cluster.Namespace(t, "lab")
	edge := DeployOther(t, harness.NewModel(t, ns.Name), "edge", "testdata/charm", Options{Namespace: ns})

	mounted := func(name string) string {
		text, err := os.ReadFile(edge.Pod(0).Path(accountPath + "/" + name))
		require.NoError(t, err)
		return string(text)
	}
	assert.Equal(t, "lab2", mounted("namespace"))
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM([]byte(mounted("ca.crt"))))
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
	token := mounted("token")
	ask := func(ctx context.Context, method, path, body string) (int, string) {
		request, err := http.NewRequestWithContext(ctx, method, ns.API.server.URL+"/api/v1/namespaces/lab2/"+path, strings.NewReader(body))
		if err != nil {
			return 0, err.Error()
		}
		request.Header.Set("Authorization", "Bearer "+token)
		request.Header.Set("Content-Type", "application/json")
		response, err := client.Do(request)
		if err != nil {
			return 0, err.Error()
		}
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		return response.StatusCode, string(text)
	}
	list := func() int { code, _ := ask(t.Context(), http.MethodGet, "services", ""); return code }
	create := func() int {
		code, _ := ask(t.Context(), http.MethodPost, "services",
			`{"metadata": {"name": "edge-lb"}, "spec": {"type": "LoadBalancer", "ports": [{"port": 80}]}}`)
		return code
	}

	ns.API.SetAccess(Rejected)
	assert.Equal(t, 401, list())
	edge.SetTrust(false)
	assert.Equal(t, []int{200, 403}, []int{list(), create()})
	edge.SetTrust(true)
	ns.API.Break(Fault{Status: 409, Methods: []string{http.MethodPost}, Times: 2})
	assert.Equal(t, []int{200, 409, 409, 201}, []int{list(), create(), create(), create()})
	assert.Len(t, ns.API.Requests(), 7)

	ns.API.Break(Fault{Silent: true})
	answered := make(chan int)
	go func() { answered <- list() }()
	edge.Await("the request", func() bool { return len(ns.API.Requests()) == 8 })
	ns.API.Heal()
	assert.Equal(t, []int{0, 200}, []int{<-answered, list()})

	ns.Assign("edge-lb", "192.0.2.1", "lb.example.test")
	ingress := ns.Service("edge-lb").Status.LoadBalancer.Ingress
	require.Len(t, ingress, 2)
	assert.Equal(t, []string{"192.0.2.1", "lb.example.test"}, []string{ingress[0].IP, ingress[1].Hostname})
	ns.Assign("edge-lb")
	ns.PatchService("edge-lb", `{"metadata": {"labels": {"edited": "yes"}}}`)
	assert.Empty(t, ns.Service("edge-lb").Status.LoadBalancer.Ingress)
	assert.Equal(t, "yes", ns.Service("edge-lb").Labels["edited"])

	ns.Warn("edge-lb", "AllocationFailed", "no available IPs")
	_, events := ask(t.Context(), http.MethodGet, "events?fieldSelector=type=Warning,involvedObject.name=edge-lb", "")
	assert.Contains(t, events, "no available IPs")

	ns.DeleteService("edge-lb")
	assert.Nil(t, ns.Service("edge-lb"))
}
