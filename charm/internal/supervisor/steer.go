package supervisor

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/holdfast-ingress/holdfast/internal/poll"
)

// Nothing in this file needs a capability.

// scoutAddress is where the supervisor's own connections come from.
var scoutAddress = net.IPv4(127, 0, 0, 254)

// attract has the kernel give the port's new connections to this socket. If
// scouted is not nil, the supervisor's own go to that one.
func (s *socket) attract(scouted *socket) error {
	program := []unix.SockFilter{{Code: unix.BPF_RET | unix.BPF_K, K: uint32(s.index)}}
	if scouted != nil {
		const sourceAddress = 1<<32 - 0x100000 + 12 // SKF_NET_OFF, and the place in an IPv4 header
		ip := scoutAddress.To4()
		program = append([]unix.SockFilter{
			{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: sourceAddress},
			{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, Jf: 1, K: uint32(ip[0])<<24 | uint32(ip[1])<<16 | uint32(ip[2])<<8 | uint32(ip[3])},
			{Code: unix.BPF_RET | unix.BPF_K, K: uint32(scouted.index)},
		}, program...)
	}
	return attach(s.fd, unix.SO_ATTACH_REUSEPORT_CBPF, program)
}

// setShut has the kernel drop all that arrives for a socket, or ends that. A TCP
// client is not refused by a shut socket: it tries again each second or so.
//
// Recent kernels want CAP_NET_ADMIN for a filter on a TCP socket. So a TCP socket
// demands the highest time to live instead, which no packet has once it has been
// routed to a pod, and which no system's default is on loopback.
func setShut(fd int, udp, shut bool) error {
	switch {
	case udp && shut:
		return attach(fd, unix.SO_ATTACH_FILTER, []unix.SockFilter{{Code: unix.BPF_RET | unix.BPF_K}})
	case udp:
		return unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_DETACH_FILTER, 0)
	}
	least := 0
	if shut {
		least = 255
	}
	family, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_DOMAIN)
	if err == nil && family == unix.AF_INET6 { // Such a socket takes IPv4 as well.
		err = unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_MINHOPCOUNT, least)
	}
	return errors.Join(err, unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_MINTTL, least))
}

// admit lets clients reach a socket that was shut.
func (s *socket) admit() error { return setShut(s.fd, s.udp, false) }

func attach(fd, option int, program []unix.SockFilter) error {
	return unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, option, &unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]})
}

// checkSteering returns why this kernel will not steer connections, if it will
// not. It makes real connections, since a sandbox such as gVisor reports success
// for options that it ignores.
func checkSteering(loopback string, attract func(usual, scouted *socket) error) error {
	g := &group{endpoint: endpoint{ip: loopback}}
	defer g.close()
	usual, scouted, err := g.takePair()
	if err == nil {
		err = errors.Join(usual.admit(), scouted.admit(), attract(usual, scouted))
	}
	// Unsteered, a connection goes to either socket, so luck passes once in 2^32.
	for round := 0; round < 16 && err == nil; round++ {
		err = errors.Join(usual.receives(nil), scouted.receives(scoutAddress))
	}
	if err != nil {
		return fmt.Errorf("the kernel does not let connections be steered: %w", err)
	}
	return nil
}

// takePair opens two sockets on a port that the kernel chooses.
func (g *group) takePair() (first, second *socket, _ error) {
	first, err := g.take()
	if err != nil {
		return nil, nil, err
	}
	address, err := unix.Getsockname(first.fd)
	switch address := address.(type) {
	case *unix.SockaddrInet4:
		g.Number = address.Port
	case *unix.SockaddrInet6:
		g.Number = address.Port
	default:
		return nil, nil, fmt.Errorf("cannot tell a socket's port: %w", err)
	}
	second, err = g.take()
	return first, second, err
}

// receives connects to the socket's port from an address, or from any if that is
// nil, and returns an error unless the connection arrives at this socket.
func (s *socket) receives(from net.IP) error {
	const patience = 5 * time.Second
	dialer := net.Dialer{Timeout: patience, LocalAddr: &net.TCPAddr{IP: from}}
	conn, err := dialer.Dial("tcp", s.group.address())
	if err != nil {
		return err
	}
	defer conn.Close()
	reached := -1
	poll.Pace{First: time.Millisecond, Longest: 10 * time.Millisecond}.Within(patience, func() bool {
		reached = slices.IndexFunc(s.group.sockets, (*socket).queued)
		return reached >= 0
	})
	if reached != s.index {
		return errors.New("a connection did not go where it was steered")
	}
	s.discardQueue()
	return nil
}
