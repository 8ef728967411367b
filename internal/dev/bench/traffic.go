package bench

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
)

// traffic keeps asking each replica for each URL, on a new connection every
// time. Once a replica has served a URL, any other outcome is a failure.
type traffic struct {
	trust *tls.Config

	mu      sync.Mutex
	targets []*target

	// These are for reading once it has stopped.
	sent     int
	failures []error
}

type target struct {
	pod    *testbed.Pod
	url    string
	scheme string // over which it was last served, if it has been
}

func (l *traffic) add(pod *testbed.Pod, url string) {
	l.targets = append(l.targets, &target{pod: pod, url: url})
}

func (l *traffic) start() (stop func()) {
	stopping := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for i := 0; ; i++ {
			select {
			case <-stopping:
				return
			case <-time.After(10 * time.Millisecond): // leaves the processors to the hooks
				l.ask(l.targets[i%len(l.targets)])
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stopping)
		running.Wait()
	})
}

func (l *traffic) ask(t *target) {
	scheme, err := l.get(t)
	l.mu.Lock()
	defer l.mu.Unlock()
	if t.scheme != "" {
		if l.sent++; err != nil {
			l.failures = append(l.failures, fmt.Errorf("cannot get %s from %s: %w", t.url, t.pod.IP, err))
		}
	}
	if err == nil {
		t.scheme = scheme
	}
}

// get follows a redirect to HTTPS, and returns the scheme that was served.
func (l *traffic) get(t *target) (string, error) {
	reply, err := t.pod.Client(httpPort, nil).Get(t.url)
	if err != nil {
		return "", err
	}
	reply.Body.Close()
	if location := reply.Header.Get("Location"); location != "" {
		if reply, err = t.pod.Client(httpsPort, l.trust).Get(location); err != nil {
			return "", err
		}
		reply.Body.Close()
	}
	if reply.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the answer is %s", reply.Status)
	}
	return reply.Request.URL.Scheme, nil
}

// reachedAll reports whether every target was last served over this scheme.
func (l *traffic) reachedAll(scheme string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !slices.ContainsFunc(l.targets, func(t *target) bool { return t.scheme != scheme })
}
