package tests_test

import (
	"compress/gzip"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/harness"
)

// receiver keeps each request as its path, content type and body.
type receiver struct {
	*story
	url string

	// greeted says that a client has begun a TLS handshake, and so has read its authorities.
	greeted atomic.Bool

	mu       sync.Mutex
	requests []string
}

func (s *story) startReceiver() *receiver {
	r := &receiver{story: s}
	r.url = "http://" + address(s.serve(r.receive))
	return r
}

func (s *story) startTLSReceiver(ca *authority) *receiver {
	r := &receiver{story: s}
	listener, backend := s.listen()
	config := ca.serverConfig(backend.Host)
	config.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) {
		r.greeted.Store(true)
		return nil, nil
	}
	r.url = "https://" + address(s.serveOn(tls.NewListener(listener, config), backend, r.receive))
	return r
}

func (r *receiver) receive(w http.ResponseWriter, request *http.Request) {
	var body io.Reader = request.Body
	if request.Header.Get("Content-Encoding") == "gzip" {
		unzipped, err := gzip.NewReader(body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		body = unzipped
	}
	text, _ := io.ReadAll(body) // one that is cut short lacks what the test waits for
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests = append(r.requests, request.RequestURI+" "+request.Header.Get("Content-Type")+" "+string(text))
}

// has reports whether one request had all of these parts.
func (r *receiver) has(parts ...string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.requests, func(request string) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(request, part) })
	})
}

// hearsOf keeps asking for a URL until one request to the receiver has all of
// these parts.
func (r *receiver) hearsOf(v visitor, url string, parts ...string) {
	r.Helper()
	defer v.keepsGetting(url, http.StatusOK)()
	r.eventually(func() error { return unless(r.has(parts...), "nothing was received with %q", parts) })
}

// logged returns what the access log says of a path, as that is quoted in a push to Loki.
func logged(path string) string { return `\"RequestPath\":\"` + path + `\"` }

func TestLogsAndSpansReachTheirReceivers(t *testing.T) {
	onBothTraefiks(t, func(st *story, traefik int) {
		s := deploy(st, traefik)
		s.configure(harness.Config{"access_log": true})
		v, shop := s.visitor(), s.ingress("shop", 1)
		loki, first, second := s.relate("logging", "loki"), s.startReceiver(), s.startReceiver()
		const push = "/loki/api/v1/push"
		stayedUp := s.neverRestarts()

		s.step("Traefik's log reaches Loki, labelled with its unit", func() {
			loki.sendFrom(0, harness.Bag{"endpoint": quoted(published{first.url + push})})
			first.hearsOf(v, shop.url()+"/one", push+" application/json", `"juju_unit":"edge/0"`, logged("/lab-shop/one"), `\"RequestHost\":`)
		})

		s.step("a bad URL blocks that relation, and the log still arrives", func() {
			loki.sendFrom(0, harness.Bag{"endpoint": `{"url": "loki"}`})
			s.isBlocked("logging", "loki/0")
			first.hearsOf(v, shop.url()+"/two", logged("/lab-shop/two"))
		})

		s.step("the log follows Loki to another address", func() {
			loki.sendFrom(0, harness.Bag{"endpoint": quoted(published{second.url + push})})
			s.isActive()
			second.hearsOf(v, shop.url()+"/three", logged("/lab-shop/three"))
			second.hearsOf(v, shop.url()+"/four", logged("/lab-shop/four"))
			assert.False(s, first.has(logged("/lab-shop/three")))
		})

		s.step("none of that restarted Traefik", stayedUp)

		tempo, spans := s.relate("workload-tracing", "tempo"), s.startReceiver()
		protocol, request := "otlp_http", "/v1/traces application/x-protobuf"
		if traefik == 2 {
			protocol, request = "jaeger_thrift_http", "/api/traces?format=jaeger.thrift application/x-thrift"
		}
		s.step("spans arrive in the protocol that this Traefik speaks", func() {
			s.settle()
			assert.Equal(s, []string{protocol}, decoded[[]string](s, tempo.received("receivers")))
			tempo.send(harness.Bag{"receivers": fmt.Sprintf(`[
				{"protocol": {"name": "zipkin", "type": "http"}, "url": %q},
				{"protocol": {"name": %q, "type": "http"}, "url": %q}]`, first.url, protocol, spans.url)})
			spans.hearsOf(v, shop.url()+"/five", request, "edge/0", "/lab-shop/five")
		})

		s.losesNothing(shop.url(), "bad data from Tempo blocks that relation, and restarts nothing", func() {
			defer s.neverRestarts()()
			tempo.send(harness.Bag{"receivers": "none"})
			s.isBlocked("workload-tracing", "receivers")
		})
	})
}

func TestAnAuthorityThatComesLaterIsTrustedForLogsAndSpans(t *testing.T) {
	s := deploy(newStory(t), 3)
	s.configure(harness.Config{"access_log": true})
	v, shop := s.visitor(), s.ingress("shop", 1)
	loki, tempo, trust := s.relate("logging", "loki"), s.relate("workload-tracing", "tempo"), s.relate("receive-ca-cert", "trust")
	var cas []string
	for _, name := range []string{"first", "second"} {
		s.step("the "+name+" authority", func() {
			ca := newAuthority(s, name)
			r := s.startTLSReceiver(ca)
			loki.sendFrom(0, harness.Bag{"endpoint": quoted(published{r.url + "/push"})})
			tempo.send(harness.Bag{"receivers": fmt.Sprintf(`[{"protocol": {"name": "otlp_http", "type": "http"}, "url": %q}]`, r.url)})
			v.reaches(shop.url(), "shop/0")
			s.eventually(func() error { return unless(r.greeted.Load(), "nobody has tried the receiver") })

			cas = append(cas, certPEM(ca.root))
			trust.send(harness.Bag{"certificates": quoted(cas)})
			r.hearsOf(v, shop.url()+"/"+name, "/push", logged("/lab-shop/"+name))
			r.hearsOf(v, shop.url()+"/"+name, "/v1/traces", "/lab-shop/"+name)
		})
	}
}
