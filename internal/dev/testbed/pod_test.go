package testbed

import (
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"testing"

	"github.com/canonical/pebble/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
)

// serve does the charm's job: it has Traefik send all requests to a backend.
func serve(t *testing.T, pod *Pod, backend *Backend) {
	t.Helper()
	routes := pod.Path("opt/traefik/routes.yaml")
	require.NoError(t, os.WriteFile(routes, fmt.Appendf(nil, `http:
  routers: {all: {rule: "PathPrefix(%s)", service: all}}
  services: {all: {loadBalancer: {servers: [{url: "http://%s:%d"}]}}}
`, "`/`", backend.Host, backend.Port), 0o600))
	require.NoError(t, pod.Pebble().AddLayer(&client.AddLayerOptions{Label: "test", LayerData: fmt.Appendf(nil, `services:
  traefik:
    override: replace
    backoff-delay: 10ms
    command: traefik --global.checknewversion=false --global.sendanonymoususage=false --entrypoints.web.address=%s --providers.file.filename=%s
`, pod.Addr(8000), routes)}))
	change, err := pod.Pebble().Start(&client.ServiceOptions{Names: []string{"traefik"}})
	require.NoError(t, err)
	_, err = pod.Pebble().WaitChange(change, nil)
	require.NoError(t, err)
}

func TestPod(t *testing.T) {
	t.Parallel()
	for _, version := range []int{2, 3} {
		t.Run("Traefik "+strconv.Itoa(version), func(t *testing.T) {
			t.Parallel()
			m := harness.NewModel(t, "lab")
			edge := DeployOther(t, m, "edge", "testdata/charm", Options{Traefik: version}, harness.Units(2))
			pod, backend := edge.Pod(0), StartHTTP(t, "shop/0", 8080)
			served := func() bool {
				reply, _ := pod.Get(8000, "http://gw.test/cart?x=1")
				return reply.Echo.Name == "shop/0" && reply.Echo.Path == "/cart?x=1" && reply.Echo.Host == "gw.test"
			}
			assert.NotEqual(t, pod.IP, edge.Pod(1).IP)

			serve(t, pod, backend)
			edge.Await("the route", served)
			assert.Equal(t, pod.IP+" ", edge.Unit(0).Status().Message)

			_, err := pod.Pebble().Notify(&client.NotifyOptions{Type: client.CustomNotice, Key: "example.test/poke"})
			require.NoError(t, err)
			restore := pod.HideSocket()
			runs := len(m.Runs())
			edge.Settle()
			assert.True(t, served())
			restore()
			edge.Settle()
			edge.Settle()
			assert.Len(t, m.Runs(), runs+1, "a notice is relayed once")
			assert.Equal(t, pod.IP+" example.test/poke", edge.Unit(0).Status().Message)

			pod.KillTraefik()
			edge.Await("a restart", func() bool { return pod.TraefikStarts() == 2 && served() })

			pod.KillPebble()
			_, err = pod.Get(8000, "http://gw.test/")
			require.ErrorContains(t, err, "connection refused", "Traefik dies with Pebble")

			for _, replace := range []func(){pod.RestartPebble, pod.Churn} {
				require.NoError(t, os.WriteFile(pod.Path("lost"), nil, 0o600))
				runs = len(m.Runs())
				replace()
				edge.Settle()
				assert.Greater(t, len(m.Runs()), runs)
				assert.NoFileExists(t, pod.Path("lost"))
				assert.FileExists(t, pod.Path("opt/traefik/routes.yaml"))
				services, err := pod.Pebble().Services(&client.ServicesOptions{})
				require.NoError(t, err)
				assert.Empty(t, services)
			}

			pod.StopPebble()
			assert.NoFileExists(t, pod.Path(socketPath))
		})
	}
}

func TestTCPBackend(t *testing.T) {
	t.Parallel()
	backend := StartTCP(t, "db/0", 0)
	conn, err := net.Dial("tcp", net.JoinHostPort(backend.Host, strconv.Itoa(backend.Port)))
	require.NoError(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "ping")
	require.NoError(t, err)
	require.NoError(t, conn.(*net.TCPConn).CloseWrite())
	answer, err := io.ReadAll(conn)
	require.NoError(t, err)
	assert.Equal(t, "db/0\nping", string(answer))
}

func TestMissingProgramSaysWhatToRun(t *testing.T) {
	t.Parallel()
	_, err := find(".tools/absent", "tools")
	require.EqualError(t, err, `.tools/absent is missing: run "make tools"`)
}
