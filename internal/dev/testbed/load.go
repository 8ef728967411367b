package testbed

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

// Load is clients that each ask for a URL again and again.
type Load struct {
	URL  string
	Port int
	// Pick returns the pod for a new connection, as [Balancer.Pick] and [Pod.Pick] do.
	Pick func() (*Pod, error)
	// Fresh clients open a connection for each request, and never repeat one.
	// KeepAlive clients keep theirs. As browsers do, they repeat a request that
	// they sent on an idle connection just as it was closed.
	Fresh, KeepAlive int
	// Pause is each client's between requests.
	Pause time.Duration
}

// Tally is what became of a load's requests.
type Tally struct {
	Sent, Lost int
	First      error // why the first was lost
}

// Pick returns the pod itself, for a [Load] with no balancer.
func (p *Pod) Pick() (*Pod, error) { return p, nil }

// longestLoad ends a load that nobody stops.
const longestLoad = 10 * time.Minute

// Start runs the load until stop is called or the test ends.
func (l Load) Start(t T) (stop func() Tally) {
	ctx, cancel := context.WithTimeout(context.Background(), longestLoad)
	var mu sync.Mutex
	var tally Tally
	var clients sync.WaitGroup
	for i := range l.Fresh + l.KeepAlive {
		clients.Go(func() {
			web := &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DialContext: l.dial, DisableKeepAlives: i < l.Fresh}}
			defer web.CloseIdleConnections()
			for ; ctx.Err() == nil; time.Sleep(l.Pause) {
				err := l.get(web)
				mu.Lock()
				if tally.Sent++; err != nil {
					tally.Lost, tally.First = tally.Lost+1, cmp.Or(tally.First, err)
				}
				mu.Unlock()
			}
		})
	}
	stop = func() Tally {
		cancel()
		clients.Wait()
		return tally
	}
	t.Cleanup(func() { stop() })
	return stop
}

func (l Load) dial(ctx context.Context, network, _ string) (net.Conn, error) {
	pod, err := l.Pick()
	if err != nil {
		return nil, err
	}
	return new(net.Dialer).DialContext(ctx, network, pod.Door(l.Port))
}

func (l Load) get(web *http.Client) error {
	reply, err := web.Get(l.URL)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if _, err = io.Copy(io.Discard, reply.Body); err == nil && reply.StatusCode != http.StatusOK {
		return fmt.Errorf("the answer is %s", reply.Status)
	}
	return err
}
