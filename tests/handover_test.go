package tests_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/canonical/pebble/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
)

// stream is a TCP connection to a backend that echoes lines.
type stream struct {
	net.Conn
	lines *bufio.Reader
}

// openStream connects, sends any preamble, and waits for the backend to speak.
func (v visitor) openStream(address string, preamble ...byte) stream {
	v.site.Helper()
	conn, err := v.dial(context.Background(), "tcp", address)
	require.NoError(v.site, err)
	v.site.Cleanup(func() { conn.Close() })
	_, err = conn.Write(preamble)
	require.NoError(v.site, err)
	s := stream{conn, bufio.NewReader(conn)}
	_, err = s.lines.ReadString('\n')
	require.NoError(v.site, err, "the backend's greeting")
	return s
}

func (s stream) echoes() error {
	_ = s.SetDeadline(time.Now().Add(patience))
	if _, err := io.WriteString(s, "still here\n"); err != nil {
		return err
	}
	_, err := s.lines.ReadString('\n')
	return err
}

// underLoad fails the test if a request of several clients fails while f runs.
func (s *site) underLoad(url string, pick func() (*testbed.Pod, error), f func()) {
	s.Helper()
	stop := testbed.Load{URL: url, Port: httpPort, Pick: pick, Fresh: 2, KeepAlive: 2, Pause: 20 * time.Millisecond}.Start(s)
	f()
	tally := stop()
	assert.Positive(s, tally.Sent)
	assert.Zero(s, tally.Lost, "of %d requests; the first: %v", tally.Sent, tally.First)
}

func TestStaticChangesLoseNothing(t *testing.T) {
	s := deploy(newStory(t), 3)
	v, pod := s.visitor(), s.edge.Pod(0)
	shop, db := s.ingress("shop", 1), s.perUnit("db", "tcp", 1, 5432)
	url, open := shop.url(), v.openStream(db.urls()["db/0"])
	step := func(name string, f func()) { s.step(name, func() { s.underLoad(url, pod.Pick, f) }) }

	step("a port comes and goes", func() {
		cache := s.perUnit("cache", "tcp", 1, 6379)
		name, err := v.greeting(cache.urls()["cache/0"])
		assert.Equal(s, "cache/0", name, "it is served as soon as it is published: %v", err)
		cache.leave()
	})

	step("options change", func() {
		starts := pod.TraefikStarts()
		s.configure(harness.Config{"log_level": "debug", "access_log": true})
		s.configure(harness.Config{"log_level": "info", "trusted_proxies": "192.0.2.0/24"})
		assert.Equal(s, starts+2, pod.TraefikStarts())
	})

	step("a new Traefik does not come up", func() {
		// The supervisor keeps each Traefik's files here.
		dir := pod.Path("/etc/holdfast/run/traefik")
		for attempt := range 2 { // The write of the new options to the table brings a second hook.
			require.NoError(s, os.WriteFile(filepath.Join(dir, fmt.Sprint(pod.TraefikStarts()+1+attempt)), nil, 0o600))
		}
		s.edge.Configure(harness.Config{"access_log": false})
		s.edge.Settle()
		s.isWaiting("the old one serves on", "not a directory")
		s.updateStatus()
		s.isActive()
	})

	step("the first Traefik stays for its stream, and no longer", func() {
		s.eventually(func() error { return unless(pod.Traefiks() == 2, "%d Traefiks run", pod.Traefiks()) })
		assert.NoError(s, open.echoes())
		supervisors := pod.Memory("supervise")
		require.Len(s, supervisors, 1)
		assert.Less(s, supervisors[0].Resident, int64(30e6))
		open.Close()
		s.eventually(func() error { return unless(pod.Traefiks() == 1, "%d Traefiks run", pod.Traefiks()) })
	})

	s.step("Traefik crashes, and clients wait for the next", func() {
		starts := pod.TraefikStarts()
		pod.KillTraefik()
		s.eventually(func() error { return unless(pod.TraefikStarts() > starts, "none has started") })
		r, err := v.get(url)
		require.NoError(s, err)
		assert.Equal(s, http.StatusOK, r.Status)
	})

	s.step("the supervisor is killed, and needs no hook", func() {
		starts := pod.TraefikStarts()
		require.NoError(s, pod.Pebble().SendSignal(&client.SendSignalOptions{Signal: "SIGKILL", Services: []string{"traefik"}}))
		s.eventually(func() error { return unless(pod.TraefikStarts() > starts, "none has started") })
		v.reaches(url, "shop/0")
		assert.Equal(s, 1, pod.Traefiks())
	})
}

