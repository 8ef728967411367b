package plan_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/internal/pki"
)

const shopSite = "lab-shop: {host: shop.test, path: /}"

// authority is an application on the certificates relation.
type authority struct {
	fake.Neighbour
	s  *fake.Story
	ca *fake.CA
}

func relateAuthority(s *fake.Story) authority {
	a := authority{s.Join(plan.CertificatesEndpoint, "lego"), s, fake.NewCA()}
	s.Settle()
	return a
}

func (a authority) requests() []string { return testca.Requests(a.AppBag(a.s.Edge.App)) }

// names returns those of each request.
func (a authority) names() (names []string) {
	for _, request := range a.requests() {
		names = append(names, strings.Join(testca.Names(request), " "))
	}
	slices.Sort(names)
	return names
}

func (a authority) issue(from time.Time) {
	a.Send(a.ca.Answer(a.AppBag(a.s.Edge.App), from))
	a.s.Settle()
}

func TestTheAuthoritysOwnRouteGetsTheChallengesBeforeAnythingIsAsked(t *testing.T) {
	s := fake.NewStory(t, 2, harness.Config{"routes": shopSite + "\n'*': {maintenance: true}", "basic_auth_user": fake.User})
	s.Ask("shop", nil)
	ingress := s.Join(plan.IngressEndpoint, "lego")
	s.Settle()
	lego := authority{fake.Neighbour{Relation: s.Relate("edge:certificates", "lego:certificates"), App: ingress.App}, s, fake.NewCA()}
	s.Observe(func(harness.Run) {
		for unit := 0; unit < 2 && len(lego.requests()) > 0; unit++ {
			route, _, err := s.Edge.Container(unit).Request(fake.ParseURL("http://shop.test/.well-known/acme-challenge/token"))
			require.NoError(t, err)
			assert.Equal(t, fake.ServedRoute{Router: route.Router, Rule: route.Rule, EntryPoint: "web", Mark: "lego", Backends: []string{"lego"}}, *route)
		}
	})
	s.Settle()
	assert.Contains(t, s.Status(), "certificates are asked for once lego has a route")

	ingress.SetAppBag(lego.App, harness.Bag{"model": `"lab"`, "name": `"lego"`, "port": "8080"})
	ingress.SetUnitBag(lego.App.Unit(0), harness.Bag{"host": `"lego.test"`})
	s.Settle()
	assert.Equal(t, []string{"shop.test"}, lego.names())
}

func TestNothingIsAskedOfAnAuthorityThatIsRelatedBothWaysAtOnce(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"routes": shopSite})
	s.Ask("shop", nil)
	for i := range 8 { // Juju may tell of either relation first.
		app := s.Deploy("lego"+strconv.Itoa(i), nil)
		rel := s.Relate("edge:certificates", app.Name()+":certificates")
		s.Relate("edge:ingress", app.Name()+":ingress")
		s.Settle()
		assert.Empty(t, testca.Requests(rel.AppBag(s.Edge.App)))
		s.RunsOf(rel.Remove)
	}
}

func TestAnAuthorityWhoseRouteNeverComesIsAskedAtUpdateStatus(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"external_hostname": "gw.test"})
	s.Deploy("vault", nil)
	s.Relate("edge:ingress", "vault:ingress")
	s.Settle()
	rel := s.Relate("edge:certificates", "vault:certificates")
	s.Settle()
	require.Empty(t, testca.Requests(rel.AppBag(s.Edge.App)))
	updateStatus(s)
	assert.Len(t, testca.Requests(rel.AppBag(s.Edge.App)), 1)
}

