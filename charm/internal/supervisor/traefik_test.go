package supervisor

import (
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/internal/admission"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

func TestHandoverLosesNothing(t *testing.T) {
	b := newBed(t, 3)
	stream := b.openStream()
	checkWeb, checkTCP := b.losesNothing(b.getWeb, "200"), b.losesNothing(func() string { return b.greeting(streamPort) }, "stream")

	added := b.config.Routes[1]
	added.Name, added.ListenPort = "added", otherPort
	b.config.Routes = append(b.config.Routes, added)
	assert.Empty(t, b.handOver().Restarts)
	assert.Equal(t, "stream", b.greeting(otherPort))

	b.config.Routes[1].Name = "renamed" // and so is its entry point
	b.handOver()

	b.config.Routes = b.config.Routes[:2]
	b.handOver()
	b.eventually("the port to close", func() bool { return strings.Contains(b.greeting(otherPort), "refused") })
	b.eventually("all but the stream's Traefik to exit", func() bool { return b.status().Draining == 1 })
	b.handOver() // on sockets that earlier Traefiks had

	checkWeb()
	checkTCP()
	assert.True(t, alive(stream))
	stream.Close()
	b.eventually("the old Traefiks to exit", func() bool { return b.status().Draining == 0 })
	assert.NotContains(t, b.logged(), " ERR ")
}

func TestHandoverLosesNoDatagram(t *testing.T) {
	b := newBed(t, 3)
	backend, err := net.ListenPacket("udp", net.JoinHostPort(testbed.Address(t), "0"))
	require.NoError(t, err)
	defer backend.Close()
	go func() {
		for buffer := make([]byte, 100); ; {
			n, from, err := backend.ReadFrom(buffer)
			if err != nil {
				return
			}
			_, _ = backend.WriteTo(buffer[:n], from)
		}
	}()
	tenant, err := admission.Parse(state.TenantConfig{
		Dynamic: fmt.Sprintf(`{"udp": {"routers": {"dns": {"entryPoints": ["dns"], "service": "dns"}},
			"services": {"dns": {"loadBalancer": {"servers": [{"address": "%s"}]}}}}}`, backend.LocalAddr()),
		Static: `{"entryPoints": {"dns": {"address": ":5353/udp"}}}`,
	})
	require.NoError(t, err)
	b.config.Tenants = append(b.config.Tenants, tenant.Tenant)
	b.handOver()

	defer b.losesNothing(func() string {
		conn, err := net.Dial("udp", b.address(5353))
		if err != nil {
			return err.Error()
		}
		defer conn.Close()
		return strconv.FormatBool(alive(conn))
	}, "true")()
	// The third starts while the first still has its socket, for the sake of its sessions.
	for range 3 {
		b.handOver()
	}
}

func TestATraefikThatFailsChangesNothing(t *testing.T) {
	b := newBed(t, 3)
	before := b.status().Serving
	defer b.losesNothing(b.getWeb, "200")()

	b.edit = func(static string) string { return strings.Replace(static, "watch: true", "wotch: true", 1) }
	b.config.Routes[1].Name = "other"
	b.config.Routes = append(b.config.Routes, b.config.Routes[0])
	b.config.Routes[2].Name = "later"
	status, _ := b.order()
	assert.Equal(t, before, status.Serving)
	assert.Contains(t, status.Failure, "wotch")
	b.eventually("the old Traefik to follow the routes again", func() bool { return b.get("/later") == "200" })

	require.NoError(t, os.WriteFile(b.config.Process.DynamicFile+".new", []byte("http: {{"), 0o600))
	require.NoError(t, os.Rename(b.config.Process.DynamicFile+".new", b.config.Process.DynamicFile))
	static, err := b.config.Static()
	require.NoError(t, err)
	status, err = b.client.Await(Order{Static: string(static)}, patience)
	require.NoError(t, err)
	assert.Equal(t, before, status.Serving)
	assert.Contains(t, status.Failure, "template")
}

func TestAHoldLapses(t *testing.T) {
	b := newBed(t, 3, func(o *options) { o.hold = time.Second })
	status, err := b.client.Send(Order{Hold: true})
	require.NoError(t, err)
	assert.True(t, status.Held)
	b.config.Routes[0].Name = "later"
	b.writeRoutes()
	b.eventually("the new routes", func() bool { return b.get("/later") == "200" })
	assert.False(t, b.status().Held)
}

func TestAPortInUseStopsNoOther(t *testing.T) {
	for _, major := range []int{2, 3} {
		t.Run(fmt.Sprint("Traefik ", major), func(t *testing.T) {
			b := newBed(t, major)
			// A stranger that shares its port would otherwise get a part of the connections.
			stranger, err := (&group{endpoint: endpoint{b.ip, Port{Number: otherPort}}}).take()
			require.NoError(t, err)
			b.config.Routes[1].ListenPort = otherPort
			assert.Equal(t, []Unbound{{Port{Number: otherPort}, "address already in use"}}, b.handOver().Unbound)
			assert.Equal(t, "200", b.getWeb())

			stranger.group.close()
			status := b.handOver()
			assert.Empty(t, status.Unbound)
			assert.Contains(t, status.Ports, Port{Number: otherPort})
			assert.Equal(t, "stream", b.greeting(otherPort))
		})
	}
}

func TestClientsWaitOutACrash(t *testing.T) {
	b := newBed(t, 3)
	for crashes := 1; crashes <= 2; crashes++ {
		stop := flow(b.getWeb)
		b.crash()
		b.eventually("another Traefik", func() bool { return strings.Count(b.logged(), " serves") > crashes })
		outcomes := stop()
		assert.Equal(t, "200", b.getWeb())
		for outcome := range outcomes { // What was in flight is cut.
			assert.NotRegexp(t, "^404|refused", outcome)
		}
	}
}

func TestSIGTERMLetsBalancersGoFirst(t *testing.T) {
	b := newBed(t, 3, func(o *options) { o.lameDuck, o.stop = 2*time.Second, patience })
	stream := b.openStream()
	var stopping sync.WaitGroup
	stopping.Go(b.stop)
	b.eventually("SIGTERM", func() bool { return strings.Contains(b.logged(), "stopping") })
	assert.Equal(t, "200", b.getWeb())
	b.eventually("the port to close", func() bool { return strings.Contains(b.getWeb(), "refused") })
	assert.True(t, alive(stream))
	stream.Close()
	stopping.Wait()
}

// Traefik never answers a client that it accepted before it was told to finish, and
// that speaks only afterwards.
func TestAClientThatCameJustBeforeTheStopIsAnswered(t *testing.T) {
	b := newBed(t, 3, func(o *options) { o.linger, o.stop = 5*time.Second, patience })
	late, err := net.Dial("tcp", b.address(webPort))
	require.NoError(t, err)
	defer late.Close()
	go b.stop()
	b.eventually("SIGTERM", func() bool { return strings.Contains(b.logged(), "stopping") })
	time.Sleep(200 * time.Millisecond) // for a Traefik that was told at once to close its listeners
	_, err = io.WriteString(late, "GET /web HTTP/1.0\r\n\r\n")
	require.NoError(t, err)
	assert.Equal(t, "HTTP/1.0 200 OK", readLine(late))
	assert.Contains(t, b.getWeb(), "refused", "a client that comes later is not accepted")
}

func TestARestartKeepsStreams(t *testing.T) {
	b := newBed(t, 2)
	stream := b.openStream()
	b.config.Process.AccessLog = true
	assert.Equal(t, "it is too old", b.handOver().Restarts)
	assert.Equal(t, "200", b.getWeb())
	assert.True(t, alive(stream))

	good := b.status().Serving
	b.edit = func(static string) string { return strings.Replace(static, "watch: true", "wotch: true", 1) }
	status, _ := b.order()
	assert.Contains(t, status.Failure, "wotch")
	b.eventually("the last good configuration", func() bool { return b.status().Serving == good })
	assert.Equal(t, "200", b.getWeb())
}

func TestAClientThatFirstSpeaksAfterAHandoverDoesNotHang(t *testing.T) {
	const proxyHeader = "PROXY TCP4 192.0.2.99 192.0.2.1 4000 8080\r\n"
	for _, major := range []int{2, 3} {
		t.Run(fmt.Sprint("Traefik ", major), func(t *testing.T) {
			b := newBed(t, major, func(o *options) { o.idle = time.Hour })
			b.config.ProxyProtocol = []string{"127.0.0.0/8"}
			b.handOver()
			b.awaitDraining(0)
			arrived, release := b.addSlowRoute()
			mute, announced := b.connect(""), b.connect(proxyHeader)
			waiting := b.connect("GET /slow HTTP/1.1\r\nHost: edge\r\nUser-Agent: " + strings.Repeat("x", 100) + "\r\n\r\n")
			<-arrived
			stream := b.openStream(proxyHeader)

			b.handOver()
			b.awaitDismissals(2)
			assert.Equal(t, "closed", mute.send(aRequest))
			assert.Equal(t, "closed", announced.send(aRequest))
			release()
			assert.Equal(t, "200 and close", waiting.send(""), "it has had no answer either, but it has spoken")
			assert.True(t, alive(stream))
			stream.Close()
			b.awaitDraining(0)
		})
	}
}

func TestAStreamOnWhichNobodyHasSpokenOutlivesAHandover(t *testing.T) {
	b := newBed(t, 3)
	backend, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer backend.Close()
	b.config.Routes[1].Backends, b.config.Routes[1].Port = []string{"127.0.0.1"}, backend.Addr().(*net.TCPAddr).Port
	b.handOver()
	near, err := net.Dial("tcp", b.address(streamPort))
	require.NoError(t, err)
	defer near.Close()
	far, err := backend.Accept()
	require.NoError(t, err)
	defer far.Close()

	b.handOver()
	b.awaitDismissals(2)
	_, err = io.WriteString(near, "hello\n")
	require.NoError(t, err)
	assert.Equal(t, "hello", readLine(far))
}

func TestWhereHangingUpIsForbidden(t *testing.T) {
	forbid := func(o *options) { o.hangUp = func(int, []connection) error { return syscall.EPERM } }
	t.Run("a mute client is answered", func(t *testing.T) {
		b := newBed(t, 3, forbid)
		mute, stream := b.connect(""), b.openStream()
		_, err := b.client.Await(Order{Static: b.static(), Afresh: true}, patience)
		require.NoError(t, err)
		time.Sleep(3 * b.options.linger)
		assert.Contains(t, mute.send(aRequest), "200")
		b.awaitDismissals(1)
		assert.True(t, alive(stream))
	})
	t.Run("it keeps no Traefik alive", func(t *testing.T) {
		b := newBed(t, 3, forbid, func(o *options) { o.idle = 600 * time.Millisecond })
		mute := b.connect("")
		b.handOver()
		b.awaitDraining(0)
		assert.Equal(t, "closed", mute.send(aRequest))
		assert.Empty(t, b.status().Cuts)
	})
}

func TestKeepAliveClientsLeaveAfterAResponseAndNeverGetOldRoutes(t *testing.T) {
	for name, routes := range map[string]int{"few routes": 0, "routes under parents": 70} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t, 3, func(o *options) { o.linger, o.part = time.Hour, patience })
			for i := range routes {
				b.config.Routes = append(b.config.Routes, b.config.Routes[0])
				b.config.Routes[2+i].Name = fmt.Sprint("more", i)
			}
			b.handOver()
			busy, idle := b.connect(""), b.connect("")
			require.Equal(t, "200", busy.send(aRequest))
			require.Equal(t, "200", idle.send(aRequest))

			_, err := b.client.Await(Order{Static: b.static(), Afresh: true}, patience)
			require.NoError(t, err)
			assert.Equal(t, "200 and close", busy.send(aRequest))
			assert.Equal(t, "200", b.connect("").send(aRequest), "the new Traefik keeps its connections")

			b.config.Routes[0].Port = 1
			b.writeRoutes()
			assert.Equal(t, "closed", idle.send(""))
			assert.NotContains(t, b.logged(), " ERR ")
		})
	}
}

func limitMemory(t *testing.T, mebibytes int) func(*options) {
	return func(o *options) {
		require.NoError(t, os.WriteFile(o.cgroupDir+"/memory.max", fmt.Append(nil, mebibytes*mebibyte), 0o600))
		o.settle = time.Second
	}
}

func TestAnOrderOutlivesTheSupervisor(t *testing.T) {
	// The first Traefik parts for longer than the test, so that the next order has to wait.
	b := newBed(t, 3, func(o *options) { o.grace, o.stop = time.Hour, 0 })
	require.Equal(t, "200", b.connect("").send(aRequest))
	_, err := b.client.Send(Order{Static: b.static(), Afresh: true})
	require.NoError(t, err)
	b.awaitDraining(1)
	b.config.Process.AccessLog = true
	status, err := b.client.Send(Order{Static: b.static()})
	require.NoError(t, err)
	require.NotEqual(t, Digest([]byte(b.static())), status.Serving)

	b.stop()
	b.options.grace = usualPace.grace
	b.run()
	status, err = b.client.Await(Order{}, patience)
	require.NoError(t, err)
	assert.Equal(t, Digest([]byte(b.static())), status.Serving)
	b.eventually("a notice", func() bool { return b.notices.Load() == 1 })
}
