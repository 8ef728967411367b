package testbed

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/canonical/pebble/client"

	"github.com/holdfast-ingress/holdfast/harness"
)

const (
	container    = "traefik"
	socketPath   = "charm/containers/traefik/pebble.socket"
	storagePath  = "opt/traefik"
	pebblePath   = "charm/containers/traefik/pebble"
	accountPath  = "var/run/secrets/kubernetes.io/serviceaccount"
	maxSocketLen = 107
)

// Pod is where one unit's workload runs. Churn and restarts keep its address,
// so that traffic can keep flowing at it.
type Pod struct {
	Root string // stands for "/"
	IP   string

	t      T
	pods   *Pods
	unit   *harness.Unit
	log    string
	env    []string
	pebble *process
	client *client.Client
	doors  doors
	// noticed is when the last notice that was relayed to the charm occurred.
	noticed time.Time
}

func (ps *Pods) newPod(u *harness.Unit) *Pod {
	t := ps.t
	t.Helper()
	// Not t.TempDir, whose names are too long for a socket.
	dir, err := os.MkdirTemp("", "pod-")
	must(t, "make a pod", err)
	p := &Pod{Root: filepath.Join(dir, "root"), IP: Address(t), t: t, pods: ps, unit: u, log: filepath.Join(dir, "pebble.log")}
	t.Cleanup(func() {
		p.KillPebble()
		if t.Failed() {
			t.Logf("Pebble's log on %s ends:\n%s", u.Name(), tail(p.log))
		}
		must(t, "remove a pod", os.RemoveAll(dir))
	})
	if len(p.Path(socketPath)) > maxSocketLen {
		t.Fatalf("cannot make a pod: %s is too long for a socket; set TMPDIR to a shorter path", p.Path(socketPath))
	}
	p.client, err = client.New(&client.Config{Socket: p.Path(socketPath), DisableKeepAlive: true})
	must(t, "make Pebble's client", err)

	p.setenv("HOLDFAST_POD_ROOT", p.Root)
	p.setenv("HOLDFAST_POD_IP", p.IP)
	if ns := ps.options.Namespace; ns != nil {
		host, port, err := net.SplitHostPort(ns.API.server.Listener.Addr().String())
		must(t, "find the API server", err)
		p.setenv("KUBERNETES_SERVICE_HOST", host)
		p.setenv("KUBERNETES_SERVICE_PORT", port)
	}
	u.SetAddress(p.IP)
	return p
}

// setenv sets a variable for both the hooks and the workload container.
func (p *Pod) setenv(name, value string) {
	p.unit.SetEnv(name, value)
	p.env = append(p.env, name+"="+value)
}

// Path returns where a path of the pod is on this machine.
func (p *Pod) Path(path string) string { return filepath.Join(p.Root, path) }

// Addr returns the address of one of the pod's ports.
func (p *Pod) Addr(port int) string { return net.JoinHostPort(p.IP, strconv.Itoa(port)) }

// Pebble returns a client of the workload container's Pebble.
func (p *Pod) Pebble() *client.Client { return p.client }

// Ready is Juju's readiness probe of the workload's container.
func (p *Pod) Ready() bool {
	if !p.pebble.running() {
		return false
	}
	ready, _ := p.client.Health(&client.HealthOptions{Level: client.ReadyLevel}) // A probe that fails is not ready.
	return ready
}

// resetFiles leaves the pod with its storage, what Kubernetes mounts, and the top-level
// directories that are to be kept. An image may have no other, not even /tmp or a home.
func (p *Pod) resetFiles(keep ...string) error {
	keep = append(keep, storagePath, filepath.Dir(storagePath))
	for _, name := range []string{".", filepath.Dir(storagePath)} {
		entries, err := os.ReadDir(p.Path(name))
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
		for _, entry := range entries {
			path := filepath.Join(name, entry.Name())
			if !slices.Contains(keep, path) {
				if err := os.RemoveAll(p.Path(path)); err != nil {
					return err
				}
			}
		}
	}
	for _, dir := range []string{storagePath, pebblePath} {
		if err := os.MkdirAll(p.Path(dir), 0o755); err != nil {
			return err
		}
	}
	if ns := p.pods.options.Namespace; ns != nil {
		return ns.mountAccount(p.Path(accountPath))
	}
	return nil
}

