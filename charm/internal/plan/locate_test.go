package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/relation/state"
)

func TestAnAddressThatAnotherCharmLeftIsCompleted(t *testing.T) {
	var terms terms
	terms.Settings.Good.Routing.Hostname, terms.leaving = "gw.test", "old.test"
	terms.Balancer.Address, terms.upstream = "lb.test", "https://front.test/lab-edge"
	type address = state.Address
	for _, c := range []struct {
		label      string
		left, want address
	}{
		{"lab-shop", address{}, address{}},
		{"lab-shop", address{Host: "shop.test"}, address{Scheme: state.HTTP, Host: "shop.test", Path: "/lab-shop"}},
		{"lab-shop", address{Path: "/store"}, address{Scheme: state.HTTP, Path: "/store"}},
		{"lab-shop", address{URL: "http://gw.test/a"}, address{Scheme: state.HTTP, Port: 80, Path: "/a", Name: "gw.test"}},
		{"lab-shop", address{URL: "http://old.test:81/a"}, address{Scheme: state.HTTP, Port: 81, Path: "/a", Name: "old.test"}},
		{"lab-shop", address{URL: "http://lb.test/a"}, address{Scheme: state.HTTP, Port: 80, Path: "/a"}},
		{"lab-shop", address{URL: "http://192.0.2.1/a"}, address{Scheme: state.HTTP, Port: 80, Path: "/a"}},
		{"lab-shop", address{URL: "https://shop.test"}, address{Scheme: state.HTTPS, Port: 443, Path: "/", Host: "shop.test"}},
		{"lab-shop", address{URL: "https://front.test/lab-edge/a"}, address{Scheme: state.HTTP, Path: "/a"}},
		{"lab-shop", address{URL: "http://gw.test/a`b"}, address{}},
		{"", address{URL: "http://door.test"}, address{Scheme: state.HTTP, Port: 80, Path: "/", Name: "door.test"}},
		{"", address{URL: "http://lb.test"}, address{Scheme: state.HTTP, Port: 80, Path: "/"}},
		{"lab-db-0", address{Port: 20000, Name: "db"}, address{Scheme: state.TCP, Port: 20000, Name: "db"}},
		{"lab-db-0", address{URL: "gw.test:5432"}, address{Scheme: state.TCP, Port: 5432}},
		{"lab-db-0", address{URL: "gw.test:0"}, address{}},
		{"lab-db-0", address{URL: "gw.test:70000"}, address{}},
	} {
		if c.want.Scheme != "" {
			c.want.URL = c.left.URL
		}
		assert.Equal(t, c.want, terms.locate(c.label, c.left), "%+v", c.left)
	}
}

func TestATCPRouteHasThePortThatItAsksForUntilItHasAPlace(t *testing.T) {
	var terms terms
	r := &state.Route{Prefix: "lab-db-0", TCP: true, Port: 5432}
	assert.Equal(t, state.Address{Scheme: state.TCP, Port: 5432}, terms.placeOf(r))
	assert.Equal(t, []int{5432}, tcpPortsOf(r))

	r.Place, r.Former = state.Address{Port: 20000}, []state.Address{{URL: "gw.test:20001"}, {URL: "http://gw.test/lab-db-0"}}
	assert.Equal(t, []int{20000, 20001}, tcpPortsOf(r))
}
