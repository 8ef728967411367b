package tests_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
)

const proxyHeader = "PROXY TCP4 192.0.2.99 192.0.2.1 4000 8080\r\n"

// clientSeenFor returns the client that a backend is told of, when the connection
// opens with proxyHeader.
func (v visitor) clientSeenFor(path string) string {
	v.site.Helper()
	conn, err := v.dial(v.site.Context(), "tcp", hostname+":8080")
	require.NoError(v.site, err)
	defer conn.Close()
	fmt.Fprintf(conn, proxyHeader+"GET %s HTTP/1.1\r\nHost: %s\r\n\r\n", path, hostname)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(v.site, err)
	defer response.Body.Close()
	var echo testbed.Echo
	require.NoError(v.site, json.NewDecoder(response.Body).Decode(&echo))
	return echo.Header.Get("X-Forwarded-For")
}

func TestConnectionOptions(t *testing.T) {
	onBothTraefiks(t, func(st *story, traefik int) {
		s := deploy(st, traefik)
		v, balancer, stranger := s.visitor(), testbed.Address(s), testbed.Address(s)
		shop, db, chat := s.ingress("shop", 1), s.perUnit("db", "tcp", 1, 5432), s.offerIngress("chat", 1)
		chat.serveFrom(0, s.serve(echoFrames))
		s.settle()
		socket := v.openSocket("ws" + strings.TrimPrefix(chat.url(), "http"))
		s.configure(harness.Config{
			"proxy_protocol": balancer, "read_timeout": "1s", "access_log": true, "access_log_format": "JSON",
		})
		s.isActive()
		open := v.from(balancer).openStream(db.urls()["db/0"], []byte(proxyHeader)...)

		s.step("only the ranges named may send a PROXY header", func() {
			assert.Equal(s, "192.0.2.99", v.from(balancer).clientSeenFor("/lab-shop"))
			assert.Equal(s, stranger, v.from(stranger).clientSeenFor("/lab-shop"))
		})

		s.step("a request that never ends is cut, and a quiet stream is not", func() {
			conn, err := v.dial(s.Context(), "tcp", hostname+":8080")
			require.NoError(s, err)
			defer conn.Close()
			fmt.Fprint(conn, "GET /lab-shop HTTP/1.1\r\n")
			_, err = io.Copy(io.Discard, conn)
			assert.NoError(s, err)
			assert.NoError(s, open.echoes())
		})

		s.step("the access log is JSON, and the metrics are by route", func() {
			v.reaches(shop.url()+"/logged", "shop/0")
			s.eventually(func() error {
				return unless(regexp.MustCompile(`\{.*"RequestPath":"/lab-shop/logged"`).MatchString(v.pod.Log()), "it is not logged")
			})
			response, err := v.pod.Client(8082, nil).Get("http://traefik/metrics")
			require.NoError(s, err)
			defer response.Body.Close()
			metrics, err := io.ReadAll(response.Body)
			require.NoError(s, err)
			assert.Regexp(s, `traefik_service_requests_total\{.*service="juju-lab-shop-service`, string(metrics))
		})

		s.step("explain says how each route's requests have fared", func() {
			assert.Regexp(s, `lab-shop +\d+ +0% +[\d.]+ ms`, s.act("explain", nil)["report"])
		})

		s.step("a WebSocket outlives the Traefik that it was opened on being told to stop", func() {
			s.eventually(func() error { return unless(v.pod.Traefiks() == 2, "%d Traefiks run", v.pod.Traefiks()) })
			v.exchangesFrame(socket)
		})
	})
}