func (p *Pod) startContainer(keep ...string) {
	p.t.Helper()
	must(p.t, "reset the pod's files", p.resetFiles(keep...))
	cmd := exec.Command(p.pods.pebble, "run", "--hold", "--verbose")
	cmd.Dir = p.Root
	cmd.Env = append([]string{
		"PEBBLE=" + p.Path(pebblePath), "PEBBLE_SOCKET=" + p.Path(socketPath),
		"PATH=" + p.pods.path, "TMPDIR=" + p.Path("tmp"), "HOME=" + p.Path("root"),
		"SSL_CERT_DIR=" + p.Path("etc/ssl/certs"), "SSL_CERT_FILE=" + p.Path("etc/ssl/certs/ca-certificates.crt"),
		// These count only if Traefik starts with no configuration of its own.
		"TRAEFIK_GLOBAL_CHECKNEWVERSION=false", "TRAEFIK_GLOBAL_SENDANONYMOUSUSAGE=false",
	}, p.env...)
	var err error
	// On SIGTERM Pebble stops its services, which SIGKILL would leave running.
	p.pebble, err = startProcess(cmd, p.log, syscall.SIGTERM)
	must(p.t, "start Pebble", err)
	must(p.t, "reach Pebble", p.pebble.await(func() error {
		// Pebble's client would retry by itself, but only four times a second.
		conn, err := net.Dial("unix", p.Path(socketPath))
		if err != nil {
			return err
		}
		conn.Close()
		_, err = p.client.SysInfo()
		return err
	}))
}

// Churn has the pod replaced as the model settles. All but its storage is lost.
func (p *Pod) Churn() { p.unit.Churn() }

// StopPebble stops the workload container gracefully, and leaves it stopped.
func (p *Pod) StopPebble() { p.pebble.end(syscall.SIGTERM) }

// KillPebble kills the workload container, Traefik included, and leaves it dead.
// The socket file stays, and refuses connections.
func (p *Pod) KillPebble() { p.pebble.end(syscall.SIGKILL) }

// RestartPebble replaces the workload container, which loses the layers that were added
// to it and all files but its storage and Juju's volume, where Pebble has its directory.
// The unit is then due pebble-ready.
func (p *Pod) RestartPebble() {
	p.t.Helper()
	p.KillPebble()
	p.startContainer("charm")
	p.unit.PebbleReady(container)
}

// HideSocket puts Pebble out of the charm's reach while Traefik keeps serving.
func (p *Pod) HideSocket() (restore func()) {
	p.t.Helper()
	socket := p.Path(socketPath)
	must(p.t, "hide Pebble's socket", os.Rename(socket, socket+".hidden"))
	return func() { must(p.t, "restore Pebble's socket", os.Rename(socket+".hidden", socket)) }
}

// CutPebbleAfter lets that many more requests through to Pebble. To the charm it
// then dies with one unanswered, while Traefik keeps serving. restore reports
// whether it came to that.
func (p *Pod) CutPebbleAfter(requests int) (restore func() (cut bool)) {
	p.t.Helper()
	var seen atomic.Int64
	relay := &http.Server{ReadHeaderTimeout: time.Minute}
	unhide := p.interpose(relay, func(w http.ResponseWriter, r *http.Request, pebble http.Handler) {
		// Notices are the agent's and the watcher's business, at any moment.
		if r.URL.Path != "/v1/notices" && seen.Add(1) > int64(requests) {
			_ = relay.Close()
			return
		}
		pebble.ServeHTTP(w, r)
	})
	return func() bool {
		unhide()
		return seen.Load() > int64(requests)
	}
}

// FillStorage has Pebble refuse every write to the pod's storage, as it does when
// that is full.
func (p *Pod) FillStorage() (restore func()) {
	p.t.Helper()
	return p.interpose(&http.Server{ReadHeaderTimeout: time.Minute}, func(w http.ResponseWriter, r *http.Request, pebble http.Handler) {
		// A write names its path ahead of the content.
		body := bufio.NewReader(r.Body)
		head, _ := body.Peek(600) // The body may be shorter.
		if r.URL.Path == "/v1/files" && bytes.Contains(head, []byte(`"write"`)) && bytes.Contains(head, []byte(`"path":"`+p.Path(storagePath))) {
			_, _ = io.Copy(io.Discard, body)
			_, _ = io.WriteString(w, `{"type": "sync", "result": [{"error": {"kind": "generic-file-error", "message": "no space left on device"}}]}`)
			return
		}
		r.Body = io.NopCloser(body)
		pebble.ServeHTTP(w, r)
	})
}

