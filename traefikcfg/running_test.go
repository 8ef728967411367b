package traefikcfg_test

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/internal/dev/traefiktest"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

const (
	plainURL  = "http://gw.test:8080"
	secureURL = "https://gw.test:8443"

	backendPort = 9000
)

// running is a Traefik process, and the configuration that a test gives it.
type running struct {
	*testing.T
	*testbed.Traefik
	traefikcfg.Config
	trust  *tls.Config
	client *http.Client
}

func start(t *testing.T, major int) *running {
	t.Helper()
	r := &running{T: t, trust: &tls.Config{RootCAs: x509.NewCertPool()}}
	r.Traefik, r.Config = testbed.NewTraefik(t, major)
	r.Placeholder.Chain, r.Placeholder.Key = testca.New("nobody").Pair("placeholder.test")
	r.client = r.Client("", r.trust)
	return r
}

func onBothTraefiks(t *testing.T, test func(*running)) {
	t.Helper()
	t.Parallel()
	for _, major := range []int{2, 3} {
		t.Run(fmt.Sprint("traefik", major), func(t *testing.T) {
			t.Parallel()
			test(start(t, major))
		})
	}
}

func (r *running) serve(routes ...traefikcfg.Route) {
	r.Helper()
	r.Routes = routes
	r.Load(&r.Config)
}

func (r *running) secure(hosts ...string) {
	ca := testca.New("root")
	r.trust.RootCAs.AppendCertsFromPEM([]byte(ca.PEM))
	chain, key := ca.Pair(append(hosts, r.Host)...)
	r.Certificates = []traefikcfg.Certificate{{Chain: chain, Key: key}}
}

// route returns one to a new backend of the same name.
func (r *running) route(name string) traefikcfg.Route {
	return traefikcfg.Route{Name: name, Backends: []string{testbed.StartHTTP(r, name, backendPort).Host}, Port: backendPort}
}

// backend starts a server on an address of its own, and returns that.
func (r *running) backend(handler http.HandlerFunc) string {
	r.Helper()
	host := testbed.Address(r)
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(backendPort)))
	require.NoError(r, err)
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // until it is closed
	r.Cleanup(func() { server.Close() })
	return host
}

func (r *running) get(url string, headers ...string) testbed.Reply {
	r.Helper()
	reply, err := testbed.Ask(r.client, http.MethodGet, url, "", headers...)
	require.NoError(r, err)
	return reply
}

// who returns the name of the backend that answers, or else the status.
func (r *running) who(url string, headers ...string) string {
	r.Helper()
	reply := r.get(url, headers...)
	return cmp.Or(reply.Echo.Name, strconv.Itoa(reply.Status))
}

// tenant returns one whose service s is a new backend with this name. routers is
// the inside of a YAML map.
func (r *running) tenant(name, routers string) traefikcfg.Tenant {
	r.Helper()
	return r.tenantWith(name, routers, "{}", "")
}

// tenantURL is that of the entry point which [running.tenantOn] declares.
const tenantURL = "http://gw.test:9100/"

// tenantOn is [running.tenant] with middlewares, and the entry point "own" with more settings.
func (r *running) tenantOn(name, routers, middlewares, settings string) traefikcfg.Tenant {
	r.Helper()
	return r.tenantWith(name, routers, middlewares, `entryPoints: {own: {address: ":9100", `+settings+`}}`)
}

func (r *running) tenantWith(name, routers, middlewares, static string) traefikcfg.Tenant {
	r.Helper()
	backend := testbed.StartHTTP(r, name, backendPort)
	t := traefiktest.Tenant(r.T, fmt.Sprintf(`http: {routers: {%s}, middlewares: %s, services: {s: {loadBalancer: {servers: [{url: "http://%s:%d"}]}}}}`,
		routers, middlewares, backend.Host, backendPort), static)
	t.Name, t.App = name, name
	return t.Tenant
}
