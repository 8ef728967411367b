package tests_test

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"
	corev1 "k8s.io/api/core/v1"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
)

// predecessor stands for traefik-k8s. Its hooks do next to nothing: the test
// leaves what the Python charm would have, on the Traefik 2.11 image that it uses.
type predecessor struct{ *site }

func deployPredecessor(st *story, kube *testbed.Namespace, options ...harness.Option) predecessor {
	st.Helper()
	s := &site{story: st, kube: kube, roots: x509.NewCertPool()}
	name := "lab"
	if kube != nil {
		name = kube.Name
	}
	s.model = harness.NewModel(st, name)
	// It has our metadata and options, whose names are the Python charm's.
	dir := st.TempDir()
	for _, path := range []string{"../metadata.yaml", "../config.yaml", "testdata/traefik-k8s/dispatch"} {
		text, err := os.ReadFile(path)
		require.NoError(st, err)
		require.NoError(st, os.WriteFile(filepath.Join(dir, filepath.Base(path)), text, 0o700))
	}
	s.edge = testbed.DeployOther(st, s.model, "edge", dir, testbed.Options{Traefik: 2, Namespace: kube}, options...)
	s.edge.Configure(standalone(hostname))
	s.edge.Configure(harness.Config{"loadbalancer_enabled": kube != nil})
	var state map[string]string
	require.NoError(s, yaml.Unmarshal([]byte(predecessor{s}.fixture("state.yaml")), &state))
	for _, unit := range s.edge.Units() {
		unit.ReplaceState(state)
	}
	return predecessor{s}
}

func (p predecessor) fixture(name string, replacements ...string) string {
	p.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", "traefik-k8s", name))
	require.NoError(p, err)
	return strings.NewReplacer(replacements...).Replace(string(text))
}

