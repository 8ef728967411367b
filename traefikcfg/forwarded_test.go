package traefikcfg_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

func TestOnlyATrustedProxySaysWhereARequestCameFrom(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		r.secure()
		r.Plain = []string{r.Host}
		r.Tenants = []traefikcfg.Tenant{r.tenant("own", `r: {service: s, entryPoints: [web], rule: "PathPrefix('/own')"}`)}
		shop, proxy := r.route("lab-shop"), testbed.Address(r)
		shop.Backends = append(shop.Backends, r.route("lab-shop").Backends...)
		routes := []traefikcfg.Route{shop}
		for i := range 70 { // so that on Traefik 3 a parent does the work
			routes = append(routes, traefikcfg.Route{Name: fmt.Sprint("lab-other", i)})
		}
		claims := []string{"Forwarded: for=192.0.2.5", "X-Forwarded-Prefix: //other.test", "X-Forwarded-Proto: gopher"}
		socket := []string{"Connection: Upgrade", "Upgrade: websocket"}
		told := func(source, url string, headers []string) string {
			reply, err := testbed.Ask(r.Client(source, r.trust), http.MethodGet, url, "", headers...)
			require.NoError(r, err)
			seen := reply.Echo.Header
			return seen.Get("X-Forwarded-Proto") + seen.Get("Forwarded") + seen.Get("X-Forwarded-Prefix")
		}
		for _, r.TrustedProxies = range [][]string{nil, {proxy + "/32"}} {
			r.serve(routes...)
			for origin, scheme := range map[string]string{plainURL: "http", secureURL: "https"} {
				for _, url := range []string{origin + "/lab-shop", origin + "/own"} {
					assert.Equal(r, scheme, told("", url, claims), url)
					assert.Equal(r, scheme, told("", url, socket), url)
					assert.Equal(r, scheme, told(proxy, url, socket), url)
					if r.TrustedProxies != nil {
						assert.Equal(r, "gopherfor=192.0.2.5//other.test", told(proxy, url, claims), url)
					}
				}
			}
		}
	})
}

func TestTheRedirectToHTTPSChangesOnlyTheSchemeAndThePort(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		r.secure()
		r.serve()
		for host, want := range map[string]string{
			"[2001:db8::7]:8080": "[2001:db8::7]", "[2001:db8::7]": "[2001:db8::7]", "192.0.2.7:80": "192.0.2.7", "gw.test": "gw.test",
		} {
			reply := r.get(plainURL+"/a//b%2Fc?d=/e", "Host: "+host)
			assert.Equal(r, "https://"+want+":8443/a//b%2Fc?d=/e", reply.Header.Get("Location"))
		}
	})
}
