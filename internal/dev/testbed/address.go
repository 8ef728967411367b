package testbed

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
)

// reserveAddress claims a loopback address until the closer is closed. The
// claim is a bound UDP port, which other processes see and which ends with
// this one. 127.0 is left to the machine, and 127.1 to the harness.
func reserveAddress() (string, io.Closer, error) {
	var err error
	for range 20 {
		ip := fmt.Sprintf("127.%d.%d.%d", 2+rand.IntN(250), rand.IntN(256), 1+rand.IntN(254))
		var claim net.PacketConn
		if claim, err = net.ListenPacket("udp4", ip+":18099"); err == nil {
			return ip, claim, nil
		}
	}
	return "", nil, err
}

// Address returns a loopback address that no other test uses, in any process.
func Address(t T) string {
	t.Helper()
	ip, claim, err := reserveAddress()
	must(t, "reserve a loopback address", err)
	t.Cleanup(func() { claim.Close() })
	return ip
}
