package bench

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/canonical/pebble/client"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
)

// This file measures what becomes of connections that are open when something changes.

const (
	streamPort  = 15432
	busyClients = 64
)

// evening is a site with one web application and one database.
type evening struct {
	*site
	shop, db  requirer
	shopURL   string
	handovers int
}

// ordeals each return how many of something there were, and how many came to harm.
var ordeals = []struct {
	name, counted string
	endure        func(*evening) (all, harmed int)
}{
	{"a TCP application grows by 12", "streams", (*evening).growDatabase},
	{"http_port changes, in 384Mi", "streams", (*evening).movePort},
	{"a client first speaks afterwards", "clients", (*evening).speakLate},
	{"a backend moves just afterwards", "GETs", (*evening).moveBackendAfterwards},
	{"the supervisor dies halfway", "changes", (*evening).killSupervisorHalfway},
	{"clients stall in their headers", "clients", (*evening).stall},
	{"5 handovers, 64 busy clients", "POSTs", (*evening).postThroughHandovers},
}

func (b *bench) streams() error {
	table := b.table("streams", "Open connections through a handover", "What happens", "Counted", "All", "Lost")
	for _, ordeal := range ordeals {
		err := b.withEvening(func(e *evening) {
			all, harmed := ordeal.endure(e)
			table.row(ordeal.name, ordeal.counted, all, harmed)
		})
		if err != nil {
			return err
		}
	}
	return b.withEvening(func(e *evening) {
		peak, cut := e.crowdMemory()
		table := b.table("streams", "Two handovers under load, at 1,000 routes in 512Mi", "Process", "Own memory")
		for i, traefik := range e.pod().Memory("--configFile") {
			table.row(fmt.Sprint("Traefik ", i+1), megabytes(traefik.Own))
		}
		table.row("the container, at its most", megabytes(peak))
		table.row("streams cut, of 2", cut)
	})
}

func (b *bench) withEvening(measure func(*evening)) error {
	return b.withSite(func(s *site) {
		e := &evening{site: s, shop: s.build(shape{endpoint: perApp, replicas: 1, apps: 1, units: 1})}
		e.db, e.shopURL = s.askForPort("db", streamPort), s.url("http", hostname, e.shop.Name())
		e.awaitOneTraefik()
		measure(e)
	})
}

func (e *evening) awaitOneTraefik() {
	e.await("one Traefik", func() bool { return e.pod().Traefiks() == 1 })
}

func (e *evening) handOver() {
	e.handovers++
	e.edge.Configure(harness.Config{"log_level": []string{"info", "warn"}[e.handovers%2]})
	e.settle()
}

func killSupervisor(pod *testbed.Pod) error {
	return pod.Pebble().SendSignal(&client.SendSignalOptions{Signal: "SIGKILL", Services: []string{"traefik"}})
}

// limitMemory shows the supervisor a limit, as its cgroup would. Nothing enforces it.
func (e *evening) limitMemory(mebibytes int) {
	file := e.pod().Path("/sys/fs/cgroup/memory.max")
	e.t.Must("make a cgroup's directory", os.MkdirAll(filepath.Dir(file), 0o700))
	e.t.Must("write a memory limit", os.WriteFile(file, fmt.Append(nil, mebibytes<<20), 0o600))
	starts := e.pod().TraefikStarts()
	e.t.Must("kill the supervisor", killSupervisor(e.pod()))
	e.await("another supervisor", func() bool { return e.pod().TraefikStarts() > starts })
	e.model.UpdateStatus()
	e.settle()
}

func (e *evening) connect(port int) net.Conn {
	conn, err := net.DialTimeout("tcp", e.pod().Door(port), patience)
	e.t.Must("connect", err)
	e.t.Cleanup(func() { conn.Close() })
	return conn
}

// ask sends text, and waits for a line.
func ask(conn net.Conn, text string) error {
	_ = conn.SetDeadline(time.Now().Add(aftermath))
	_, _ = io.WriteString(conn, text) // If this fails, so does the reading.
	_, err := bufio.NewReader(conn).ReadString('\n')
	return err
}

func (e *evening) openStream() net.Conn {
	conn := e.connect(streamPort)
	e.t.Must("hear the database's greeting", ask(conn, ""))
	return conn
}

// countCut waits for the old Traefiks to be dismissed, and tries each stream.
func countCut(streams []net.Conn) (all, cut int) {
	time.Sleep(aftermath)
	for _, stream := range streams {
		if ask(stream, "hello\n") != nil {
			cut++
		}
	}
	return len(streams), cut
}

func (e *evening) growDatabase() (all, cut int) {
	e.edge.Configure(harness.Config{"tcp_port_range": "20000-20199"})
	e.settle()
	var streams []net.Conn
	for n := 1; n <= 12; n++ {
		streams = append(streams, e.openStream())
		e.db.Scale(n + 1)
		e.db.relation.SetUnitBag(e.db.Unit(n), harness.Bag{
			"model": e.model.Name(), "name": fmt.Sprint("db/", n), "host": e.backend.Host, "port": strconv.Itoa(streamPort), "mode": "tcp",
		})
		e.settle()
	}
	return countCut(streams)
}