func TestOnlyANameThatSomethingIsServedOnIsAskedFor(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"routes": shopSite})
	shop, lego := s.Ask("shop", nil), relateAuthority(s)
	s.AskTCP("db", 1, "5432")
	tenant(s, "forge", harness.Bag{"config": strings.Replace(prefixes("/")["config"], "PathPrefix(`/`)", "Host(`git.test`)", 1)})
	assert.Equal(t, []string{"shop.test"}, lego.names())
	lego.issue(s.Edge.Now)
	assert.Equal(t, "https://shop.test/ active", s.URL(shop)+" "+s.Status()[:6])

	blog := s.Ask("blog", nil)
	assert.Equal(t, []string{fake.Address, "shop.test"}, lego.names())
	assert.Equal(t, "http://"+fake.Address+"/lab-blog", s.URL(blog))
}

func TestNoRoutineChangeAsksAgain(t *testing.T) {
	s := fake.NewStory(t, 2, harness.Config{"routes": shopSite})
	shop, lego := s.Ask("shop", nil), relateAuthority(s)
	lego.issue(s.Edge.Now)
	asked := lego.requests()
	s.Observe(func(run harness.Run) { assert.Equal(t, asked, lego.requests(), run.String()) })

	s.RunsOf(shop.Remove)
	shop.Relation = s.Relate("edge:ingress", "shop:ingress")
	s.Settle()
	shop.Send(harness.Bag{"model": `"lab"`, "name": `"shop"`, "port": "8080"})
	shop.SetUnitBag(shop.App.Unit(0), harness.Bag{"host": `"shop-0.test"`})
	s.Settle()
	assert.Equal(t, "https://shop.test/", s.URL(shop))

	s.RunsOf(func() { s.Edge.Refresh(s.Edge.Run) })
	s.RunsOf(func() { s.Edge.Elect(1) })
	s.RunsOf(s.Edge.Unit(1).Churn)
	updateStatus(s)
}

func TestRotatingTheKeyKeepsACertificateOnEveryReplica(t *testing.T) {
	s := fake.NewStory(t, 2, harness.Config{"routes": shopSite, "external_hostname": "gw.test"})
	assert.ErrorContains(t, s.Edge.Leader().RunAction("rotate-key", nil).Err, "no key to replace")
	s.Ask("shop", nil)
	s.Ask("blog", nil)
	lego := relateAuthority(s)
	lego.issue(s.Edge.Now)
	keys := func(unit int) (ids []string) {
		for _, chain := range s.Edge.Container(unit).Serves().Certificates {
			ids = append(ids, pki.KeyID(fake.Must(pki.ParseCertificates(chain))[0].PublicKey))
		}
		return ids
	}
	old := keys(1)
	s.Observe(func(run harness.Run) {
		for unit := range 2 {
			if c := s.Edge.Container(unit); c.Serving() {
				assert.True(t, len(keys(unit)) == 2 && c.Serves().Ready, "%d after %s", unit, run)
			}
		}
	})
	assert.ErrorContains(t, s.Edge.Unit(1).RunAction("rotate-key", nil).Err, "edge/leader")

	for range 2 { // The second comes before the first is answered.
		assert.Equal(t, "gw.test shop.test", s.Edge.Leader().RunAction("rotate-key", nil).Results["names"])
		s.Settle()
	}
	s.RunsOf(s.Edge.Unit(1).Churn)
	assert.Equal(t, old, keys(1))
	lego.issue(s.Edge.Now)
	assert.NotContains(t, slices.Concat(keys(0), keys(1)), old[0])
	assert.Contains(t, s.Status(), "active")
}

func TestARenewalWaitsUntilItIsValid(t *testing.T) {
	for _, own := range []bool{false, true} {
		t.Run(map[bool]string{false: "issued", true: "the operator's"}[own], func(t *testing.T) {
			s := fake.NewStory(t, 1, harness.Config{"external_hostname": "gw.test"})
			give := func(from time.Time) {
				cert, key := fake.NewCA().Pair(from, "gw.test")
				s.Configure(harness.Config{"tls-cert": cert, "tls-key": key})
			}
			if !own {
				give = relateAuthority(s).issue
			}
			give(s.Edge.Now.Add(-time.Hour))
			old := s.Edge.Container(0).Serves().Certificates

			give(s.Edge.Now.Add(2 * time.Minute))
			assert.Equal(t, old, s.Edge.Container(0).Serves().Certificates)
			s.Edge.Now = s.Edge.Now.Add(5 * time.Minute)
			updateStatus(s)
			assert.NotEqual(t, old, s.Edge.Container(0).Serves().Certificates)
			assert.Contains(t, s.Status(), "active")
		})
	}
}

