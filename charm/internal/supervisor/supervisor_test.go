package supervisor

import (
	"errors"
	"io"
	"log"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	pebbleplan "github.com/canonical/pebble/internals/plan"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/internal/confine"
)

// The tests in this file need no Traefik.

func TestSteeringIsProvenWithoutPrivilege(t *testing.T) {
	check := func(attract func(usual, scouted *socket) error) error {
		return confine.Run(func() error { return checkSteering("127.0.0.1", attract) })
	}
	assert.NoError(t, check((*socket).attract))
	ignored := func(_, _ *socket) error { return nil } // as under gVisor
	assert.ErrorContains(t, check(ignored), "did not go where it was steered")
}

func TestAClientOfAShutSocketWaitsToBeAdmitted(t *testing.T) {
	g := &group{endpoint: endpoint{ip: "127.0.0.1"}}
	defer g.close()
	var s *socket
	require.NoError(t, confine.Run(func() (err error) {
		s, _, err = g.takePair()
		return err
	}))
	_, err := net.DialTimeout("tcp", g.address(), 100*time.Millisecond)
	failure, _ := errors.AsType[net.Error](err)
	require.True(t, failure != nil && failure.Timeout(), "it is neither accepted nor refused: %v", err)
	assert.ErrorIs(t, Probe(g.ip, g.Port), syscall.EADDRINUSE)

	require.NoError(t, confine.Run(s.admit))
	assert.NoError(t, s.receives(nil))
}

func TestAProbeBindsTheAddressThatItIsGiven(t *testing.T) {
	for _, port := range []Port{{}, {UDP: true}} {
		assert.NoError(t, confine.Run(func() error { return Probe("127.0.0.1", port) }), port)
	}
	assert.ErrorIs(t, Probe("192.0.2.1", Port{}), syscall.EADDRNOTAVAIL)
}

// In a pod Traefik listens on all addresses, so its IPv4 clients are on IPv6 sockets.
func TestTheKernelTellsOfAClientOnADualStackSocket(t *testing.T) {
	listener, err := syscall.Socket(syscall.AF_INET6, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	require.NoError(t, err)
	defer syscall.Close(listener)
	loopback := netip.MustParseAddr("127.0.0.1")
	require.NoError(t, errors.Join(syscall.Bind(listener, &syscall.SockaddrInet6{Addr: loopback.As16()}), syscall.Listen(listener, 1)))
	address, err := syscall.Getsockname(listener)
	require.NoError(t, err)
	port := address.(*syscall.SockaddrInet6).Port
	conn, err := net.Dial("tcp", netip.AddrPortFrom(loopback, uint16(port)).String())
	require.NoError(t, err)
	defer conn.Close()
	accepted, _, err := syscall.Accept4(listener, syscall.SOCK_CLOEXEC)
	require.NoError(t, err)
	defer syscall.Close(accepted)
	_, err = io.WriteString(conn, "hello")
	require.NoError(t, err)
	_, err = syscall.Read(accepted, make([]byte, 2))
	require.NoError(t, err)

	self := &traefik{process: &os.Process{Pid: os.Getpid()}}
	var all []connection
	require.NoError(t, confine.Run(func() (err error) {
		all, err = self.connections()
		return err
	}))
	found := takeCensus(all, map[int]door{port: {}}).waiting
	require.Len(t, found, 1)
	assert.Equal(t, accepted, found[0].fd)
	assert.Equal(t, loopback, found[0].peer)
	assert.EqualValues(t, 2, found[0].read)
}

func TestOnlyTheServingTraefikFollowsTheRoutes(t *testing.T) {
	config := &static{}
	config.Providers.File.Filename = filepath.Join(t.TempDir(), "routes.yaml")
	require.NoError(t, os.WriteFile(config.Providers.File.Filename, []byte("{}"), 0o600))
	s := &supervisor{options: options{dir: t.TempDir(), pace: usualPace}, log: log.New(io.Discard, "", 0)}
	now := time.Now()
	load := func() *traefik {
		s.loading = &traefik{static: config, dir: t.TempDir(), process: idleProcess(t)}
		require.NoError(t, s.loading.linkRoutes())
		return s.loading
	}
	follows := func(which *traefik) bool {
		_, err := os.Stat(filepath.Join(which.routesLink(), "routes.yaml"))
		return err == nil
	}
	old := load()
	s.turn(now)
	s.obey(Order{Hold: true}, now)
	s.advance(now)
	assert.False(t, follows(old), "while it is held")
	s.advance(now.Add(s.hold + time.Second))
	assert.True(t, follows(old), "once the hold has lapsed")

	successor := load()
	s.turn(now)
	s.advance(now)
	assert.False(t, follows(old), "while it drains")
	assert.True(t, follows(successor))
}

// idleProcess stands for a Traefik with no connections.
func idleProcess(t *testing.T) *os.Process {
	cmd := exec.CommandContext(t.Context(), "sleep", "600")
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // It is killed.
	return cmd.Process
}

func TestPebbleStartsWithTheStoredCheckBesideTheImagesLayers(t *testing.T) {
	dir := t.TempDir()
	layers := filepath.Join(dir, "layers")
	require.NoError(t, os.Mkdir(layers, 0o700))
	for _, name := range []string{"000-base.yaml", "001-rock.yaml"} {
		require.NoError(t, os.WriteFile(filepath.Join(layers, name), []byte("summary: the image's"), 0o600))
	}
	for range 2 {
		require.NoError(t, storeRestartCheck(dir, pod.Pod{}))
		found, err := pebbleplan.ReadDir(layers)
		require.NoError(t, err)
		assert.Len(t, found.Layers, 3)
		assert.Equal(t, pebbleplan.ReadyLevel, found.Checks[ReadyCheck].Level)
	}
}

func TestMemoryLimit(t *testing.T) {
	for _, c := range []struct {
		file, text  string
		environment []string
		traefiks    int64 // in MiB
	}{
		{"memory.max", "max\n", []string{"GOGC=200"}, 0},
		{"memory/memory.limit_in_bytes", "9223372036854771712\n", []string{"GOGC=200"}, 0},
		{"memory.max", "209715200\n", []string{"GOGC=100", "GOMEMLIMIT=120MiB"}, 160},
		{"memory/memory.limit_in_bytes", "1073741824\n", []string{"GOGC=200", "GOMEMLIMIT=614MiB"}, 819},
		{"memory.max", "4294967296\n", []string{"GOGC=400", "GOMEMLIMIT=2457MiB"}, 3840},
	} {
		dir := t.TempDir()
		require.NoError(t, os.Mkdir(dir+"/memory", 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, c.file), []byte(c.text), 0o600))
		limit := readMemoryLimit(dir)
		assert.Equal(t, c.environment, limit.environment(), c.text)
		assert.Equal(t, c.traefiks, limit.forTraefiks()/mebibyte, c.text)
	}
}

func TestWhichVersionsAreHandedTheirSockets(t *testing.T) {
	for version, handed := range map[string]bool{"2.11.2": false, "3.3.6": false, "3.4.0": true, "3.10.1": true, "4.0.0": true, "dev": true} {
		assert.Equal(t, handed, tooOld(version) == "", version)
	}
}
