package tests_test

import (
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// No name or address here is ever resolved or dialled: every request goes to a
// pod, as a load balancer would send it.
const (
	hostname  = "edge.example.test"
	httpPort  = 8080
	httpsPort = 8443
	plain     = "http://" + hostname + ":8080"
	secure    = "https://" + hostname + ":8443"

	serviceName = "edge-lb"
	firstIP     = "192.0.2.10"

	dynamicFile = "/opt/traefik/juju/holdfast.yaml"
	staticFile  = "/opt/traefik/holdfast-static.yaml"
)

// site is a model with the charm deployed in it.
type site struct {
	*story
	model *harness.Model
	edge  *testbed.Proxy
	kube  *testbed.Namespace // nil if the load balancer is off
	roots *x509.CertPool     // what the site's clients trust
}

// deploy gives a settled proxy named edge in the model lab, with a hostname and
// no load balancer.
func deploy(st *story, traefik int, options ...harness.Option) *site {
	st.Helper()
	s := &site{story: st, model: harness.NewModel(st, "lab"), roots: x509.NewCertPool()}
	s.edge = testbed.Deploy(st, s.model, "edge", testbed.Options{Traefik: traefik}, options...)
	s.configure(standalone(hostname))
	s.isActive()
	return s
}

func standalone(name string) harness.Config {
	return harness.Config{"http_port": httpPort, "https_port": httpsPort, "external_hostname": name, "loadbalancer_enabled": false}
}

// deployOnKubernetes gives a proxy that takes its address from its Service. No
// hook has run.
func deployOnKubernetes(st *story, options ...harness.Option) *site {
	st.Helper()
	s := &site{story: st, kube: cluster.Namespace(st, "lab"), roots: x509.NewCertPool()}
	s.model = harness.NewModel(st, s.kube.Name)
	s.edge = testbed.Deploy(st, s.model, "edge", testbed.Options{Namespace: s.kube}, options...)
	s.edge.Configure(harness.Config{"http_port": httpPort, "https_port": httpsPort})
	return s
}

// assign plays the cloud, and waits for every unit to take the address.
func (s *site) assign(address string) {
	s.Helper()
	s.kube.Assign(serviceName, address)
	s.awaitStatus(hooks.StatusActive, "Serving at http://"+address+":8080")
}

// key returns an application's <model>-<name>.
func (s *site) key(name string) string { return s.model.Name() + "-" + name }

func (s *site) configure(changes harness.Config) {
	s.Helper()
	s.edge.Configure(changes)
	s.settle()
}

func (s *site) updateStatus() {
	s.Helper()
	s.model.UpdateStatus()
	s.settle()
}

var receipt = regexp.MustCompile(`holdfast-receipt-[\w-]+`)

// settle runs the hooks that are due, and waits for each Traefik to load what
// they wrote. Otherwise "it is still served" could hold only for being early.
func (s *site) settle() {
	s.Helper()
	s.edge.Settle()
	for number := range s.edge.Units() {
		pod := s.edge.Pod(number)
		file, err := os.ReadFile(pod.Path(dynamicFile))
		require.NoError(s, err, "the status is %v", s.edge.Unit(number).Status())
		api := fmt.Sprintf("http://traefik:%d/api/http/middlewares/%s@file", traefikcfg.APIPort, receipt.Find(file))
		s.visitor().via(pod).gets(api, http.StatusOK)
	}
}

// await keeps settling, with the watcher's notices, until check passes.
func (s *site) await(check func() error) {
	s.Helper()
	s.eventually(func() error {
		s.edge.Settle()
		return check()
	})
}

func statusIs(got hooks.Status, name hooks.StatusName, parts ...string) error {
	ok := got.Name == name
	for _, part := range parts {
		ok = ok && strings.Contains(got.Message, part)
	}
	return unless(ok, "the status is %s %q, not %s with %q", got.Name, got.Message, name, parts)
}

// checkStatus looks at every unit, and at the application.
func (s *site) checkStatus(name hooks.StatusName, parts ...string) error {
	for _, unit := range s.edge.Units() {
		if err := statusIs(unit.Status(), name, parts...); err != nil {
			return fmt.Errorf("%s: %w", unit.Name(), err)
		}
	}
	return statusIs(s.edge.Status(), name)
}

func (s *site) awaitStatus(name hooks.StatusName, parts ...string) {
	s.Helper()
	s.await(func() error { return s.checkStatus(name, parts...) })
}

func (s *site) isActive(parts ...string) {
	s.Helper()
	assert.NoError(s, s.checkStatus(hooks.StatusActive, parts...))
}

func (s *site) isWaiting(parts ...string) {
	s.Helper()
	assert.NoError(s, s.checkStatus(hooks.StatusWaiting, parts...))
}

func (s *site) isBlocked(parts ...string) {
	s.Helper()
	assert.NoError(s, s.checkStatus(hooks.StatusBlocked, parts...))
}

// act runs an action on the leader, and returns its results.
func (s *site) act(name string, params harness.Params) map[string]string {
	s.Helper()
	run := s.edge.Leader().RunAction(name, params)
	require.NoError(s, run.Err)
	return run.Results
}

// endpoints returns the URLs that show-proxied-endpoints ("proxied") or
// show-external-endpoints ("external") lists.
func (s *site) endpoints(kind string) map[string]string {
	s.Helper()
	return urlsByName(s, s.act("show-"+kind+"-endpoints", nil)[kind+"-endpoints"])
}

// neverRestarts returns a check that no Traefik has been started since.
func (s *site) neverRestarts() func() {
	starts := map[*testbed.Pod]int{}
	for number := range s.edge.Units() {
		starts[s.edge.Pod(number)] = s.edge.Pod(number).TraefikStarts()
	}
	return func() {
		s.Helper()
		for pod, before := range starts {
			assert.Positive(s, before)
			assert.Equal(s, before, pod.TraefikStarts(), "times that Traefik was started")
		}
	}
}

// quoted returns a value as JSON, the way most databags hold them.
func quoted(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err) // the test's own literal
	}
	return string(text)
}

func decoded[V any](t require.TestingT, text string) (value V) {
	require.NoError(t, json.Unmarshal([]byte(text), &value), "%q", text)
	return value
}
