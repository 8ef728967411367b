package supervisor

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// This file asks the kernel about a Traefik's TCP connections. It reads none of their bytes.

// connection is an established TCP connection, as Traefik's end of it stands.
type connection struct {
	fd    int // Traefik's descriptor
	inode uint32
	port  int // the local one
	peer  netip.Addr

	read     uint64 // bytes that Traefik has taken from it
	segments uint32 // that have brought it any
	answered bool   // Traefik has written to it
	// The times since bytes last came and went, or since it was opened if none have.
	sinceReceived, sinceSent time.Duration
}

// connections returns those of a Traefik, to clients and to backends alike.
func (t *traefik) connections() ([]connection, error) {
	descriptors, err := os.ReadDir(t.procDir() + "/fd")
	if err != nil {
		return nil, err
	}
	fds := map[uint32]int{} // by inode
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(t.procDir() + "/fd/" + descriptor.Name()) // It may have been closed since.
		inode, err := strconv.ParseUint(strings.TrimSuffix(strings.TrimPrefix(target, "socket:["), "]"), 10, 32)
		if err == nil {
			fds[uint32(inode)], _ = strconv.Atoi(descriptor.Name()) // The kernel names it by its number.
		}
	}
	var own []connection
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		err := eachEstablished(family, func(c connection) {
			fd, has := fds[c.inode]
			if has {
				c.fd = fd
				own = append(own, c)
			}
		})
		if err != nil {
			return nil, fmt.Errorf("cannot list TCP connections: %w", err)
		}
	}
	return own, nil
}

// These are the kernel's inet_diag_req_v2, inet_diag_msg and the start of its tcp_info: see sock_diag(7).
type (
	diagRequest struct {
		Header                          unix.NlMsghdr
		Family, Protocol, Extensions, _ uint8
		States                          uint32
		_                               [48]byte
	}
	diagReply struct {
		Family              uint8
		_                   [3]byte
		Port, _             [2]byte // in network order
		_, Peer             [16]byte
		_                   [16]byte
		Unread, _, _, Inode uint32
	}
	tcpInfo struct {
		_                               [44]byte
		LastSent, _, LastReceived       uint32 // in milliseconds ago
		_                               [72]byte
		BytesReceived                   uint64
		_                               [16]byte
		DataSegmentsIn, DataSegmentsOut uint32
	}
)

// diagInfo is the type of the attribute that has a tcp_info.
const diagInfo = 2

// eachEstablished visits the pod's TCP connections of one address family.
func eachEstablished(family uint8, visit func(connection)) error {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request := diagRequest{Family: family, Protocol: unix.IPPROTO_TCP, Extensions: 1 << (diagInfo - 1), States: 1 << unix.BPF_TCP_ESTABLISHED}
	request.Header = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST | unix.NLM_F_DUMP}
	packet, _ := binary.Append(nil, binary.NativeEndian, request) // Its size is fixed.
	_, err = unix.Write(fd, packet)
	if err != nil {
		return err
	}
	for buffer := make([]byte, 32<<10); ; {
		n, err := unix.Read(fd, buffer)
		if err != nil {
			return err
		}
		messages, err := syscall.ParseNetlinkMessage(buffer[:n])
		if err != nil {
			return err
		}
		for _, message := range messages {
			if message.Header.Type != unix.SOCK_DIAG_BY_FAMILY {
				return diagOutcome(message.Data)
			}
			c, err := parseConnection(message.Data)
			if err != nil {
				return err
			}
			visit(c)
		}
	}
}

// diagOutcome reads the message that ends a list, which starts with zero or a negated errno.
func diagOutcome(data []byte) error {
	var code int32
	_, err := binary.Decode(data, binary.NativeEndian, &code)
	if code < 0 {
		return syscall.Errno(-code)
	}
	return err
}

func parseConnection(data []byte) (connection, error) {
	var reply diagReply
	n, err := binary.Decode(data, binary.NativeEndian, &reply)
	if err != nil {
		return connection{}, err
	}
	var info tcpInfo
	_, err = binary.Decode(attribute(data[n:], diagInfo), binary.NativeEndian, &info)
	peer := netip.AddrFrom16(reply.Peer).Unmap()
	if reply.Family == unix.AF_INET {
		peer = netip.AddrFrom4([4]byte(reply.Peer[:]))
	}
	return connection{
		inode: reply.Inode, port: int(binary.BigEndian.Uint16(reply.Port[:])), peer: peer,
		read: info.BytesReceived - min(uint64(reply.Unread), info.BytesReceived), segments: info.DataSegmentsIn, answered: info.DataSegmentsOut > 0,
		sinceReceived: time.Duration(info.LastReceived) * time.Millisecond, sinceSent: time.Duration(info.LastSent) * time.Millisecond,
	}, err
}

// attribute returns the value of the netlink attribute of this type, if there is one.
func attribute(data []byte, wanted uint16) []byte {
	for len(data) >= unix.SizeofRtAttr {
		size, kind := int(binary.NativeEndian.Uint16(data)), binary.NativeEndian.Uint16(data[2:])
		if size < unix.SizeofRtAttr || size > len(data) {
			break
		}
		if kind == wanted {
			return data[unix.SizeofRtAttr:size]
		}
		data = data[min((size+3)&^3, len(data)):]
	}
	return nil
}

// hangUp ends connections of a process, which then finds that their clients have left.
// A parent needs no capability to borrow its child's descriptors, but a container
// runtime's seccomp profile may forbid it.
func hangUp(pid int, connections []connection) error {
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return err
	}
	defer unix.Close(process)
	for _, c := range connections {
		fd, err := unix.PidfdGetfd(process, c.fd, 0)
		if errors.Is(err, unix.EBADF) {
			continue // It has been closed since.
		} else if err != nil {
			return err
		}
		var file unix.Stat_t
		if unix.Fstat(fd, &file) == nil && uint32(file.Ino) == c.inode { // The number may be another connection's by now.
			_ = unix.Shutdown(fd, unix.SHUT_RDWR) // It fails only if the client has left.
		}
		unix.Close(fd)
	}
	return nil
}
