package supervisor

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

var someDoors = map[int]door{80: {balancers: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}}, 5432: {raw: true}}

func TestWhichClientsAreMute(t *testing.T) {
	balancer, stranger := netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("192.0.2.1")
	for name, c := range map[string]struct {
		connection
		mute bool
	}{
		"it has sent nothing":               {connection{port: 80}, true},
		"its backend is to speak first":     {connection{port: 5432}, false},
		"it is a connection to a backend":   {connection{port: 40000}, false},
		"a PROXY header":                    {connection{port: 80, peer: balancer, read: 28, segments: 1}, true},
		"a PROXY header and then a request": {connection{port: 80, peer: balancer, read: 70, segments: 2}, false},
		"a PROXY header with a request":     {connection{port: 80, peer: balancer, read: 108, segments: 1}, false},
		"a short request":                   {connection{port: 80, peer: stranger, read: 28, segments: 1}, false},
		"one that has been answered":        {connection{port: 80, peer: balancer, read: 70, segments: 1, answered: true}, false},
	} {
		assert.Equal(t, c.mute, len(takeCensus([]connection{c.connection}, someDoors).mute) == 1, name)
	}
}

func TestWhichClientsSeemStalled(t *testing.T) {
	first := connection{port: 80, read: 20, sinceSent: time.Minute}
	later := connection{port: 80, read: 200, answered: true, sinceSent: time.Hour}
	idle := connection{port: 80, read: 200, answered: true, sinceSent: 3 * time.Minute}
	young, backend := connection{port: 80, read: 20, sinceSent: time.Second}, connection{port: 40000}
	stalled := func(all ...connection) int {
		return takeCensus(all, someDoors).stalled(usualPace.stall, usualPace.keepAlive)
	}
	assert.Equal(t, 2, stalled(first, later, idle, young))
	assert.Equal(t, 1, stalled(first, later, backend), "one of them may be waiting for that backend")
	assert.Zero(t, stalled(idle, backend))
}
