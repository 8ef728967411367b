package tests_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
)

const manyProtocols = `
http:
  routers:
    rpc: {rule: "PathPrefix('/')", entryPoints: [rpc], service: rpc}
  services:
    rpc: {loadBalancer: {servers: [{url: "h2c://$RPC"}]}}
tcp:
  routers:
    line: {rule: "HostSNI('*')", entryPoints: [line], service: line}
    vault: {rule: "HostSNI('vault.example.test')", entryPoints: [websecure], service: vault, tls: {passthrough: true}}
  services:
    line: {loadBalancer: {servers: [{address: "$LINE"}]}}
    vault: {loadBalancer: {servers: [{address: "$VAULT"}]}}
udp:
  routers:
    syslog: {entryPoints: [syslog], service: syslog}
  services:
    syslog: {loadBalancer: {servers: [{address: "$SYSLOG"}]}}
`

const manyEntryPoints = `
entryPoints:
  rpc: {address: ":4317"}
  line: {address: ":5140"}
  syslog: {address: ":5140/udp"}
`

func TestEveryProtocolIsCarried(t *testing.T) {
	onBothTraefiks(t, func(st *story, traefik int) {
		s := deploy(st, traefik)
		v := s.visitor()
		listener, rpc := s.listen()
		server, checks := grpc.NewServer(), health.NewServer()
		healthpb.RegisterHealthServer(server, checks)
		go func() { _ = server.Serve(listener) }() // until it is stopped
		s.Cleanup(server.Stop)

		chat := s.offerIngress("chat", 1)
		chat.serveFrom(0, s.serve(echoFrames))
		s.offerTenant("many").route(strings.NewReplacer(
			"$RPC", address(rpc),
			"$LINE", address(testbed.StartTCP(s, "line", 0)),
			"$VAULT", address(s.serveTLS(s.trustedAuthority("Vault CA"), echo("vault"), "vault.example.test")),
			"$SYSLOG", s.serveUDP("syslog"),
		).Replace(manyProtocols), manyEntryPoints)
		s.isActive()
		defer s.neverRestarts()()

		passesThrough := func() {
			got := v.reaches("https://vault.example.test:8443/", "vault")
			assert.Equal(s, "Vault CA", got.chain[0].Issuer.CommonName)
		}
		s.step("TCP", func() { v.connects(hostname+":5140", "line") })
		s.step("UDP on the same port number", func() { v.exchangesDatagram(5140, "syslog") })
		s.step("TLS passthrough", passesThrough)

		s.step("a WebSocket and a gRPC stream over h2c stay open while TLS is turned on", func() {
			socket := v.openSocket("ws" + strings.TrimPrefix(chat.url(), "http"))
			v.exchangesFrame(socket)
			stream, err := v.rpcClient(insecure.NewCredentials()).Watch(s.Context(), &healthpb.HealthCheckRequest{})
			require.NoError(s, err)
			next := func() healthpb.HealthCheckResponse_ServingStatus {
				update, err := stream.Recv()
				require.NoError(s, err)
				return update.GetStatus()
			}
			assert.Equal(s, healthpb.HealthCheckResponse_SERVING, next())

			s.turnOnTLS()
			v.exchangesFrame(socket)
			checks.Shutdown()
			assert.Equal(s, healthpb.HealthCheckResponse_NOT_SERVING, next())
		})

		s.step("gRPC over TLS, with its trailers", func() {
			client := v.rpcClient(credentials.NewTLS(v.tlsConfig()))
			_, err := client.Check(s.Context(), &healthpb.HealthCheckRequest{})
			assert.NoError(s, err)
			_, err = client.Check(s.Context(), &healthpb.HealthCheckRequest{Service: "unknown"})
			assert.Equal(s, codes.NotFound, status.Code(err))
		})

		s.step("a WebSocket over TLS", func() {
			v.exchangesFrame(v.openSocket("ws" + strings.TrimPrefix(chat.url(), "http")))
		})

		s.step("a TCP router's twin ends TLS", func() {
			conn, err := v.dial(s.Context(), "tcp", hostname+":5140")
			require.NoError(s, err)
			defer conn.Close()
			line, err := bufio.NewReader(tls.Client(conn, &tls.Config{RootCAs: s.roots, ServerName: hostname})).ReadString('\n')
			assert.NoError(s, err)
			assert.Equal(s, "line\n", line)
		})

		s.step("no twin shadows passthrough", passesThrough)
	})
}

func echoFrames(w http.ResponseWriter, r *http.Request) {
	socket, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has answered
	}
	defer socket.Close()
	for {
		kind, frame, err := socket.ReadMessage()
		if err != nil || socket.WriteMessage(kind, frame) != nil {
			return
		}
	}
}

func (v visitor) openSocket(url string) *websocket.Conn {
	v.site.Helper()
	socket, response, err := (&websocket.Dialer{NetDialContext: v.dial, TLSClientConfig: v.tlsConfig()}).Dial(url, nil)
	require.NoError(v.site, err)
	response.Body.Close()
	v.site.Cleanup(func() { socket.Close() })
	return socket
}

func (v visitor) exchangesFrame(socket *websocket.Conn) {
	v.site.Helper()
	require.NoError(v.site, socket.SetReadDeadline(time.Now().Add(patience)))
	require.NoError(v.site, socket.WriteMessage(websocket.TextMessage, []byte("hello")))
	_, frame, err := socket.ReadMessage()
	require.NoError(v.site, err)
	assert.Equal(v.site, "hello", string(frame))
}

func (v visitor) rpcClient(transport credentials.TransportCredentials) healthpb.HealthClient {
	v.site.Helper()
	conn, err := grpc.NewClient("passthrough:///"+hostname+":4317", grpc.WithTransportCredentials(transport),
		grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) { return v.dial(ctx, "tcp", address) }))
	require.NoError(v.site, err)
	v.site.Cleanup(func() { conn.Close() })
	return healthpb.NewHealthClient(conn)
}

func (v visitor) exchangesDatagram(port int, backend string) {
	v.site.Helper()
	conn, err := net.Dial("udp", v.pod.Addr(port))
	require.NoError(v.site, err)
	defer conn.Close()
	v.site.eventually(func() error {
		require.NoError(v.site, conn.SetDeadline(time.Now().Add(time.Second)))
		if _, err := conn.Write([]byte("hello")); err != nil {
			return err
		}
		answer := make([]byte, 512)
		n, err := conn.Read(answer)
		return unless(string(answer[:n]) == backend+" hello", "the answer is %q (%v)", answer[:n], err)
	})
}
