package traefikcfg_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
	"github.com/holdfast-ingress/holdfast/internal/dev/traefiktest"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// session returns the backend that a new client of a sticky route gets, and its Cookie header.
func (r *running) session(url string) (home, cookie string) {
	r.Helper()
	reply := r.get(url)
	cookie, _, _ = strings.Cut(reply.Header.Get("Set-Cookie"), ";")
	require.NotEmpty(r, cookie)
	return reply.Echo.Name, "Cookie: " + cookie
}

func TestAnApplicationsOwnErrorsMoveNoSession(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		shop := traefikcfg.Route{Name: "lab-shop", Port: backendPort, Sticky: true}
		for _, name := range []string{"a", "b"} {
			shop.Backends = append(shop.Backends, r.backend(func(w http.ResponseWriter, request *http.Request) {
				status := http.StatusOK
				_, _ = fmt.Sscan(request.URL.RawQuery, &status) // Most ask for none.
				w.WriteHeader(status)
				fmt.Fprintf(w, `{"name": %q}`, name)
			}))
		}
		r.serve(shop)
		home, cookie := r.session(plainURL + "/lab-shop")
		for _, status := range []int{500, 502, 503, 200} {
			for range 40 {
				reply := r.get(fmt.Sprint(plainURL, "/lab-shop?", status), cookie)
				require.Equal(r, []any{status, home, ""}, []any{reply.Status, reply.Echo.Name, reply.Header.Get("Set-Cookie")})
			}
		}
	})
}

func TestAStickyClientLeavesADeadBackend(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		backends := map[string]*testbed.Backend{"a": testbed.StartHTTP(r, "a", backendPort), "b": testbed.StartHTTP(r, "b", backendPort)}
		r.serve(traefikcfg.Route{Name: "lab-shop", Backends: []string{backends["a"].Host, backends["b"].Host}, Port: backendPort, Sticky: true})
		home, cookie := r.session(plainURL + "/lab-shop")
		backends[home].Stop()
		var reply testbed.Reply
		for try := 0; try < 3 && reply.Status != http.StatusOK; try++ { // On a busy machine the probe may come late.
			reply = r.get(plainURL+"/lab-shop", cookie)
		}
		assert.Equal(r, http.StatusOK, reply.Status)
		assert.NotEmpty(r, reply.Header.Get("Set-Cookie"))
	})
}

func TestASessionOutlivesAProbeThatIsNotBelieved(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		shop := r.route("lab-shop")
		shop.Backends, shop.Sticky = append(shop.Backends, testbed.StartHTTP(r, "other", backendPort).Host), true
		shop.HealthCheck = &state.HealthCheck{Path: "/", Interval: "100ms"}
		r.serve(shop)
		home, cookie := r.session(plainURL + "/lab-shop")
		shop.HealthCheck.Path = testbed.MissingPath
		r.serve(shop)
		require.Eventually(r, func() bool {
			r.get(plainURL + "/lab-shop")
			return strings.Contains(r.metrics(), `protocol="http",service="holdfast-unchecked-`)
		}, time.Minute, 50*time.Millisecond)
		reply := r.get(plainURL+"/lab-shop", cookie)
		assert.Equal(r, []string{home, ""}, []string{reply.Echo.Name, reply.Header.Get("Set-Cookie")})
	})
}

func TestTheCookieHasTheNameThatTraefikGivesIt(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		shop := r.route("lab-shop")
		shop.Sticky = true
		r.serve(shop)
		_, ours := r.session(plainURL + "/lab-shop")
		r.Tenants = []traefikcfg.Tenant{traefiktest.Tenant(r.T, fmt.Sprintf(`http: {routers: {r: {rule: "Path('/')", service: %s, entryPoints: [web]}},
  services: {%[1]s: {loadBalancer: {sticky: {cookie: {httpOnly: true}}, servers: [{url: "%s"}]}}}}`, shop.Service(), shop.Servers()[0]), "").Tenant}
		r.serve()
		_, traefiks := r.session(plainURL + "/")
		assert.Equal(r, traefiks, ours)
	})
}

// With an interval of an hour, only a probe that comes sooner than asked finds the sick one.
func TestASickBackendIsFoundSoonAfterAReloadByAProbeThatNamesTheSite(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		shop := traefikcfg.Route{Name: "lab-shop", Host: "shop.test", Path: "/", Port: backendPort, HealthCheck: &state.HealthCheck{Path: "/up", Interval: "1h"}}
		for _, name := range []string{"well", "sick"} {
			shop.Backends = append(shop.Backends, r.backend(func(w http.ResponseWriter, request *http.Request) {
				if request.URL.Path == "/up" && (name == "sick" || request.Host != "shop.test") {
					w.WriteHeader(http.StatusServiceUnavailable)
				}
				fmt.Fprintf(w, `{"name": %q}`, name)
			}))
		}
		r.serve(shop)
		assert.Eventually(r, func() bool {
			return r.who("http://shop.test:8080/")+r.who("http://shop.test:8080/")+r.who("http://shop.test:8080/") == "wellwellwell"
		}, 20*time.Second, 50*time.Millisecond)
	})
}
