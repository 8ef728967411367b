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
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/internal/confine"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// This file has what the tests in traefik_test.go share.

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
	ip      string
	config  traefikcfg.Config
	client  Client
	options options
	stop    func() // sends SIGTERM, and waits
	notices atomic.Int32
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
	o.notify, o.hangUp = func() { b.notices.Add(1) }, hangUp
	o.linger, o.lameDuck, o.stop = 500*time.Millisecond, 0, 2*time.Second
	if major < 3 {
		o.restarts = "it is too old"
	}
	for _, f := range adjust {
		f(&o)
	}
	b.options = o
	b.run()
	t.Cleanup(func() {
		if b.stop(); t.Failed() {
			t.Log(b.logged())
		}
	})
	b.handOver()
	return b
}

// run starts a supervisor.
func (b *bed) run() {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(b, confine.Run(func() error { return run(ctx, b.options) })) })
	b.stop = func() {
		cancel()
		running.Wait()
	}
}

func (b *bed) address(port int) string { return net.JoinHostPort(b.ip, strconv.Itoa(port)) }

func (b *bed) writeRoutes() {
	routes, _, err := b.config.Dynamic()
	require.NoError(b, err)
	file := b.config.Process.DynamicFile
	require.NoError(b, os.WriteFile(file+".new", routes, 0o600))
	require.NoError(b, os.Rename(file+".new", file))
}

func (b *bed) static() string {
	static, err := b.config.Static()
	require.NoError(b, err)
	return b.edit(string(static))
}

// order does what a hook does for a new static configuration.
func (b *bed) order() (_ Status, digest string) {
	_, err := b.client.Await(Order{Hold: true}, patience)
	require.NoError(b, err)
	b.writeRoutes()
	text := b.static()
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

func (b *bed) openStream(preamble ...string) net.Conn {
	conn, err := net.Dial("tcp", b.address(streamPort))
	require.NoError(b, err)
	b.Cleanup(func() { conn.Close() })
	_, err = io.WriteString(conn, strings.Join(preamble, ""))
	require.NoError(b, err)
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

// visitor is a client's HTTP/1 connection.
type visitor struct {
	net.Conn
	replies *bufio.Reader
}

// connect opens a connection to the web port, and sends these bytes.
func (b *bed) connect(opening string) visitor {
	conn, err := net.Dial("tcp", b.address(webPort))
	require.NoError(b, err)
	b.Cleanup(func() { conn.Close() })
	_, err = io.WriteString(conn, opening)
	require.NoError(b, err)
	return visitor{conn, bufio.NewReader(conn)}
}

const (
	halfARequest = "GET /web HTTP/1.1\r\n"
	aRequest     = halfARequest + "Host: edge\r\n\r\n"
)

// send returns the status of the reply that follows, with " and close" if that is the
// connection's last. With no reply it returns "closed" or "hangs".
func (c visitor) send(text string) string {
	_ = c.SetDeadline(time.Now().Add(patience / 2))
	_, _ = io.WriteString(c, text) // If this fails, so does the reading.
	reply, err := http.ReadResponse(c.replies, nil)
	if os.IsTimeout(err) {
		return "hangs"
	} else if err != nil {
		return "closed"
	}
	defer reply.Body.Close()
	_, _ = io.Copy(io.Discard, reply.Body)
	if reply.Close {
		return strconv.Itoa(reply.StatusCode) + " and close"
	}
	return strconv.Itoa(reply.StatusCode)
}

func (b *bed) awaitDismissals(count int) {
	b.Helper()
	b.eventually("old Traefiks to be dismissed", func() bool { return strings.Count(b.logged(), "Stopping server") >= count })
	time.Sleep(200 * time.Millisecond) // for them to close their listeners
}

func (b *bed) awaitDraining(count int) {
	b.Helper()
	b.eventually(fmt.Sprint(count, " old Traefiks"), func() bool { return b.status().Draining == count })
}

// addSlowRoute serves /slow from a backend that reads a whole request, and answers once it is released.
func (b *bed) addSlowRoute() (arrived <-chan struct{}, release func()) {
	arrivals, released := make(chan struct{}, 100), make(chan struct{})
	backend := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		arrivals <- struct{}{}
		_, _ = io.Copy(io.Discard, r.Body)
		<-released
	}))
	release = sync.OnceFunc(func() { close(released) })
	b.Cleanup(func() {
		release()
		backend.CloseClientConnections()
		backend.Close()
	})
	at := backend.Listener.Addr().(*net.TCPAddr)
	b.config.Routes = append(b.config.Routes, traefikcfg.Route{Name: "slow", Backends: []string{at.IP.String()}, Port: at.Port, Scheme: "http"})
	b.writeRoutes()
	b.eventually("the route", func() bool { return b.shows("slow") })
	return arrivals, release
}

// shows reports whether the serving Traefik's API has a router with this in its name.
func (b *bed) shows(router string) bool {
	web := http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}
	reply, err := web.Get("http://" + b.config.Process.APIAddress + "/api/http/routers?search=" + router)
	require.NoError(b, err)
	defer reply.Body.Close()
	body, _ := io.ReadAll(reply.Body)
	time.Sleep(100 * time.Millisecond) // The API may have its routes before the other ports.
	return bytes.Contains(body, []byte(router))
}
