package supervisor

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Port is a port of the pod.
type Port struct {
	Number int  `json:"number"`
	UDP    bool `json:"udp,omitempty"`
}

func (p Port) network() string {
	if p.UDP {
		return "udp"
	}
	return "tcp"
}

func (p Port) String() string { return strconv.Itoa(p.Number) + "/" + p.network() }

// endpoint is a port on one address, or on all of them if ip is empty.
type endpoint struct {
	ip string
	Port
}

func (e endpoint) address() string { return net.JoinHostPort(e.ip, strconv.Itoa(e.Number)) }

// bound is a TCP listener or a UDP socket.
type bound interface {
	io.Closer
	syscall.Conn
}

// bind opens a socket, which prepare may set up before it takes the port.
func (e endpoint) bind(prepare func(fd int) error) (bound, error) {
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error { return control(raw, prepare) }}
	config.SetMultipathTCP(false) // The kernel does not steer such sockets.
	var socket io.Closer
	var err error
	if e.UDP {
		socket, err = config.ListenPacket(context.Background(), "udp", e.address())
	} else {
		socket, err = config.Listen(context.Background(), "tcp", e.address())
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return nil, errno // The caller names the port.
	} else if err != nil {
		return nil, err
	}
	return socket.(bound), nil
}

func control(raw syscall.RawConn, use func(fd int) error) (failure error) {
	if err := raw.Control(func(fd uintptr) { failure = use(int(fd)) }); err != nil {
		return err
	}
	return failure
}

// errProbed ends a probe once its socket has the port, before the socket would listen.
var errProbed = errors.New("the port can be bound")

// Probe returns why a port cannot be bound on an address, which is empty for all
// addresses, or nil if it can be. It never listens, so it takes no connection.
// Only [syscall.EADDRINUSE] means that something else has the port.
func Probe(ip string, port Port) error {
	_, err := endpoint{ip, port}.bind(func(fd int) error {
		unbound, err := unix.Getsockname(fd)
		if err != nil {
			return err
		}
		return cmp.Or(unix.Bind(fd, socketAddress(unbound, net.ParseIP(ip), port.Number)), errProbed)
	})
	if errors.Is(err, errProbed) {
		return nil
	}
	return err
}

// socketAddress returns an address in the family of like. A nil ip stands for all addresses.
func socketAddress(like unix.Sockaddr, ip net.IP, port int) unix.Sockaddr {
	if _, v4 := like.(*unix.SockaddrInet4); v4 {
		address := &unix.SockaddrInet4{Port: port}
		copy(address.Addr[:], ip.To4())
		return address
	}
	address := &unix.SockaddrInet6{Port: port}
	if !ip.IsUnspecified() {
		copy(address.Addr[:], ip)
	}
	return address
}

// socket is one Traefik's way in on one port.
type socket struct {
	file  *os.File
	fd    int
	udp   bool
	group *group
	index int  // its place in the group, as the kernel counts
	taken bool // A Traefik that has not exited has it.
}

// group is the sockets that share a port. None is closed before all are, since
// the kernel would then number the others anew.
type group struct {
	endpoint
	sockets []*socket
}

// take returns a shut socket that no Traefik has.
func (g *group) take() (*socket, error) {
	for _, s := range g.sockets {
		if !s.taken {
			s.taken = true
			s.discardQueue()
			return s, nil
		}
	}
	// Our sockets share their port, so they would also share it with a stranger's.
	if len(g.sockets) == 0 {
		if err := Probe(g.ip, g.Port); err != nil {
			return nil, err
		}
	}
	s, err := g.open()
	if err != nil {
		return nil, err
	}
	if g.sockets = append(g.sockets, s); s.index == 0 {
		if err := s.attract(nil); err != nil {
			g.close()
			return nil, err
		}
	}
	return s, nil
}

func (g *group) open() (*socket, error) {
	opened, err := g.bind(func(fd int) error {
		return errors.Join(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEPORT, 1), setShut(fd, g.UDP, true))
	})
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	raw, err := opened.SyscallConn()
	if err != nil {
		return nil, err
	}
	s := &socket{udp: g.UDP, group: g, index: len(g.sockets), taken: true}
	err = control(raw, func(fd int) (err error) {
		if s.fd, err = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0); err != nil {
			return err
		}
		// Go polls a file that it finds non-blocking, which would wake the
		// supervisor for every connection.
		_ = unix.SetNonblock(s.fd, false) // It fails only for a descriptor that is not open.
		s.file = os.NewFile(uintptr(s.fd), g.String())
		return unix.SetNonblock(s.fd, true)
	})
	return s, err
}

func (g *group) close() {
	for _, s := range g.sockets {
		s.file.Close()
		s.fd = -1
	}
	g.sockets = nil
}

// queued reports whether a connection or a datagram waits to be taken.
func (s *socket) queued() bool {
	ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(s.fd), Events: unix.POLLIN}}, 0)
	return ready > 0
}

// release takes a socket back from a Traefik that has exited.
func (s *socket) release() {
	if s.taken = false; s.fd >= 0 {
		_ = setShut(s.fd, s.udp, true) // It worked when the socket was opened.
		s.discardQueue()
	}
}

// discardQueue ends what no Traefik took. The next to have this socket would take
// it before it had its routes, and answer 404.
func (s *socket) discardQueue() {
	for {
		var err error
		if s.udp {
			_, _, err = unix.Recvfrom(s.fd, nil, unix.MSG_DONTWAIT)
		} else if conn, _, refused := unix.Accept4(s.fd, unix.SOCK_CLOEXEC); refused == nil {
			unix.Close(conn)
		} else {
			err = refused
		}
		if err != nil {
			return
		}
	}
}
