package traefikcfg_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/internal/dev/traefiktest"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

func TestTCPIsNoWayRoundAuthentication(t *testing.T) {
	tcp := func(name, app, host string, port int, allow ...string) traefikcfg.Route {
		return traefikcfg.Route{Name: name, App: app, Backends: []string{host}, Port: port, ListenPort: 20000 + len(name), Guard: traefikcfg.Guard{Allow: allow}}
	}
	tenant := traefiktest.TenantOf(t, "other", `tcp:
  routers:
    round: {rule: "HostSNI('a.test')", service: both, tls: {}}
    apart: {rule: "HostSNI('b.test')", service: db@file, tls: {}}
  services:
    both: {weighted: {services: [{name: web}, {name: db}]}}
    web: {loadBalancer: {servers: [{address: "SHOP-0.test.:8080"}]}}
    db: {loadBalancer: {servers: [{address: "shop-0.test:5432"}]}}`, "")
	c := traefiktest.Hosting(traefiktest.Proxy(
		traefikcfg.Route{Name: "shop", App: "shop", Backends: []string{"shop-0.test"}, Port: 8080, Guard: traefikcfg.Guard{ForwardAuth: true}},
		traefikcfg.Route{Name: "open", App: "open", Backends: []string{"open-0.test"}, Port: 8080},
		tcp("its own", "shop", "10.1.0.7", 8080), tcp("another's", "other", "shop-0.test", 8080),
		tcp("allowed in", "shop", "shop-0.test", 8080, "192.0.2.0/24"), tcp("another port", "shop", "shop-0.test", 5432), tcp("unguarded one", "open", "open-0.test", 8080),
	), tenant)

	assert.Equal(t, []string{"its own", "another's", "other"}, c.CloseBypasses())

	routers := traefiktest.Load(t, c).TCP.Routers
	assert.Equal(t, []string{"holdfast-closed"}, routers["juju-its own-tcp-router"].Middlewares)
	assert.Equal(t, []string{"holdfast-closed"}, routers["round"].Middlewares)
	assert.Empty(t, routers["apart"].Middlewares)
}
