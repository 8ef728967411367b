package supervisor

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheOldTraefikWithTheFewestStreamsMakesRoom(t *testing.T) {
	b := newBed(t, 3, func(o *options) { o.mostOld, o.settle, o.idle = 2, time.Second, time.Hour })
	crowd := []net.Conn{b.openStream(), b.openStream()}
	b.handOver()
	lone := b.openStream()
	b.handOver()

	for range 5 {
		require.Equal(t, "200", b.connect("").send(aRequest))
	}
	b.handOver()
	b.awaitDraining(2)
	require.True(t, alive(lone), "idle connections are no streams")
	assert.Empty(t, b.status().Cuts)
	assert.Zero(t, b.notices.Load())

	crowd = append(crowd, b.openStream(), b.openStream())
	b.handOver()
	b.awaitDraining(2)
	assert.False(t, alive(lone))
	for _, stream := range crowd {
		assert.True(t, alive(stream))
	}
	b.eventually("a notice", func() bool { return b.notices.Load() == 1 })
	cuts := b.status().Cuts
	require.Len(t, cuts, 1)
	assert.Regexp(t, "^1 open connection was cut at .*, because only 2 old Traefiks may stay at once$", cuts[0].String())
	assert.False(t, cuts[0].Logged)
	status, err := b.client.Send(Order{Logged: cuts[0].At})
	require.NoError(t, err)
	assert.True(t, status.Cuts[0].Logged)
}

func TestOldTraefiksShareTheMemoryLimit(t *testing.T) {
	t.Run("they stay while they fit", func(t *testing.T) {
		b := newBed(t, 3, limitMemory(t, 384))
		var streams []net.Conn
		for range 3 {
			streams = append(streams, b.openStream())
			b.handOver()
		}
		b.awaitDismissals(3)
		time.Sleep(3 * b.options.grace)
		assert.True(t, alive(streams[0]) && alive(streams[1]) && alive(streams[2]))
	})
	t.Run("one that does not fit is cut", func(t *testing.T) {
		b := newBed(t, 3, limitMemory(t, 16))
		stream := b.openStream()
		b.handOver()
		b.awaitDraining(0)
		assert.False(t, alive(stream))
		assert.Contains(t, fmt.Sprint(b.status().Cuts), "memory limit of 16 MiB")
		assert.Equal(t, "200", b.getWeb())
	})
}

func TestADrainEndsAtItsLimit(t *testing.T) {
	b := newBed(t, 3, func(o *options) { o.drain = time.Second })
	stream := b.openStream()
	b.handOver()
	b.eventually("the stream to be cut", func() bool { return !alive(stream) })
	assert.Contains(t, fmt.Sprint(b.status().Cuts), "may stay for only 1s")
}

func TestClientsThatStallAreShed(t *testing.T) {
	b := newBed(t, 3, func(o *options) { o.stall, o.mostStalled, o.drain = 2*time.Second, 10, time.Millisecond })
	arrived, release := b.addSlowRoute()
	stream := b.openStream()
	var uploads []visitor
	for range 12 {
		uploads = append(uploads, b.connect("POST /slow HTTP/1.1\r\nHost: edge\r\nContent-Length: 4\r\n\r\nab"))
		<-arrived
	}
	assert.Equal(t, "closed", b.connect("").send(""), "a client that says nothing")
	require.NotContains(t, b.logged(), "renewed", "slow uploads are no cause")

	var stalled []visitor
	for range 15 {
		stalled = append(stalled, b.connect(halfARequest))
	}
	for _, c := range stalled {
		require.Equal(t, "closed", c.send(""))
	}
	release()
	for _, c := range uploads {
		assert.Equal(t, "200 and close", c.send("cd"))
	}
	assert.True(t, alive(stream), "a renewal starts no limit on the drain")
	assert.Equal(t, 1, strings.Count(b.logged(), "renewed"))
}
