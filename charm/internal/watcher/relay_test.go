package watcher

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
)

func TestOnlyThePodItselfCanPushLogsThroughTheRelay(t *testing.T) {
	loki := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }))
	defer loki.Close()
	t.Setenv(relayVar, loki.URL)
	p := pod.Pod{Root: t.TempDir()}
	push := func(from, to string) int {
		request, answer := httptest.NewRequest(http.MethodPost, RelayURL(p, to), nil), httptest.NewRecorder()
		request.RemoteAddr = from
		handler(p).ServeHTTP(answer, request)
		return answer.Code
	}
	for from, want := range map[string]int{"127.0.0.1:4000": 204, "[::1]:4000": 204, "192.0.2.7:4000": 404, "[2001:db8::7]:4000": 404, "": 404} {
		assert.Equal(t, want, push(from, loki.URL), from)
	}
	assert.Equal(t, 404, push("127.0.0.1:4000", loki.URL+"/unrelated"))
}
