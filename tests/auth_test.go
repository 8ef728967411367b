package tests_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/harness"
)

// Three hashes of one password, as htpasswd prints them with -B, -m and -s.
const (
	password   = "open sesame"
	bcryptHash = "$2y$04$bNIUrJRUNUEsAhCrojx1POQwPk07bpT0Pi/tOAKqd6HzaMrRUTBqa"
	md5Hash    = "$apr1$q7Lm2Zt9$d.PQm1nbFzP19UQ9FVok1/"
	sha1Hash   = "{SHA}W8r/fyL/UzygmbNAjq2HbA67qac="
	users      = "ada:" + bcryptHash + "\nbob:" + md5Hash + "\ncyd:" + sha1Hash
)

// everyKindOfRoute relates one of each, and returns their backends by path.
func (s *site) everyKindOfRoute() map[string]string {
	s.Helper()
	s.ingress("shop", 1)
	s.perUnit("db", "http", 1, backendPort)
	s.tenant("grafana")
	s.heldRoute("held")
	return map[string]string{"/lab-shop": "shop/0", "/lab-db-0": "db/0", "/grafana": "grafana", "/lab-held": "held/0"}
}

func TestBasicAuthCoversEveryRoute(t *testing.T) {
	onBothTraefiks(t, func(st *story, traefik int) {
		s := deploy(st, traefik)
		v, routes := s.visitor(), s.everyKindOfRoute()
		admitsOnly := func(base string, names ...string) {
			s.Helper()
			for path, backend := range routes {
				v.gets(base+path, http.StatusUnauthorized)
				v.as("ada", "a guess").gets(base+path, http.StatusUnauthorized)
				for _, name := range names {
					v.as(name, password).reaches(base+path, backend)
				}
			}
		}
		stayedUp := s.neverRestarts()

		s.step("a value that has never been valid lets nobody in", func() {
			s.configure(harness.Config{"basic_auth_user": "ada:" + password})
			s.isBlocked("basic_auth_user")
			assert.NotContains(s, s.edge.Unit(0).Status().Message, password)
			admitsOnly(plain)
			v.as("ada", password).gets(plain+"/lab-shop", http.StatusUnauthorized)
			v.as("nobody", "").gets(plain+"/lab-shop", http.StatusUnauthorized)
		})

		s.step("bcrypt, MD5 and SHA-1", func() {
			s.configure(harness.Config{"basic_auth_user": users})
			admitsOnly(plain, "ada", "bob", "cyd")
		})

		s.step("a new route is never open", func() {
			blog := s.ingress("blog", 1)
			r, err := v.get(blog.url())
			assert.NoError(s, err)
			assert.Equal(s, http.StatusUnauthorized, r.Status)
		})

		s.step("over HTTPS too", func() {
			s.turnOnTLS()
			admitsOnly(secure, "ada")
		})

		s.step("an invalid value keeps the last good users", func() {
			defer v.keepsGetting(secure+"/lab-held", http.StatusUnauthorized)()
			defer v.as("bob", password).keepsGetting(secure+"/lab-held", http.StatusOK)()
			s.configure(harness.Config{"basic_auth_user": "ada"})
			s.isBlocked("basic_auth_user")
		})

		s.step("none of that restarted Traefik", stayedUp)

		s.step("even in a new pod with empty storage", func() {
			s.replacePodAndStorage(0)
			admitsOnly(secure, "bob")
		})

		s.step("at debug level, where the users are in a file of their own", func() {
			s.configure(harness.Config{"basic_auth_user": users, "log_level": "debug"})
			admitsOnly(secure, "ada", "cyd")
			s.configure(harness.Config{"basic_auth_user": "bob:" + md5Hash})
			admitsOnly(secure, "bob")
			v.as("ada", password).gets(secure+"/lab-shop", http.StatusUnauthorized)
		})

		s.step("unsetting it opens the routes", func() {
			s.configure(harness.Config{"basic_auth_user": nil})
			v.reaches(secure+"/lab-held", "held/0")
		})
	})
}

// judge admits a request that has a ticket, and says whose it is.
func judge(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("X-Ticket") == "" {
		w.WriteHeader(http.StatusPaymentRequired) // a status that only the judge gives
		return
	}
	w.Header().Set("X-User", "ada")
}

func TestForwardAuthCoversTheRoutesItNames(t *testing.T) {
	onBothTraefiks(t, func(st *story, traefik int) {
		s := deploy(st, traefik)
		defer s.neverRestarts()()
		v, routes, open := s.visitor(), s.everyKindOfRoute(), s.ingress("blog", 1)
		server, auth := s.serve(judge), s.relate("experimental-forward-auth", "auth")
		valid := harness.Bag{
			"decisions_address": "http://" + address(server), "headers": `["X-User"]`,
			"app_names": `["shop", "db", "grafana", "held"]`,
		}
		ticketed := v.with("X-Ticket", "yes").with("X-User", "a claim")
		allJudged := func() {
			s.Helper()
			for path, backend := range routes {
				v.gets(plain+path, http.StatusPaymentRequired)
				assert.Equal(s, []string{"ada"}, ticketed.reaches(plain+path, backend).Echo.Header.Values("X-User"))
			}
		}

		s.step("it does nothing while it is turned off", func() {
			s.configure(harness.Config{"enable_experimental_forward_auth": false})
			auth.send(harness.Bag{"app_names": "shop"})
			v.reaches(plain+"/lab-shop", "shop/0")
			assert.Empty(s, auth.received("ingress_app_names"))
		})

		s.step("data that has never been valid closes whatever it may mean", func() {
			s.configure(harness.Config{"enable_experimental_forward_auth": nil})
			ticketed.gets(plain+"/lab-shop", http.StatusForbidden)
			ticketed.gets(open.url(), http.StatusForbidden)
		})

		s.step("per-app, per-unit, traefik-route and held routes", func() {
			auth.send(valid)
			assert.JSONEq(s, `["blog", "db", "grafana", "held", "shop"]`, auth.received("ingress_app_names"))
			allJudged()
			v.reaches(open.url(), "blog/0")
		})

		s.step("invalid or cleared data opens nothing", func() {
			defer v.keepsGetting(plain+"/lab-held", http.StatusPaymentRequired)()
			auth.send(harness.Bag{"decisions_address": "nowhere", "app_names": `["blog"]`})
			allJudged()
			ticketed.gets(open.url(), http.StatusForbidden)

			auth.rel.ReplaceAppBag(auth.App, nil)
			s.settle()
			allJudged()
			auth.send(valid)
		})

		s.losesNothing(open.url(), "nor does a judge that is down", func() {
			server.Stop()
			for path := range routes {
				ticketed.gets(plain+path, http.StatusInternalServerError)
			}
		})

		s.step("a judge behind HTTPS, signed by a received authority", func() {
			ca := newAuthority(s, "Internal CA")
			s.relate("receive-ca-cert", "ca").send(harness.Bag{"certificates": quoted([]string{certPEM(ca.root)})})
			auth.send(harness.Bag{"decisions_address": "https://" + address(s.serveTLS(ca, judge))})
			allJudged()
		})

		s.step("removing the relation closes the routes, until it is turned off", func() {
			auth.leave()
			ticketed.gets(plain+"/lab-held", http.StatusForbidden)
			v.reaches(open.url(), "blog/0")
			s.configure(harness.Config{"enable_experimental_forward_auth": false})
			v.reaches(plain+"/lab-held", "held/0")
		})
	})
}
