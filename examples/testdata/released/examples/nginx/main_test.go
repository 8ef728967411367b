package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/ingresstest"
	"github.com/holdfast-ingress/holdfast/workload/workloadtest"
)

// findNginx returns the nginx that Holdfast's "make tools" installs, or else the one on the PATH.
func findNginx(t *testing.T) string {
	checkout, _ := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/holdfast-ingress/holdfast").Output()
	path, err := exec.LookPath(strings.TrimSpace(string(checkout)) + "/.tools/nginx/sbin/nginx")
	if err != nil {
		path, err = exec.LookPath("nginx")
	}
	require.NoError(t, err, "this test needs nginx")
	return path
}

// backend starts a server that answers with its name and the path, and returns the request for it.
func backend(t *testing.T, name string) relation.Request {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, name, " ", r.URL.Path) }))
	t.Cleanup(server.Close)
	return relation.Request{Host: "127.0.0.1", Port: server.Listener.Addr().(*net.TCPAddr).Port, StripPrefix: true}
}

// answers waits a little, since nginx's old workers go on for a moment after a reload.
func answers(t *testing.T, url, want string) {
	t.Helper()
	client := http.Client{Timeout: time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	assert.EventuallyWithT(t, func(t *assert.CollectT) {
		response, err := client.Get(url)
		require.NoError(t, err)
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		assert.Contains(t, string(body), want)
	}, 5*time.Second, 20*time.Millisecond)
}

func TestARouteThatNginxRefusesLeavesTheLastGoodOne(t *testing.T) {
	spare, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, spare.Close())

	m, container := harness.NewModel(t, "lab"), workloadtest.New(t, "nginx")
	container.Programs = map[string]string{"nginx": findNginx(t)}
	app := m.Deploy("edge", edge, harness.CharmDir("."), container.Pods())
	app.Configure(harness.Config{"port": spare.Addr().(*net.TCPAddr).Port, "hostname": "localhost"})
	unit := app.Unit(0)
	unit.SetAddress("127.0.0.1")
	shop := ingresstest.DeployRequirer(m, "shop", backend(t, "old shop"))
	blog := ingresstest.DeployRequirer(m, "blog", backend(t, "old blog"))
	m.Relate("edge:ingress", "shop:ingress")
	m.Relate("edge:ingress", "blog:ingress")
	m.Settle()
	require.Equal(t, hooks.Active(""), unit.Status())
	url := shop.URL(0)
	answers(t, url+"/cart", "old shop /cart")

	// The scheme h2c is valid on the wire, and nginx's proxy_pass does not know it.
	moved := backend(t, "new shop")
	moved.Scheme = relation.H2C
	shop.Ask(moved)
	blog.Ask(backend(t, "new blog"))
	for _, event := range []func(){m.UpdateStatus, container.In(unit).Restart, unit.Churn} {
		m.Settle()
		event()
		m.Settle()
		assert.Equal(t, hooks.Blocked("ingress:1 shop: nginx refuses it: invalid URL prefix"), unit.Status())
		assert.Equal(t, url, shop.URL(0))
		answers(t, url+"/cart", "old shop /cart")
		answers(t, blog.URL(0), "new blog /")
	}

	moved.Scheme = relation.HTTP
	shop.Ask(moved)
	m.Settle()
	assert.Equal(t, hooks.Active(""), unit.Status())
	answers(t, url+"/cart", "new shop /cart")

	shop.Remove()
	m.Settle()
	answers(t, url+"/cart", "404")
	assert.NotContains(t, container.In(unit).Events(), "stop nginx")
}