func TestAHostThatTheOperatorsCertificateLeavesOutStaysOnHTTP(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"external_hostname": "gw.test", "routes": "lab-shop: {host: [shop.test, store.test]}\nlab-wiki: {host: wiki.test}"})
	shop, blog := s.Ask("shop", nil), s.Ask("blog", nil)
	cert, key := fake.NewCA().Pair(s.Edge.Now, "shop.test")
	s.Configure(harness.Config{"tls-cert": cert, "tls-key": key})
	wiki := s.Ask("wiki", nil)

	assert.Equal(t, "https://shop.test/lab-shop", s.URL(shop))
	for _, url := range []string{s.URL(blog), s.URL(wiki), "http://store.test/lab-shop"} {
		_, redirect, err := s.Edge.Container(0).Request(fake.ParseURL(url))
		assert.True(t, strings.HasPrefix(url, "http:") && redirect == nil && err == nil, "%s: %v %v", url, redirect, err)
	}
}

func TestURLsStayServedAsTLSMovesInFrontAndBack(t *testing.T) {
	s := fake.NewStory(t, 2, harness.Config{"external_hostname": "gw.test"})
	shop := s.Ask("shop", nil)
	s.Observe(func(run harness.Run) {
		for unit := range 2 {
			// What is in front passes an HTTPS request on in the clear, to the same port.
			url := strings.Replace(s.URL(shop), "https://gw.test", "http://gw.test:443", 1)
			route, redirect, _ := s.Edge.Container(unit).Request(fake.ParseURL(url))
			if redirect != nil {
				route, _, _ = s.Edge.Container(unit).Request(fake.ParseURL("http://" + redirect.Host + redirect.Path))
			}
			assert.NotNil(t, route, "%s on %d, after %s", url, unit, run)
		}
	})
	s.Configure(harness.Config{"tls": "external"})
	assert.Equal(t, "https://gw.test/lab-shop active: Serving at https://gw.test", s.URL(shop)+" "+s.Status())
	s.Configure(harness.Config{"tls": "auto"})
	assert.Equal(t, "http://gw.test/lab-shop", s.URL(shop))
	assert.NotContains(t, loaded(s, 1), "holdfast-ended")
}

func TestTheRouteThatHasThePathOfChallengesGetsThemOnEveryHost(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"routes": shopSite + "\nlab-solver: {path: /.well-known/acme-challenge}"})
	s.Ask("shop", nil)
	s.Ask("solver", nil)
	assert.Equal(t, []string{"solver-0"}, markAt(t, s, "http://shop.test/.well-known/acme-challenge/token"))
}

func TestASiteOnItsHostNeedsNoCertificateForItsSubdomain(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"external_hostname": "gw.test", "routing_mode": "subdomain", "tls_wildcard": false, "routes": shopSite})
	s.Ask("shop", nil)
	s.Ask("blog", nil)
	lego := relateAuthority(s)
	assert.Equal(t, []string{"lab-blog.gw.test", "shop.test"}, lego.names())
}

func TestAWildcardHostHasARequestOfItsOwn(t *testing.T) {
	s := fake.NewStory(t, 1, harness.Config{"routes": "lab-shop: {host: [shop.test, '*.shop.test']}\nlab-blog: {compress: true}"})
	s.Ask("shop", nil)
	s.RunsOf(s.Ask("blog", nil).Remove)
	assert.Equal(t, []string{"*.shop.test", "shop.test"}, relateAuthority(s).names())
}
