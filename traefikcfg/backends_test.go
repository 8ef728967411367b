package traefikcfg_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

func TestABackendThatRefusesCostsNoRequest(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		var orders atomic.Int32
		live := r.backend(func(_ http.ResponseWriter, request *http.Request) {
			if body, _ := io.ReadAll(request.Body); string(body) == "order" {
				orders.Add(1)
			}
		})
		shop := traefikcfg.Route{Name: "lab-shop", Backends: []string{live, testbed.Address(r)}, Port: backendPort}
		const reloads, clients, each = 3, 16, 10
		for reload := range reloads {
			r.serve(shop, traefikcfg.Route{Name: fmt.Sprint("lab-other", reload)})
			var asking sync.WaitGroup
			for range clients {
				asking.Go(func() {
					for range each {
						for method, body := range map[string]string{http.MethodGet: "", http.MethodPost: "order"} {
							reply, err := testbed.Ask(r.client, method, plainURL+"/lab-shop", body)
							assert.NoError(r, err)
							assert.Equal(r, http.StatusOK, reply.Status)
						}
					}
				})
			}
			asking.Wait()
		}
		assert.EqualValues(r, reloads*clients*each, orders.Load())
	})
}

func TestARequestThatReachedABackendIsNotSentAgain(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		var arrived atomic.Int32
		hangUp := func(http.ResponseWriter, *http.Request) {
			arrived.Add(1)
			panic(http.ErrAbortHandler)
		}
		r.serve(traefikcfg.Route{Name: "lab-shop", Backends: []string{r.backend(hangUp), r.backend(hangUp)}, Port: backendPort})
		reply, err := testbed.Ask(r.client, http.MethodPost, plainURL+"/lab-shop", "order")
		require.NoError(r, err)
		assert.Equal(r, http.StatusBadGateway, reply.Status)
		assert.EqualValues(r, 1, arrived.Load())
	})
}

func TestABackendThatVanishedFailsNoRequest(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		shop := r.route("lab-shop")
		shop.Backends = append(shop.Backends, testbed.Vanished(r, backendPort))
		r.serve(shop)
		requests := 2
		if r.Major == 3 {
			requests = 100
		}
		for range requests {
			require.Equal(r, "lab-shop", r.who(plainURL+"/lab-shop"))
		}
		if r.Major == 3 {
			assert.Less(r, r.retries(), requests/20, "it is rested")
		}
	})
}

func TestBackendsThatAreSlowToAcceptCostNoRequest(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		backends := []string{testbed.StartHesitant(r, "slow", backendPort).Host, testbed.StartHesitant(r, "slow", backendPort).Host}
		r.serve(traefikcfg.Route{Name: "lab-shop", Backends: backends, Port: backendPort})
		assert.Equal(r, "slow", r.who(plainURL+"/lab-shop"))
	})
}

func (r *running) metrics() string {
	r.Helper()
	response, err := r.client.Get(fmt.Sprintf("http://gw.test:%d/metrics", traefikcfg.DiagnosticsPort))
	require.NoError(r, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(r, err)
	return string(text)
}

// retries counts the attempts that timed out.
func (r *running) retries() (count int) {
	r.Helper()
	text := r.metrics()
	_, line, found := strings.Cut(text, "\ntraefik_service_requests_total{code=\"504\"")
	require.True(r, found, "%s", text)
	_, line, _ = strings.Cut(line, "} ")
	_, err := fmt.Sscan(line, &count)
	require.NoError(r, err)
	return count
}

func TestRequestsThatCauseErrorsShutNobodyOut(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		fragile := func(w http.ResponseWriter, request *http.Request) {
			if strings.HasSuffix(request.URL.Path, "/bug") {
				w.WriteHeader(http.StatusInternalServerError)
			}
		}
		r.serve(traefikcfg.Route{Name: "lab-shop", Backends: []string{r.backend(fragile), r.backend(fragile)}, Port: backendPort})
		for range 30 {
			require.Equal(r, "500", r.who(plainURL+"/lab-shop/bug"))
		}
		assert.Equal(r, "200", r.who(plainURL+"/lab-shop/"))
	})
}

func TestAHealthCheckThatCondemnsEveryBackendIsNotBelieved(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		var probes atomic.Int32
		var mended atomic.Bool
		server := func(name string) string {
			return r.backend(func(w http.ResponseWriter, request *http.Request) {
				if request.URL.Path == "/healthz" && (name == "b" || !mended.Load()) {
					probes.Add(1)
					w.WriteHeader(http.StatusNotFound)
				}
				fmt.Fprintf(w, `{"name": %q}`, name)
			})
		}
		r.serve(traefikcfg.Route{
			Name: "lab-shop", Backends: []string{server("a"), server("b")}, Port: backendPort,
			HealthCheck: &state.HealthCheck{Path: "/healthz", Interval: "200ms"},
		})
		run := func() (answers string) {
			for range 4 {
				answers += r.who(plainURL + "/lab-shop")
			}
			return answers
		}
		require.Eventually(r, func() bool { return probes.Load() > 2 }, time.Minute, 20*time.Millisecond)
		assert.Contains(r, []string{"abab", "baba"}, run())
		mended.Store(true)
		assert.Eventually(r, func() bool { return run() == "aaaa" }, time.Minute, 20*time.Millisecond)
	})
}

func TestATCPRouteLeavesOutABackendThatRefuses(t *testing.T) {
	t.Parallel()
	r := start(t, 3)
	r.serve(traefikcfg.Route{Name: "lab-db", ListenPort: 5432, Port: backendPort, Backends: []string{testbed.StartTCP(r, "db", backendPort).Host, testbed.Address(r)}})
	greets := func() bool {
		conn, err := net.Dial("tcp", r.IP+":5432")
		require.NoError(r, err)
		defer conn.Close()
		_, err = conn.Read(make([]byte, 1))
		return err == nil
	}
	inARow := 0
	assert.Eventually(r, func() bool {
		if inARow++; !greets() {
			inARow = 0
		}
		return inARow == 4
	}, 20*time.Second, 10*time.Millisecond)
}
