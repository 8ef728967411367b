package supervisor

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/internal/admission"
	"github.com/holdfast-ingress/holdfast/internal/confine"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == Command {
		log.Fatal(Main(pod.Pod{}, os.Args[2:]))
	}
	m.Run()
}

const (
	webPort, streamPort, otherPort = 8080, 5432, 6379
	patience                       = time.Minute
)

// bed is a supervisor of real Traefiks, with a web route and a TCP route.
type bed struct {
	*testing.T
	ip     string
	config traefikcfg.Config
	client Client
	stop   func() // sends SIGTERM, and waits
	// edit changes the static configuration in ways that traefikcfg would not.
	edit func(string) string

	mu  sync.Mutex
	log bytes.Buffer
}

func (b *bed) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.log.Write(line)
}

func (b *bed) logged() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.log.String()
}

func newBed(t *testing.T, major int, adjust ...func(*options)) *bed {
	t.Setenv("PATH", filepath.Dir(testbed.Program(t, fmt.Sprintf("traefik%d/bin/traefik", major))))
	dir, err := os.MkdirTemp("", "supervisor-") //nolint:usetesting // The test's own is too long for a socket.
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	b := &bed{T: t, ip: testbed.Address(t), client: Client(dir + "/socket"), edit: func(s string) string { return s }}
	web, stream := testbed.StartHTTP(t, "web", 0), testbed.StartTCP(t, "stream", 0)
	b.config = traefikcfg.Config{
		Major: major, HTTPPort: webPort, HTTPSPort: 8443,
		Routes: []traefikcfg.Route{
			{Name: "web", Backends: []string{web.Host}, Port: web.Port, Scheme: "http"},
			{Name: "stream", Backends: []string{stream.Host}, Port: stream.Port, ListenPort: streamPort},
		},
		Process: traefikcfg.Process{
			DynamicFile: dir + "/routes.yaml", ListenIP: b.ip, APIAddress: b.address(traefikcfg.APIPort), DrainTimeout: pod.DrainLimit,
		},
	}
	o := options{socket: string(b.client), dir: dir + "/run", cgroupDir: dir, loopback: b.ip, output: b, pace: usualPace}
	o.linger, o.lameDuck, o.stop = 500*time.Millisecond, 0, 2*time.Second
	if major < 3 {
		o.restarts = "it is too old"
	}
	for _, f := range adjust {
		f(&o)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, confine.Run(func() error { return run(ctx, o) })) })
	b.stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(func() {
		if b.stop(); t.Failed() {
			t.Log(b.logged())
		}
	})
	b.handOver()
	return b
}

func (b *bed) address(port int) string { return net.JoinHostPort(b.ip, strconv.Itoa(port)) }

func (b *bed) writeRoutes() {
	routes, _, err := b.config.Dynamic()
	require.NoError(b, err)
	file := b.config.Process.DynamicFile
	require.NoError(b, os.WriteFile(file+".new", routes, 0o600))
	require.NoError(b, os.Rename(file+".new", file))
}

// order does what a hook does for a new static configuration.
func (b *bed) order() (_ Status, digest string) {
	_, err := b.client.Await(Order{Hold: true}, patience)
	require.NoError(b, err)
	b.writeRoutes()
	static, err := b.config.Static()
	require.NoError(b, err)
	text := b.edit(string(static))
	status, err := b.client.Await(Order{Static: text, Afresh: true}, patience)
	require.NoError(b, err)
	return status, Digest([]byte(text))
}

func (b *bed) handOver() Status {
	b.Helper()
	status, digest := b.order()
	require.Equal(b, digest, status.Serving, status.Failure)
	return status
}

func (b *bed) status() Status {
	status, err := b.client.Send(Order{})
	require.NoError(b, err)
	return status
}

func (b *bed) eventually(what string, done func() bool) {
	b.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		require.True(b, time.Now().Before(deadline), "waited for %s", what)
	}
}