// interpose has a server of ours take the charm's requests to Pebble.
func (p *Pod) interpose(relay *http.Server, handle func(w http.ResponseWriter, r *http.Request, pebble http.Handler)) (restore func()) {
	p.t.Helper()
	socket, unhide := p.Path(socketPath), p.HideSocket()
	listener, err := net.Listen("unix", socket)
	must(p.t, "take the place of Pebble's socket", err)
	pebble := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: "localhost"}) },
		Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket+".hidden")
		}},
	}
	relay.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, pebble) })
	go relay.Serve(listener) //nolint:errcheck // it ends when it is closed
	return func() {
		_ = relay.Close()
		unhide()
	}
}

// FreezePebble has Pebble take connections and answer none, while Traefik keeps
// serving.
func (p *Pod) FreezePebble() (thaw func()) {
	p.t.Helper()
	must(p.t, "freeze Pebble", p.pebble.cmd.Process.Signal(syscall.SIGSTOP))
	return func() { must(p.t, "thaw Pebble", p.pebble.cmd.Process.Signal(syscall.SIGCONT)) }
}

// KillTraefik crashes Traefik. What follows is up to whatever started it.
func (p *Pod) KillTraefik() {
	if !p.pebble.running() || p.pebble.killSession(func(name string) bool { return name == "traefik" }) == 0 {
		p.t.Helper()
		p.t.Fatalf("cannot kill Traefik on %s: it is not running", p.unit.Name())
	}
}

// Traefiks counts the Traefiks that run in the pod.
func (p *Pod) Traefiks() int {
	return len(p.pebble.session(func(name string) bool { return name == "traefik" }))
}

// Memory is what a process holds, in bytes. Own leaves out the program's file, which
// all who run it share.
type Memory struct{ Resident, Own int64 }

// Memory returns that of each process in the pod whose command line has this text.
func (p *Pod) Memory(command string) (all []Memory) {
	for _, pid := range p.pebble.session(func(string) bool { return true }) {
		dir := "/proc/" + strconv.Itoa(pid)
		line, _ := os.ReadFile(dir + "/cmdline") // It may have just gone.
		sizes, _ := os.ReadFile(dir + "/statm")
		var size, resident, shared int64
		if _, err := fmt.Sscan(string(sizes), &size, &resident, &shared); err == nil && bytes.Contains(line, []byte(command)) {
			page := int64(os.Getpagesize())
			all = append(all, Memory{Resident: resident * page, Own: (resident - shared) * page})
		}
	}
	return all
}

// Log returns what Pebble and its services have printed, over all restarts.
func (p *Pod) Log() string {
	p.t.Helper()
	text, err := os.ReadFile(p.log)
	must(p.t, "read Pebble's log", err)
	return string(text)
}

var traefikStart = regexp.MustCompile(`(?m)\[pebble\] Service "[^"]+" starting: (\S*/)?traefik( |$)|supervisor: starting Traefik`)

// TraefikStarts counts the times that Pebble or the supervisor has started a Traefik to serve.
func (p *Pod) TraefikStarts() int { return len(traefikStart.FindAllStringIndex(p.Log(), -1)) }

// RelayNotices makes a hook due for each custom notice since the last call, as
// Juju's agent does by polling.
func (p *Pod) RelayNotices() {
	p.t.Helper()
	if _, err := os.Stat(p.Path(socketPath)); err != nil || !p.pebble.running() {
		return
	}
	notices, err := p.client.Notices(&client.NoticesOptions{Types: []client.NoticeType{client.CustomNotice}, After: p.noticed})
	must(p.t, "list Pebble's notices", err)
	for _, notice := range notices {
		p.unit.PebbleNotice(container, notice.Key)
		p.noticed = notice.LastRepeated
	}
}
