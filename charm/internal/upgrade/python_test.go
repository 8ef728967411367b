package upgrade_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/charm/internal/upgrade"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
)

const file = `
http:
  middlewares:
    juju-sidecar-noprefix-lab-db-0: {stripPrefix: {prefixes: [/lab-db-0]}}
  services:
    juju-lab-db-0-service:
      loadBalancer:
        servers: [{url: "https://db-0.test:8443"}]
        healthCheck: {path: /up, interval: 30s, timeout: 5s, port: null}
tcp:
  services:
    juju-lab-db-1-tcp-service: {loadBalancer: {servers: [{address: "[2001:db8::1]:5432"}]}}
`

func TestRoutes(t *testing.T) {
	rel, ok := upgrade.RelationOf("juju_ingress_ingress-per-unit_7_db.yaml")
	assert.True(t, ok)
	assert.Equal(t, hooks.Relation{Endpoint: "ingress-per-unit", ID: 7}, rel)
	assert.Equal(t, []relation.Route{
		{
			Relation: rel, Prefix: "lab-db-0", Hosts: []string{"db-0.test"}, Port: 8443, Scheme: relation.HTTPS, StripPrefix: true,
			HealthCheck: &relation.HealthCheck{Path: "/up", Interval: "30s", Timeout: "5s"},
		},
		{Relation: rel, Prefix: "lab-db-1", Hosts: []string{"2001:db8::1"}, Port: 5432, TCP: true},
	}, upgrade.Routes(rel, []byte(file)))
}

func TestOnlyThePythonCharmsLeftoversAreItsOwn(t *testing.T) {
	assert.Equal(t, []string{"#notices#", "StoredStateData[_stored]"},
		upgrade.StateKeys(map[string]string{"holdfast": "", "StoredStateData[_stored]": "", "#notices#": ""}))
	for name, want := range map[string]bool{"certificates.yaml": true, "gw.test.key": true, "holdfast.yaml": false, "notes.txt": false} {
		assert.Equal(t, want, upgrade.IsFile(name), name)
	}
}

func TestPeerCertificatesChangeOnlyWithTheLeaf(t *testing.T) {
	const theirs = `{"gw.test": {"chain": "-----BEGIN A\n-----END\n\nCA", "ca": "CA"}}`
	assert.Equal(t, theirs, upgrade.PeerCertificates(theirs, "gw.test", "-----BEGIN A\n-----END\nCA\n", "CA\n"))
	assert.JSONEq(t, `{"gw.test": {"chain": "-----BEGIN B\n-----END", "ca": "CA"}}`,
		upgrade.PeerCertificates(theirs, "gw.test", "-----BEGIN B\n-----END\n", "CA\n"))
}

func FuzzRoutes(f *testing.F) {
	for _, seed := range []string{file, "", "http: 3", "tcp: {services: {x: null}}"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		rel := hooks.Relation{Endpoint: "ingress", ID: 1}
		for _, route := range upgrade.Routes(rel, file) {
			assert.Equal(t, rel, route.Relation, "a file speaks for its own relation only")
		}
	})
}