// get makes a request on a connection of its own, and returns the status or the error.
func (b *bed) get(path string) string {
	web := http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}
	reply, err := web.Get("http://" + b.address(webPort) + path)
	if err != nil {
		return err.Error()
	}
	defer reply.Body.Close()
	return strconv.Itoa(reply.StatusCode)
}

// flow repeats an exchange from four clients. stop returns a count of each outcome.
func flow(exchange func() string) (stop func() map[string]int) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*patience)
	var mu sync.Mutex
	var clients sync.WaitGroup
	outcomes := map[string]int{}
	for range 4 {
		clients.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
				outcome := exchange()
				mu.Lock()
				outcomes[outcome]++
				mu.Unlock()
			}
		})
	}
	return func() map[string]int {
		cancel()
		clients.Wait()
		return outcomes
	}
}

func (b *bed) losesNothing(exchange func() string, want string) (check func()) {
	stop := flow(exchange)
	return func() {
		b.Helper()
		outcomes := stop()
		assert.Equal(b, map[string]int{want: max(1, outcomes[want])}, outcomes)
	}
}

func (b *bed) getWeb() string { return b.get("/web") }

// greeting returns the name of the backend behind a TCP port, or the error.
func (b *bed) greeting(port int) string {
	conn, err := net.DialTimeout("tcp", b.address(port), patience)
	if err != nil {
		return err.Error()
	}
	defer conn.Close()
	return readLine(conn)
}

func readLine(conn net.Conn) string {
	_ = conn.SetDeadline(time.Now().Add(patience))
	line, err := bufio.NewReader(conn).ReadString('\n')
	if err != nil {
		return err.Error()
	}
	return strings.TrimSpace(line)
}

func (b *bed) openStream() net.Conn {
	conn, err := net.Dial("tcp", b.address(streamPort))
	require.NoError(b, err)
	b.Cleanup(func() { conn.Close() })
	require.Equal(b, "stream", readLine(conn))
	return conn
}

func alive(stream net.Conn) bool {
	_, err := io.WriteString(stream, "hello\n")
	return err == nil && readLine(stream) == "hello"
}

// crash kills the Traefiks of this test, which are the children of its threads.
func (b *bed) crash() {
	lists, _ := filepath.Glob("/proc/self/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			pid, err := strconv.Atoi(child)
			require.NoError(b, err)
			require.NoError(b, syscall.Kill(pid, syscall.SIGKILL))
		}
	}
}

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

func TestOldTraefiksAreBounded(t *testing.T) {
	b := newBed(t, 3, func(o *options) {
		require.NoError(t, os.WriteFile(o.cgroupDir+"/memory.max", fmt.Append(nil, 512*mebibyte), 0o600))
		o.settle, o.idle = time.Second, 600*time.Millisecond
	})
	crowd := []net.Conn{b.openStream(), b.openStream()}
	b.handOver()
	lone := b.openStream()
	b.handOver()
	last := b.openStream()
	assert.Equal(t, 2, b.handOver().Draining)
	assert.False(t, alive(lone), "the Traefik with the fewest connections makes room")
	assert.True(t, alive(crowd[0]) && alive(crowd[1]) && alive(last))
}

func TestADrainEnds(t *testing.T) {
	t.Run("at its limit", func(t *testing.T) {
		b := newBed(t, 3, func(o *options) { o.drain = time.Second })
		stream := b.openStream()
		b.handOver()
		b.eventually("the stream to be cut", func() bool { return !alive(stream) })
	})
	t.Run("when Traefik waits for a client that has left", func(t *testing.T) {
		b := newBed(t, 3, func(o *options) { o.idle = 600 * time.Millisecond })
		late, err := net.Dial("tcp", b.address(webPort))
		require.NoError(t, err)
		b.handOver()
		b.eventually("the old Traefik to be told", func() bool { return strings.Contains(b.logged(), "Stopping server") })
		time.Sleep(200 * time.Millisecond) // for it to close its listeners
		_, err = io.WriteString(late, "GET /web HTTP/1.0\r\n\r\n")
		require.NoError(t, err)
		late.Close()
		b.eventually("the old Traefik to exit", func() bool { return b.status().Draining == 0 })
	})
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
