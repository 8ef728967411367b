package tests_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/harness"
)

func TestAnotherTraefikImageKeepsWhatItCanServe(t *testing.T) {
	s := deploy(newStory(t), 2)
	v, held := s.visitor(), s.heldRoute("wiki")
	s.tenant("loki")
	picky, tempo, spans := s.offerTenant("picky"), s.relate("workload-tracing", "tempo"), s.startReceiver()
	picky.route(strings.Replace(prefixRoute, "'/$NAME'", "'/$NAME', '/other'", 1), "")
	v.reaches(plain+"/other", "picky")
	offer := func(protocol string) {
		tempo.send(harness.Bag{"receivers": fmt.Sprintf(`[{"protocol": {"name": %q, "type": "http"}, "url": %q}]`, protocol, spans.url)})
	}
	offer("jaeger_thrift_http")
	attach := func(major int) {
		s.edge.AttachTraefik(major)
		s.settle()
		assert.Regexp(s, fmt.Sprintf(`^%d\.`, major), s.edge.WorkloadVersion())
		v.reaches(held.url(), "wiki/0")
		v.reaches(plain+"/loki", "loki")
	}
	// Nothing has been sent since, so only the change of image can cause this.
	isRefused := func() {
		problems := s.explainOnly("picky").Relations[0].Problems
		if assert.Len(s, problems, 1) {
			assert.Contains(s, problems[0].Cause, "Traefik "+s.edge.WorkloadVersion()+" refuses it")
		}
		v.gets(plain+"/picky", http.StatusNotFound)
	}

	s.step("Traefik 3 starts without Jaeger, and without a rule that only 2.11 reads", func() {
		attach(3)
		isRefused()
		assert.JSONEq(s, `["otlp_http"]`, tempo.received("receivers"))
		offer("otlp_http")
		spans.hearsOf(v, held.url(), "/v1/traces")
	})

	s.step("back on 2.11, a field that only 3 knows costs no other route", func() {
		picky.route(strings.Replace(prefixRoute, "service: $NAME", "service: $NAME, ruleSyntax: v3", 1), "")
		v.reaches(plain+"/picky", "picky")
		attach(2)
		isRefused()
	})
}
