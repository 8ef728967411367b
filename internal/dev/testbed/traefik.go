package testbed

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// Traefik is a real one on a loopback address of its own, with no charm or Pebble
// around it. It is for finding out what a configuration does.
type Traefik struct {
	IP      string
	t       T
	dir     string
	process *process
	static  string
}

// minors and patches are those of the versions in tools.mk.
var minors, patches = map[int]int{2: 11, 3: 7}, map[int]int{2: 2, 3: 1}

// NewTraefik returns one that starts with its first [Traefik.Load], and a
// configuration for it with no routes. major is 2 or 3.
func NewTraefik(t T, major int) (*Traefik, traefikcfg.Config) {
	t.Helper()
	dir, err := os.MkdirTemp("", "traefik-")
	must(t, "make a directory", err)
	tr := &Traefik{IP: Address(t), t: t, dir: dir}
	t.Cleanup(func() {
		if tr.process.end(syscall.SIGKILL); t.Failed() {
			t.Logf("Traefik's log ends:\n%s", tail(filepath.Join(dir, "log")))
		}
		must(t, "remove a directory", os.RemoveAll(dir))
	})
	return tr, traefikcfg.Config{
		Major: major, Minor: minors[major], Patch: patches[major], Host: "gw.test", HTTPPort: 8080, HTTPSPort: 8443,
		Process: traefikcfg.Process{
			DynamicFile: filepath.Join(dir, "dynamic.yaml"), ListenIP: tr.IP, LogLevel: "warn",
			APIAddress: net.JoinHostPort(tr.IP, strconv.Itoa(traefikcfg.APIPort)),
		},
	}
}

// Load returns once Traefik serves the configuration. It restarts Traefik if it must.
func (tr *Traefik) Load(c *traefikcfg.Config) {
	t := tr.t
	t.Helper()
	dynamic, receipt, err := c.Dynamic()
	must(t, "make the dynamic configuration", err)
	static, err := c.Static()
	must(t, "make the static configuration", err)
	must(t, "write the dynamic configuration", os.WriteFile(c.Process.DynamicFile+"~", dynamic, 0o600))
	must(t, "replace the dynamic configuration", os.Rename(c.Process.DynamicFile+"~", c.Process.DynamicFile))
	if string(static) != tr.static {
		tr.process.end(syscall.SIGKILL)
		file := filepath.Join(tr.dir, "static.yaml")
		must(t, "write the static configuration", os.WriteFile(file, static, 0o600))
		cmd := exec.Command(Program(t, fmt.Sprintf("traefik%d/bin/traefik", c.Major)), "--configFile", file)
		cmd.Env = []string{"GOGC=200"} // as in a container with no memory limit, and no proxy
		tr.process, err = startProcess(cmd, filepath.Join(tr.dir, "log"), syscall.SIGKILL)
		must(t, "start Traefik", err)
		tr.static = string(static)
	}
	client := tr.Client("", nil)
	defer client.CloseIdleConnections()
	must(t, "load the configuration", tr.process.await(func() error {
		reply, err := client.Get("http://" + c.Process.APIAddress + receipt)
		if err != nil {
			return err
		}
		if reply.Body.Close(); reply.StatusCode != http.StatusOK {
			return fmt.Errorf("its API answers %s", reply.Status)
		}
		return nil
	}))
	// The API is one entry point, and Traefik switches them over one after another.
	time.Sleep(pollInterval)
}

// Output returns all that Traefik has logged.
func (tr *Traefik) Output() string {
	text, err := os.ReadFile(filepath.Join(tr.dir, "log"))
	must(tr.t, "read Traefik's log", err)
	return string(text)
}

// PID returns the ID of Traefik's process.
func (tr *Traefik) PID() int { return tr.process.cmd.Process.Pid }

// Client returns one that sends every request to this Traefik, on its URL's port,
// and follows no redirect. source is a loopback address to connect from, or empty.
func (tr *Traefik) Client(source string, config *tls.Config) *http.Client {
	var dialer net.Dialer
	if source != "" {
		dialer.LocalAddr = &net.TCPAddr{IP: net.ParseIP(source)}
	}
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		_, port, err := net.SplitHostPort(address)
		if err != nil {
			return nil, err
		}
		return dialer.DialContext(ctx, network, net.JoinHostPort(tr.IP, port))
	}
	return &http.Client{
		Transport:     &http.Transport{DialContext: dial, TLSClientConfig: config, MaxIdleConnsPerHost: 64, DisableCompression: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       10 * time.Second,
	}
}
