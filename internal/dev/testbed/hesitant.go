package testbed

import (
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/holdfast-ingress/holdfast/internal/poll"
)

// StartHesitant is [StartHTTP] for a backend that takes more than a second to accept each
// connection, as one with a full queue does. It drops a client's SYNs until then, so the
// connection opens at the kernel's next try, which is at 2 or 3 s.
func StartHesitant(t T, name string, port int) *Backend {
	t.Helper()
	listener, backend := listen(t, port)
	must(t, "silence a socket", attach(listener, admitting(nil)))
	serveHTTP(t, name, listener, backend)
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() {
		since := map[uint32]time.Time{}
		for poll.Sleep(ctx, 100*time.Millisecond) {
			var due []uint32
			for _, client := range connecting(backend) {
				if since[client].IsZero() {
					since[client] = time.Now()
				}
				if time.Since(since[client]) > time.Second {
					due = append(due, client)
				}
			}
			_ = attach(listener, admitting(due)) // It fails once the backend is stopped.
		}
	})
	t.Cleanup(func() {
		cancel()
		watching.Wait()
	})
	return backend
}

// connecting returns the ports of the sockets that wait for a backend to accept.
func connecting(backend *Backend) (ports []uint32) {
	const synSent = "02"
	address := fmt.Sprintf("%08X:%04X", binary.NativeEndian.Uint32(net.ParseIP(backend.Host).To4()), backend.Port)
	table, _ := os.ReadFile("/proc/net/tcp") // Without it no client is let in, and the test fails.
	for line := range strings.Lines(string(table)) {
		var ip, port uint32
		if fields := strings.Fields(line); fields[2] == address && fields[3] == synSent {
			_, _ = fmt.Sscanf(fields[1], "%X:%X", &ip, &port) // The kernel wrote it.
			ports = append(ports, port)
		}
	}
	return ports
}

// admitting returns a filter that drops every SYN but those from some ports.
func admitting(ports []uint32) []unix.SockFilter {
	const flags, syn = 13, 2 // in a TCP header, which starts with the source port
	pass := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: ^uint32(0)}
	program := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, K: flags}, {Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: syn, Jt: 1}, pass,
		{Code: unix.BPF_LD | unix.BPF_H | unix.BPF_ABS},
	}
	for _, port := range ports {
		program = append(program, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: port, Jf: 1}, pass)
	}
	return append(program, drop)
}

var drop = unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K}

// attach has a program decide which packets a listener gets.
func attach(listener net.Listener, program []unix.SockFilter) error {
	raw, err := listener.(*net.TCPListener).SyscallConn()
	if err != nil {
		return err
	}
	filter := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]} //nolint:gosec // The kernel refuses a long one.
	if closed := raw.Control(func(fd uintptr) {
		err = unix.SetsockoptSockFprog(int(fd), unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &filter)
	}); closed != nil {
		return closed
	}
	return err
}