func (e *evening) movePort() (all, cut int) {
	e.limitMemory(384)
	var streams []net.Conn
	for range 20 {
		streams = append(streams, e.openStream())
	}
	e.edge.Configure(harness.Config{"http_port": httpPort + 1})
	e.settle()
	return countCut(streams)
}

// speakLate counts as lost a client that is neither answered nor closed.
func (e *evening) speakLate() (all, hung int) {
	e.openStream() // It keeps the old Traefik alive.
	early := []net.Conn{e.connect(httpPort), e.connect(httpPort), e.connect(httpPort)}
	e.handOver()
	time.Sleep(aftermath)
	for _, conn := range early {
		if os.IsTimeout(ask(conn, "GET "+e.shopURL+" HTTP/1.0\r\n\r\n")) {
			hung++
		}
	}
	return len(early), hung
}

func (e *evening) moveBackendAfterwards() (sent, lost int) {
	next := testbed.StartHTTP(e.t, "next", e.backend.Port)
	stop := testbed.Load{URL: e.shopURL, Port: httpPort, Pick: e.pod().Pick, KeepAlive: lossClients, Pause: 20 * time.Millisecond}.Start(e.t)
	e.handOver()
	e.setHost(e.shop, perApp, e.shop.Unit(0), next.Host)
	e.settle()
	e.await("the new backend", func() bool {
		reply, err := e.pod().Get(httpPort, e.shopURL)
		return err == nil && reply.Echo.Name == "next"
	})
	time.Sleep(100 * time.Millisecond) // for the requests that the old backend has in hand
	e.backend.Stop()
	time.Sleep(aftermath)
	tally := stop()
	return tally.Sent, tally.Lost
}

// killSupervisorHalfway takes trust from a range, and counts the change as lost if that is still believed.
func (e *evening) killSupervisorHalfway() (all, lost int) {
	const claimed = "192.0.2.5"
	e.edge.Configure(harness.Config{"trusted_proxies": "127.0.0.0/8"})
	e.settle()
	e.awaitOneTraefik()
	pod, killed := e.pod(), make(chan error, 1)
	go func() {
		for deadline := time.Now().Add(patience); pod.Traefiks() == 1 && time.Now().Before(deadline); {
			time.Sleep(2 * time.Millisecond)
		}
		killed <- killSupervisor(pod)
	}()
	e.edge.Configure(harness.Config{"trusted_proxies": "198.51.100.0/24"})
	for due := true; due && len(killed) == 0; { // No later hook is to mend it.
		due = e.model.Step()
	}
	e.t.Must("kill the supervisor", <-killed)
	time.Sleep(aftermath)

	request, err := http.NewRequestWithContext(e.t.Context(), http.MethodGet, e.shopURL, nil)
	e.t.Must("make a request", err)
	request.Header.Set("X-Forwarded-For", claimed)
	reply, err := pod.Client(httpPort, nil).Do(request)
	e.t.Must("send a request", err)
	defer reply.Body.Close()
	var echo testbed.Echo
	e.t.Must("read the backend's answer", json.NewDecoder(reply.Body).Decode(&echo))
	return 1, strings.Count(echo.Header.Get("X-Forwarded-For"), claimed)
}

// stall counts as lost a client that is still held after two minutes.
func (e *evening) stall() (all, held int) {
	var stalled []net.Conn
	for range 600 {
		conn := e.connect(httpPort)
		_, err := io.WriteString(conn, "GET / HTTP/1.1\r\n")
		e.t.Must("start a request", err)
		stalled = append(stalled, conn)
	}
	deadline := time.Now().Add(2 * time.Minute)
	for _, conn := range stalled {
		_ = conn.SetDeadline(deadline)
		_, err := io.Copy(io.Discard, conn)
		if os.IsTimeout(err) {
			held++
		}
	}
	return len(stalled), held
}

func (e *evening) postThroughHandovers() (sent, lost int) {
	stop := e.post(busyClients)
	for range 5 {
		e.handOver()
		time.Sleep(aftermath)
	}
	return stop()
}

// crowdMemory returns the most that the container's processes held, and the streams that were cut.
func (e *evening) crowdMemory() (peak int64, cut int) {
	sites, unused := map[string]any{}, []string{"http://" + e.backend.Host + ":8080", "http://" + e.backend.Host + ":8081"}
	for n := range 1000 {
		sites[fmt.Sprint("site", n)] = map[string]any{"host": fmt.Sprintf("s%d.example.test", n), "path": "/", "backends": unused}
	}
	routes, err := json.Marshal(sites)
	e.t.Must("encode the routes", err)
	e.edge.Configure(harness.Config{"routes": string(routes)})
	e.settle()
	e.limitMemory(512)

	stopPosting, stopWatching := e.post(busyClients), e.watchMemory()
	var streams []net.Conn
	for range 2 {
		streams = append(streams, e.openStream())
		time.Sleep(aftermath)
		e.handOver()
	}
	_, cut = countCut(streams)
	stopPosting()
	return stopWatching(), cut
}