func TestAStreamThatIsCutForMemoryIsToldOf(t *testing.T) {
	s := deploy(newStory(t), 3)
	v, pod, db := s.visitor(), s.edge.Pod(0), s.perUnit("db", "tcp", 1, 5432)
	limit := pod.Path("/sys/fs/cgroup/memory.max")
	require.NoError(s, os.MkdirAll(filepath.Dir(limit), 0o700))
	require.NoError(s, os.WriteFile(limit, fmt.Append(nil, 24<<20), 0o600)) // Nothing enforces it.
	starts := pod.TraefikStarts()
	require.NoError(s, pod.Pebble().SendSignal(&client.SendSignalOptions{Signal: "SIGKILL", Services: []string{"traefik"}}))
	s.eventually(func() error { return unless(pod.TraefikStarts() > starts, "no supervisor has read the limit") })
	s.updateStatus()

	open := v.openStream(db.urls()["db/0"])
	s.configure(harness.Config{"log_level": "warn"})
	const told = "1 open connection was cut"
	s.eventually(func() error {
		pod.RelayNotices() // No other hook is due.
		s.edge.Settle()
		return unless(strings.Contains(fmt.Sprint(s.edge.Unit(0).Logs()), told), "Juju's log does not tell of it")
	})
	assert.Error(s, open.echoes())
	assert.Regexp(s, told+`(?s:.*)24\s+MiB`, s.act("explain", nil)["report"])
	assert.Equal(s, 1, strings.Count(fmt.Sprint(s.edge.Unit(0).Logs()), told))
}

func TestAPortInUseBlocksOnlyWhoAskedForIt(t *testing.T) {
	onBothTraefiks(t, func(st *story, traefik int) {
		s := deploy(st, traefik)
		v, url := s.visitor(), s.ingress("shop", 1).url()
		other, err := net.Listen("tcp", s.edge.Pod(0).Addr(7000))
		require.NoError(s, err)
		defer other.Close()
		var db *remote

		s.losesNothing(url, "an application asks for it", func() {
			db = s.perUnit("db", "tcp", 1, 7000)
			s.isBlocked("db", "7000")
			assert.Empty(s, db.urls())
			v.reaches(s.ingress("blog", 1).url(), "blog/0")
		})

		s.losesNothing(url, "the operator asks for it", func() {
			s.configure(harness.Config{"http_port": 7000})
			s.isBlocked("http_port", "7000")
			s.configure(harness.Config{"http_port": httpPort})
		})

		s.step("it is taken up once it is free", func() {
			other.Close()
			s.updateStatus()
			s.isActive()
			v.connects(db.urls()["db/0"], "db/0")
		})

		s.step("explain tells of restarts", func() {
			assert.Equal(s, traefik == 2, strings.Contains(s.act("explain", nil)["report"], "restarts Traefik"))
		})
	})
}

func TestANewPodServesWhatItCannotWriteOver(t *testing.T) {
	s := deploy(newStory(t), 3)
	pod, shop := s.edge.Pod(0), s.ingress("shop", 1)
	pod.KillPebble()
	late := s.offerIngress("late", 1)
	s.edge.Settle()
	pod.RestartPebble()
	restore := pod.FillStorage()
	s.edge.Settle()
	s.visitor().reaches(shop.url(), "shop/0")
	s.isWaiting("no space left")
	assert.Empty(s, late.url())

	restore()
	s.updateStatus()
	s.visitor().reaches(late.url(), "late/0")
}
