package traefikcfg_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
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

func TestASecondPortServesEveryRouteAndIsInNoURL(t *testing.T) {
	c := traefiktest.Secured(traefiktest.Proxy(traefiktest.Shop()))
	c.AlsoHTTP, c.AlsoHTTPS = []int{8080, 8081}, []int{8443}

	routers := traefiktest.Load(t, c).HTTP.Routers
	assert.Equal(t, []string{"web", "holdfast-tcp-8080", "holdfast-tcp-8081"}, routers["holdfast-redirect"].EntryPoints)
	assert.Equal(t, []string{"websecure", "holdfast-tcp-8443"}, routers["juju-lab-shop-router-tls"].EntryPoints)
	static, err := c.Static()
	require.NoError(t, err)
	assert.Contains(t, string(static), ":8443")
	assert.Contains(t, c.Ports(), traefikcfg.Port{Name: "holdfast-tcp-8080", Number: 8080})
	assert.Equal(t, "https://gw.test", c.BaseURL())
}

func TestARouteAnswersAtEachFormerAddressBehindItsGuards(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		r.secure("new.test", "old.test", "older.test")
		r.Users = []string{user}
		shop := r.route("lab-shop")
		shop.Host, shop.Path, shop.StripPrefix, shop.Guard.BasicAuth = "new.test", "/new", true, true
		shop.Former = []state.Address{
			{Scheme: state.HTTP}, {Scheme: state.HTTPS, Path: "/old/shop"}, {Scheme: state.HTTPS, Host: "new.test", Path: "/new/below"},
			{Scheme: state.HTTPS, Host: "old.test", Path: "/"}, {Scheme: state.HTTP, Host: "older.test", Path: "/older"},
		}
		routes := []traefikcfg.Route{shop, r.route("lab-blog")}
		for i := range 64 { // enough for Traefik 3 to have its routers in groups
			routes = append(routes, traefikcfg.Route{Name: fmt.Sprint("lab-other", i)})
		}
		for _, count := range []int{2, len(routes)} {
			r.serve(routes[:count]...)
			for _, at := range []struct{ host, prefix string }{
				{"new.test", "/new"}, {"gw.test", "/lab-shop"}, {"gw.test", "/old/shop"}, {"new.test", "/new/below"}, {"old.test", ""}, {"older.test", "/older"},
			} {
				url := "https://" + at.host + ":8443" + at.prefix + "/cart?n=1"
				assert.Equal(r, "401", r.who(url), url)
				echo := r.get(url, password).Echo
				assert.Equal(r, []string{"lab-shop", "/cart?n=1", at.prefix}, []string{echo.Name, echo.Path, echo.Header.Get("X-Forwarded-Prefix")}, url)
				plain := r.get("http://"+at.host+":8080"+at.prefix+"/cart?n=1", password)
				assert.Equal(r, []any{http.StatusMovedPermanently, url}, []any{plain.Status, plain.Header.Get("Location")})
				assert.Equal(r, "lab-shop", traefiktest.Owner(r.T, &r.Config, url))
			}
			assert.Equal(r, "404", r.who("https://older.test:8443/lab-blog"), "a former host is still the route's own")
			assert.Equal(r, "lab-blog", r.who(secureURL+"/lab-blog"))
		}

		shop.Former = nil
		r.serve(shop)
		assert.Equal(r, "404", r.who(secureURL+"/lab-shop/cart", password))
	})
}

func TestAFormerPortHasItsRoutesGuards(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		// greeting returns the first line that a client gets from a port.
		greeting := func(source string, port int) string {
			dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(source)}}
			conn, err := dialer.Dial("tcp", net.JoinHostPort(r.IP, strconv.Itoa(port)))
			require.NoError(r, err)
			defer conn.Close()
			require.NoError(r, conn.SetDeadline(time.Now().Add(10*time.Second)))
			line, err := bufio.NewReader(conn).ReadString('\n')
			require.NotErrorIs(r, err, os.ErrDeadlineExceeded)
			return strings.TrimSpace(line)
		}
		tcp := func(name string, former int) traefikcfg.Route {
			return traefikcfg.Route{
				Name: name, Backends: []string{testbed.StartTCP(r, name, backendPort).Host}, Port: backendPort,
				Former: []state.Address{{Scheme: state.TCP, Port: former}},
			}
		}
		db, open, guarded := tcp("lab-db", 5431), tcp("lab-open", 6001), tcp("lab-guarded", 6002)
		db.ListenPort, db.Guard.Allow, guarded.Guard.BasicAuth = 5432, []string{trustedProxy + "/32"}, true
		wasHTTP := r.route("lab-web")
		wasHTTP.ListenPort, wasHTTP.Former = 6003, []state.Address{{Scheme: state.HTTP, Path: "/web"}}
		r.serve(db, open, guarded, wasHTTP)

		for _, port := range []int{5431, 5432} {
			assert.Equal(r, "lab-db", greeting(trustedProxy, port))
			assert.Empty(r, greeting(stranger, port))
			assert.True(r, slices.ContainsFunc(r.Ports(), func(p traefikcfg.Port) bool { return p.Number == port }))
		}
		assert.Equal(r, "lab-open", greeting(stranger, 6001))
		assert.Empty(r, greeting(stranger, 6002), "a port cannot ask for the password")
		assert.Equal(r, "lab-web", r.who(plainURL+"/web"))
	})
}

func TestAFormerAddressSharesItsRoutesService(t *testing.T) {
	shop := traefiktest.Shop()
	before := traefiktest.Load(t, traefiktest.Proxy(shop)).HTTP
	shop.Path, shop.Former = "/new", []state.Address{{Scheme: state.HTTP, Path: "/lab-shop"}}
	after := traefiktest.Load(t, traefiktest.Proxy(shop)).HTTP

	assert.Len(t, after.Services, len(before.Services))
	require.Len(t, after.Routers, 2)
	for name, router := range after.Routers {
		assert.Equal(t, shop.Service(), router.Service, name)
	}
}

func TestAFormerAddressIsServedOnce(t *testing.T) {
	shop := traefiktest.Shop()
	shop.Host, shop.Path, shop.Aliases, shop.RedirectFrom = "new.test", "/", []string{"alias.test"}, []string{"old.test"}
	for _, host := range []string{"new.test", "alias.test", "old.test", "old.test"} {
		shop.Former = append(shop.Former, state.Address{Scheme: state.HTTP, Host: host, Path: "/"})
	}
	shop.Former = append(shop.Former, state.Address{Scheme: state.HTTP, Path: "/lab-blog"})
	c := traefiktest.Proxy(shop, traefikcfg.Route{Name: "lab-blog"})

	services := map[string][]string{}
	for _, router := range traefiktest.Load(t, c).HTTP.Routers {
		services[router.Rule] = append(services[router.Rule], router.Service)
	}
	assert.Equal(t, map[string][]string{
		"Host(`new.test`)": {shop.Service()}, "Host(`alias.test`)": {shop.Service()}, "Host(`old.test`)": {shop.Service()},
		"Path(`/lab-blog`) || PathPrefix(`/lab-blog/`)": {"juju-lab-blog-service"},
	}, services)
	assert.Equal(t, []string{"old.test"}, c.Routes[0].RedirectFrom, "the caller's route is as it was")
}
