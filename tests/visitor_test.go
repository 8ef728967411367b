package tests_test

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
)

// visitor is a client outside the model. Its options return a copy.
type visitor struct {
	site   *site
	pod    *testbed.Pod
	source string
	header http.Header
}

type reply struct {
	testbed.Reply
	chain []*x509.Certificate
}

func (s *site) visitor() visitor { return visitor{site: s, pod: s.edge.Pod(0), header: http.Header{}} }

// onEveryUnit calls f with a visitor to each of the proxy's pods.
func (s *site) onEveryUnit(f func(visitor)) {
	s.Helper()
	for number := range s.edge.Units() {
		f(s.visitor().via(s.edge.Pod(number)))
	}
}

func (v visitor) via(pod *testbed.Pod) visitor {
	v.pod = pod
	return v
}

// from sets the loopback address that connections come from.
func (v visitor) from(source string) visitor {
	v.source = source
	return v
}

func (v visitor) with(header, value string) visitor {
	v.header = v.header.Clone()
	v.header.Set(header, value)
	return v
}

func (v visitor) as(user, password string) visitor {
	return v.with("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user+":"+password)))
}

// dial keeps only the port of an address, as a load balancer does.
func (v visitor) dial(ctx context.Context, network, address string) (net.Conn, error) {
	_, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	var dialer net.Dialer
	if v.source != "" {
		dialer.LocalAddr = &net.TCPAddr{IP: net.ParseIP(v.source)}
	}
	number, err := strconv.Atoi(port)
	if err != nil {
		return nil, err
	}
	conn, err := dialer.DialContext(ctx, network, v.pod.Door(number))
	if err != nil {
		return nil, err
	}
	return conn, conn.SetDeadline(time.Now().Add(patience))
}

func (v visitor) tlsConfig() *tls.Config { return &tls.Config{RootCAs: v.site.roots} }

// get makes one request on a connection of its own, so that none is retried.
func (v visitor) get(url string) (reply, error) {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return reply{}, err
	}
	request.Header = v.header
	transport := http.Transport{DialContext: v.dial, TLSClientConfig: v.tlsConfig(), DisableKeepAlives: true}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	r := reply{Reply: testbed.Reply{Status: response.StatusCode, Header: response.Header}}
	if response.TLS != nil {
		r.chain = response.TLS.PeerCertificates
	}
	body, err := io.ReadAll(response.Body)
	_ = json.Unmarshal(body, &r.Echo) // only a backend answers with one
	return r, err
}

// until asks for a URL until the reply is the wanted one.
func (v visitor) until(url, want string, ok func(reply) bool) (r reply) {
	v.site.Helper()
	v.site.eventually(func() (err error) {
		if r, err = v.get(url); err != nil {
			return fmt.Errorf("%s: %w", url, err)
		}
		return unless(ok(r), "%s answers %d from %q, not %s", url, r.Status, r.Echo.Name, want)
	})
	return r
}

func (v visitor) gets(url string, status int) reply {
	v.site.Helper()
	return v.until(url, fmt.Sprint(status), func(r reply) bool { return r.Status == status })
}

// reaches waits for a reply from the backend with this name.
func (v visitor) reaches(url, backend string) reply {
	v.site.Helper()
	return v.until(url, "200 from "+backend, func(r reply) bool { return r.Status == http.StatusOK && r.Echo.Name == backend })
}

// spreadsOver waits until a run of requests is answered by exactly these backends.
func (v visitor) spreadsOver(url string, backends ...string) {
	v.site.Helper()
	v.site.eventually(func() error {
		seen := map[string]bool{}
		for range 12 {
			r, err := v.get(url)
			if err != nil {
				return err
			}
			seen[cmp.Or(r.Echo.Name, http.StatusText(r.Status))] = true
		}
		ok := len(seen) == len(backends)
		for _, backend := range backends {
			ok = ok && seen[backend]
		}
		return unless(ok, "%s is answered by %v, not by %v", url, seen, backends)
	})
}

// greeting returns the name of the TCP backend at an address.
func (v visitor) greeting(address string) (string, error) {
	conn, err := v.dial(context.Background(), "tcp", address)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	line, err := bufio.NewReader(conn).ReadString('\n')
	return strings.TrimSpace(line), err
}

func (v visitor) connects(address, backend string) {
	v.site.Helper()
	v.site.eventually(func() error {
		name, err := v.greeting(address)
		return unless(name == backend, "%s greets as %q (%v), not as %s", address, name, err, backend)
	})
}

// keepsGetting asks for a URL without pause. The returned function stops it, and
// fails the test unless every reply had the status.
func (v visitor) keepsGetting(url string, status int) (stop func()) {
	v.site.Helper()
	v.gets(url, status)
	var failures []string
	var requests int
	ask := func() {
		requests++
		if r, err := v.get(url); err != nil || r.Status != status {
			failures = append(failures, fmt.Sprintf("%s %d %v", time.Now().Format("15:04:05.000"), r.Status, err))
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var asking sync.WaitGroup
	asking.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			ask()
		}
	})
	return func() {
		v.site.Helper()
		cancel()
		asking.Wait()
		ask()
		assert.Empty(v.site, failures[:min(len(failures), 5)], "%d of %d requests for %s did not get %d", len(failures), requests, url, status)
	}
}

// losesNothing is a step throughout which every request for a URL succeeds.
func (s *site) losesNothing(url, name string, f func()) {
	s.step(name, func() {
		defer s.visitor().keepsGetting(url, http.StatusOK)()
		f()
	})
}
