package state

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBackendsCanBeDialled(t *testing.T) {
	assert.Equal(t, []string{"10.1.0.7:80", "[fd00::7]:80"}, Route{Hosts: []string{"10.1.0.7", "fd00::7"}, Port: 80}.Backends())
}

func TestOnlyATCPRouteHasAListenPort(t *testing.T) {
	assert.Zero(t, Route{Port: 80, Place: Address{Port: 8000}}.ListenPort())
	assert.Equal(t, 80, Route{TCP: true, Port: 80}.ListenPort())
	assert.Equal(t, 8000, Route{TCP: true, Port: 80, Place: Address{Port: 8000}}.ListenPort())
}

func TestARoutesPublishedAddressIsTheOneWithItsURL(t *testing.T) {
	a, b, unnamed := *at("a"), *at("b"), Address{Path: "c"}
	assert.Equal(t, a, Route{Place: a, URL: a.URL}.Published())
	assert.Equal(t, a, Route{Place: b, Former: []Address{unnamed, a}, URL: a.URL}.Published())
	assert.Zero(t, Route{Place: b, URL: a.URL}.Published())
	assert.Zero(t, Route{Place: unnamed, Former: []Address{unnamed}}.Published())
}
