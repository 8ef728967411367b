package tests_test

import (
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"strconv"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
)

// listen takes backendPort on an address of its own.
func (s *story) listen() (net.Listener, *testbed.Backend) {
	s.Helper()
	host := testbed.Address(s)
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(backendPort)))
	require.NoError(s, err)
	return listener, &testbed.Backend{Host: host, Port: backendPort}
}

func (s *story) serveOn(listener net.Listener, backend *testbed.Backend, handler http.HandlerFunc) *testbed.Backend {
	// Handshakes fail on purpose.
	server := &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.Serve(listener) }() // until it is closed
	backend.Stop = func() { server.Close() }
	s.Cleanup(backend.Stop)
	return backend
}

// serve starts an HTTP server.
func (s *story) serve(handler http.HandlerFunc) *testbed.Backend {
	s.Helper()
	listener, backend := s.listen()
	return s.serveOn(listener, backend, handler)
}

// serveTLS starts an HTTPS server with a certificate for its address and any
// other names.
func (s *story) serveTLS(ca *authority, handler http.HandlerFunc, names ...string) *testbed.Backend {
	s.Helper()
	listener, backend := s.listen()
	return s.serveOn(tls.NewListener(listener, ca.serverConfig(append(names, backend.Host)...)), backend, handler)
}

func (a *authority) serverConfig(names ...string) *tls.Config {
	key := testca.NewKey()
	leaf := a.issue(key.Public(), fresh, names...)
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{leaf.Raw, a.intermediate.Raw}, PrivateKey: key}}}
}

// echo answers as the testbed's own backends do.
func echo(name string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(testbed.Echo{Name: name, Path: r.RequestURI, Header: r.Header}) // a client that has left needs no answer
	}
}

// sick answers like echo, but fails its health check.
func sick(name string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/healthz" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		echo(name)(w, r)
	}
}

const eagerHealthCheck = `{"path": "/healthz", "interval": "500ms", "timeout": "5s"}`

// serveUDP starts a server that sends each datagram back, after its name.
func (s *story) serveUDP(name string) string {
	s.Helper()
	conn, err := net.ListenPacket("udp", testbed.Address(s)+":0")
	require.NoError(s, err)
	s.Cleanup(func() { conn.Close() })
	go func() {
		for buffer := make([]byte, 512); ; {
			n, sender, err := conn.ReadFrom(buffer)
			if err != nil {
				return
			}
			_, _ = conn.WriteTo(append([]byte(name+" "), buffer[:n]...), sender) // the sender tries again
		}
	}()
	return conn.LocalAddr().String()
}