// store leaves a file on every unit's storage.
func (p predecessor) store(name, content string) {
	p.Helper()
	for number := range p.edge.Units() {
		dir := p.edge.Pod(number).Path(filepath.Dir(dynamicFile))
		require.NoError(p, os.MkdirAll(dir, 0o755))
		require.NoError(p, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
}

// served leaves a relation's file, and our answer in its bag.
func (p predecessor) served(r *remote, endpoint, fixture, prefix string, answer harness.Bag) {
	p.Helper()
	name := fmt.Sprintf("juju_ingress_%s_%d_%s.yaml", endpoint, r.rel.ID(), r.Name())
	p.store(name, p.fixture(fixture, "$PREFIX", prefix, "$BACKEND", address(r.backends[0])))
	r.rel.SetAppBag(p.edge.App, answer)
}

// servedApp leaves an ingress v2 application that has its prefix stripped.
func (p predecessor) servedApp(name, url string) *remote {
	p.Helper()
	r := p.offerIngress(name, 1)
	r.rel.SetAppBag(r.App, harness.Bag{"strip-prefix": "true"})
	p.served(r, "ingress", "ingress.yaml", p.key(name), harness.Bag{"ingress": `{"url": "` + url + `"}`})
	return r
}

// inheritance is what a certificate that was issued to the Python charm consists of.
type inheritance struct {
	key, requests string
	leaf          *x509.Certificate
}

// certified leaves a certificate on the relation and on storage. Where its key and
// request are kept depends on the Python charm's revision.
func (p predecessor) certified(ca *issuer) inheritance {
	p.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(p, err)
	der, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{Subject: pkix.Name{CommonName: hostname}, DNSNames: []string{hostname}}, key)
	require.NoError(p, err)
	left := inheritance{
		key:      encodePEM("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key)),
		requests: fmt.Sprintf(`[{"certificate_signing_request": %q, "ca": false}]`, encodePEM("CERTIFICATE REQUEST", der)),
		leaf:     ca.issue(key.Public(), fresh, hostname),
	}
	ca.rel.SetAppBag(ca.App, ca.answer(&x509.CertificateRequest{Raw: der}, left.leaf))
	p.store(hostname+".cert", certPEM(left.leaf)+"\n\n"+certPEM(ca.intermediate))
	p.store(hostname+".key", left.key)
	p.store("certificates.yaml", p.fixture("certificates.yaml"))
	return left
}

func (p predecessor) refresh() {
	p.Helper()
	p.model.Settle()
	p.edge.RefreshPacked(testbed.Charm(p))
	p.settle()
}

// neverChanges fails the test if any hook leaves a value other than it is now.
func neverChanges[V any](s *site, what string, value func() V) (stop func()) {
	want, watching := value(), true
	s.model.Observe(func(run harness.Run) {
		if watching {
			watching = assert.Equal(s, want, value(), "%s after %v", what, run)
		}
	})
	return func() { watching = false }
}

func TestRefreshFromThePythonCharm(t *testing.T) {
	st := newStory(t)
	s := deployPredecessor(st, cluster.Namespace(st, "old"), harness.Units(2))
	urlOf := func(name string) string { return secure + "/" + s.key(name) }

	shop, held := s.servedApp("shop", urlOf("shop")), s.servedApp("held", urlOf("held"))
	held.rel.SetAppBag(held.App, harness.Bag{"port": `"none"`})
	blog := s.offerIngress("blog", 1)
	blog.rel.ReplaceAppBag(blog.App, harness.Bag{"model": s.model.Name(), "name": "blog", "host": blog.backends[0].Host, "port": "9000"})
	blog.rel.ReplaceUnitBag(blog.Unit(0), nil)
	s.served(blog, "ingress", "ingress.yaml", s.key("blog"), harness.Bag{"ingress": "url: " + urlOf("blog") + "\n"})
	db, ldap := s.offerPerUnit("db", "http", 1, backendPort), s.offerPerUnit("ldap", "tcp", 1, 3893)
	s.served(db, "ingress-per-unit", "ingress.yaml", s.key("db-0"), harness.Bag{"ingress": "db/0:\n  url: " + urlOf("db-0") + "\n"})
	s.served(ldap, "ingress-per-unit", "tcp.yaml", s.key("ldap-0"), harness.Bag{"ingress": "ldap/0:\n  url: " + hostname + ":3893\n"})
	ldap.rel.SetUnitBag(ldap.Unit(0), harness.Bag{"port": "none"})
	grafana, loki := s.offerTenant("grafana"), s.offerTenant("loki")
	for tenant, config := range map[*remote]string{grafana: grafana.expand(prefixRoute), loki: "http: ["} {
		tenant.rel.SetAppBag(tenant.App, harness.Bag{"config": config, "raw": "False"})
		s.served(tenant, "traefik-route", "route.yaml", tenant.Name(), harness.Bag{"external_host": hostname + ":8443", "scheme": "https"})
	}
	s.store("juju_ingress_ingress_99_gone.yaml", s.fixture("ingress.yaml", "$PREFIX", s.key("gone"), "$BACKEND", address(shop.backends[0])))
	s.store("_ingress_configs.tar.gz", "half an archive")

	ca := s.relateIssuer()
	left := s.certified(ca)
	s.edge.AddSecret("tls-key", map[string]string{"private-keys": quoted(map[string]string{hostname: left.key})})
	ca.rel.SetAppBag(s.edge.App, harness.Bag{requestsKey: left.requests})
	peers := s.edge.Relations("peers")[0]
	peers.SetAppBag(s.edge.App, harness.Bag{"tls_certs": quoted(map[string]map[string]string{
		hostname: {"chain": certPEM(left.leaf) + "\n\n" + certPEM(ca.intermediate), "ca": certPEM(ca.root)},
	})})

	var service corev1.Service
	require.NoError(s, kubeyaml.Unmarshal([]byte(s.fixture("service.yaml", "$MODEL", s.model.Name())), &service))
	s.kube.ApplyService("edge", &service)
	s.kube.Assign(serviceName, firstIP)
	before := s.service()

	s.step("no hook changes a URL, the request or what a Python replica reads", func() {
		defer neverChanges(s.site, "what is published", func() []string {
			var v1 published
			require.NoError(s, yaml.Unmarshal([]byte(blog.received("ingress")), &v1))
			return []string{
				shop.url(), held.url(), v1.URL, db.urls()["db/0"], ldap.urls()["ldap/0"],
				grafana.received("scheme"), grafana.received("external_host"), loki.received("scheme"),
				ca.received(requestsKey), peers.AppBag(s.edge.App)["tls_certs"], s.edge.Secret("tls-key").Content()["private-keys"],
			}
		})()
		s.refresh()
		s.updateStatus()
	})

	allServed := func() {
		s.onEveryUnit(func(v visitor) {
			v.presents(urlOf("shop"), left.leaf)
			for _, name := range []string{"shop", "held"} {
				assert.Equal(s, "/cart", v.reaches(urlOf(name)+"/cart", name+"/0").Echo.Path)
			}
			v.reaches(urlOf("blog"), "blog/0")
			v.reaches(urlOf("db-0"), "db/0")
			v.connects(hostname+":3893", "ldap/0")
			v.reaches(secure+"/grafana", "grafana")
			v.reaches(secure+"/loki", "loki")
			v.gets(urlOf("gone"), http.StatusNotFound)
		})
		s.isBlocked("held", "port")
	}
	s.step("every route is served, even one whose bag is invalid by now", allServed)

	s.step("the Service is the same one, less what nobody asks for", func() {
		after := s.service()
		assert.Equal(s, before.UID, after.UID)
		assert.Equal(s, before.Status, after.Status)
		assert.Equal(s, before.Labels, after.Labels)
		assert.Equal(s, before.Spec.Ports[:3], after.Spec.Ports, "node ports included")
		assert.Empty(s, after.Annotations)
	})

	s.step("the old files and state are gone", func() {
		for number, unit := range s.edge.Units() {
			files, err := filepath.Glob(s.edge.Pod(number).Path(filepath.Dir(dynamicFile) + "/*"))
			require.NoError(s, err)
			assert.Equal(s, []string{s.edge.Pod(number).Path(dynamicFile)}, files)
			keys := slices.Collect(maps.Keys(unit.State()))
			assert.NotEmpty(s, keys)
			for _, key := range keys {
				assert.Regexp(s, `^(holdfast|hooks\.followed$)`, key)
			}
		}
	})

	s.step("what was adopted outlives those files", func() {
		s.replacePodAndStorage(0)
		allServed()
	})

	s.losesNothing(urlOf("held"), "and yields to valid data", func() {
		held.send(harness.Bag{"port": "9000", "strip-prefix": ""})
		assert.Equal(s, "/"+s.key("held"), s.visitor().reaches(urlOf("held"), "held/0").Echo.Path)
	})
}

func TestRefreshFindsTheKeyWhereverARevisionLeftIt(t *testing.T) {
	t.Parallel()
	const library = "afd8c2bccf834997afce12c2706d2ede"
	for _, c := range []struct {
		name, label string
		unitMode    bool
		answer      string // replaces the provider's
	}{
		{name: "in the library's application secret", label: library + "-private-key-certificates"},
		{name: "in the library's unit secret", label: library + "-private-key-0-certificates", unitMode: true},
		{name: "in the oldest unit secret", label: "cert-handler-private-vault", unitMode: true},
		{name: "with the certificate only on storage", label: library + "-private-key-certificates", answer: "[]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := deployPredecessor(newStory(t), nil)
			url := secure + "/lab-shop"
			shop, ca := s.servedApp("shop", url), s.relateIssuer()
			left := s.certified(ca)
			ca.rel.SetAppBag(ca.App, harness.Bag{"certificates": cmp.Or(c.answer, ca.rel.AppBag(ca.App)["certificates"])})
			if unit := s.edge.Unit(0); c.unitMode {
				unit.SetEnv("KEY_LABEL", c.label)
				unit.SetEnv("KEY", left.key)
				ca.rel.SetUnitBag(unit, harness.Bag{requestsKey: left.requests})
			} else {
				s.edge.AddSecret(c.label, map[string]string{"private-key": left.key})
				ca.rel.SetAppBag(s.edge.App, harness.Bag{requestsKey: left.requests})
			}

			defer neverChanges(s.site, "the URL", shop.url)()
			s.refresh()
			s.edge.Scale(2) // which has none of the first unit's secrets
			s.updateStatus()
			assert.Equal(s, left.requests, ca.received(requestsKey))
			s.onEveryUnit(func(v visitor) { v.presents(url, left.leaf) })
		})
	}
}

func TestRefreshKeepsSubdomainsAndPasswords(t *testing.T) {
	s := deployPredecessor(newStory(t), nil)
	s.edge.Configure(harness.Config{"routing_mode": "subdomain", "basic_auth_user": "ada:" + bcryptHash})
	url := "https://lab-held." + hostname + ":8443/"
	held, ca := s.servedApp("held", url), s.relateIssuer()
	held.rel.SetAppBag(held.App, harness.Bag{"port": `"none"`})
	left := s.certified(ca)
	s.edge.AddSecret("tls-key", map[string]string{"private-keys": quoted(map[string]string{hostname: left.key})})
	ca.rel.SetAppBag(s.edge.App, harness.Bag{requestsKey: left.requests})
	defer neverChanges(s.site, "the URL", held.url)()

	s.step("a request with no wildcard is no reason to reissue", func() {
		s.refresh()
		s.updateStatus()
		assert.Equal(s, left.requests, ca.received(requestsKey))
		s.visitor().presents(secure, left.leaf)
	})

	s.step("resync asks for one, and the adopted route wants its password", func() {
		s.act("resync", nil)
		assert.Equal(s, []string{hostname, "*." + hostname}, ca.request().DNSNames)
		assert.Equal(s, left.leaf.PublicKey, ca.request().PublicKey)
		ca.grant(fresh)
		s.visitor().gets(url, http.StatusUnauthorized)
		s.visitor().as("ada", password).reaches(url, "held/0")
	})
}
