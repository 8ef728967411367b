package bench

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// post has keep-alive clients send POSTs with no pause. Go's client sends none a second time
// once any of it has been written.
func (e *evening) post(clients int) (stop func() (sent, lost int)) {
	ctx, cancel := context.WithTimeout(e.t.Context(), 5*patience)
	address := e.pod().Door(httpPort)
	dial := func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	var sent, lost atomic.Int64
	var posting sync.WaitGroup
	for range clients {
		posting.Go(func() {
			web := &http.Client{Timeout: patience, Transport: &http.Transport{DialContext: dial}}
			defer web.CloseIdleConnections()
			for ctx.Err() == nil {
				sent.Add(1)
				if !posted(web, e.shopURL) {
					lost.Add(1)
				}
			}
		})
	}
	e.t.Cleanup(cancel)
	return func() (int, int) {
		cancel()
		posting.Wait()
		return int(sent.Load()), int(lost.Load())
	}
}

func posted(web *http.Client, url string) bool {
	reply, err := web.Post(url, "text/plain", strings.NewReader("an order"))
	if err != nil {
		return false
	}
	defer reply.Body.Close()
	_, err = io.Copy(io.Discard, reply.Body)
	return err == nil && reply.StatusCode == http.StatusOK
}

// watchMemory keeps adding up what the container's processes hold. stop returns the most.
func (e *evening) watchMemory() (stop func() int64) {
	ctx, cancel := context.WithTimeout(e.t.Context(), 5*patience)
	pod, peak := e.pod(), make(chan int64, 1)
	go func() {
		var most int64
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			var held int64
			for _, process := range pod.Memory("") {
				held += process.Own
			}
			most = max(most, held)
		}
		peak <- most
	}()
	e.t.Cleanup(cancel)
	return func() int64 {
		cancel()
		return <-peak
	}
}
