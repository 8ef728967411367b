package testbed

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Backend is a server that stands for a workload's unit. Each has an address of
// its own, so an application's units can share a port.
type Backend struct {
	Host string
	Port int
	// Stop closes it and its connections. The end of the test does so too.
	Stop func()
}

// Echo is an HTTP backend's answer: who it is, and what it was asked.
type Echo struct {
	Name   string      `json:"name"`
	Proto  string      `json:"proto"`
	Host   string      `json:"host"`
	Path   string      `json:"path"` // with the query, as it was sent
	Header http.Header `json:"header"`
}

func listen(t T, port int) (net.Listener, *Backend) {
	t.Helper()
	host := Address(t)
	var config net.ListenConfig
	config.SetMultipathTCP(false) // such a socket takes no filter
	listener, err := config.Listen(context.Background(), "tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	must(t, "start a backend", err)
	return listener, &Backend{Host: host, Port: listener.Addr().(*net.TCPAddr).Port}
}

// MissingPath is the one path for which an HTTP backend answers 404.
const MissingPath = "/missing"

// Vanished returns an address at which this port answers nothing at all, as after
// the loss of a node.
func Vanished(t T, port int) (host string) {
	t.Helper()
	listener, backend := listen(t, port)
	t.Cleanup(func() { listener.Close() })
	must(t, "silence a socket", attach(listener, []unix.SockFilter{drop}))
	return backend.Host
}

// StartHTTP starts a backend that answers HTTP/1 and h2c with an [Echo] in JSON.
// Port 0 picks a free one.
func StartHTTP(t T, name string, port int) *Backend {
	t.Helper()
	listener, backend := listen(t, port)
	serveHTTP(t, name, listener, backend)
	return backend
}

func serveHTTP(t T, name string, listener net.Listener, backend *Backend) {
	server := &http.Server{Protocols: new(http.Protocols), Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path == MissingPath {
			w.WriteHeader(http.StatusNotFound)
		}
		echo := Echo{Name: name, Proto: r.Proto, Host: r.Host, Path: r.RequestURI, Header: r.Header}
		_ = json.NewEncoder(w).Encode(echo) // a client that has left needs no answer
	})}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) }) // until it is closed
	backend.Stop = func() {
		server.Close()
		serving.Wait()
	}
	t.Cleanup(backend.Stop)
}

// StartTCP starts a backend that sends its name on a line, and then whatever it
// receives. Port 0 picks a free one.
func StartTCP(t T, name string, port int) *Backend {
	t.Helper()
	listener, backend := listen(t, port)
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				defer context.AfterFunc(ctx, func() { conn.Close() })()
				if _, err := io.WriteString(conn, name+"\n"); err == nil {
					_, _ = io.Copy(conn, conn) // until either side closes
				}
			}()
		}
	}()
	backend.Stop = func() {
		listener.Close()
		cancel()
	}
	t.Cleanup(backend.Stop)
	return backend
}

// Reply is the answer to a request, with the backend's [Echo] if it came from one.
type Reply struct {
	Status int
	Header http.Header
	Echo   Echo
}

// Client returns a client that sends every request to one of the pod's ports,
// whatever its URL says, as a load balancer would. It follows no redirect. The
// TLS configuration may be nil.
func (p *Pod) Client(port int, config *tls.Config) *http.Client {
	dial := func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, p.Door(port))
	}
	return &http.Client{
		Transport:     &http.Transport{DialContext: dial, TLSClientConfig: config, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       10 * time.Second,
	}
}

// Get asks one of the pod's ports for a URL.
func (p *Pod) Get(port int, url string) (Reply, error) {
	response, err := p.Client(port, nil).Get(url)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	reply := Reply{Status: response.StatusCode, Header: response.Header}
	if response.Header.Get("Content-Type") == "application/json" {
		err = json.NewDecoder(response.Body).Decode(&reply.Echo)
	}
	return reply, err
}
