// Package kubetest is a scripted Kubernetes API in the test's own process, for the fast
// tests of its clients. The black-box tests run those clients against the real server.
package kubetest

import (
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
)

// API answers 404 to whatever it has no script for.
type API struct {
	// Pod has the credentials for it, in the namespace "lab".
	Pod pod.Pod

	mu       sync.Mutex
	scripts  map[string][]http.HandlerFunc
	requests []Request
}

// Request is a request that the API has had.
type Request struct {
	// Name is the method and the last element of the path, such as "PATCH edge-lb".
	Name, Body string
}

// Start serves until the test ends, at the address that it sets in the environment.
func Start(t *testing.T) *API {
	api := &API{Pod: pod.Pod{Root: t.TempDir()}, scripts: map[string][]http.HandlerFunc{}}
	server := httptest.NewTLSServer(http.HandlerFunc(api.serve))
	t.Cleanup(server.Close)
	host, port, err := net.SplitHostPort(server.Listener.Addr().String())
	require.NoError(t, err)
	t.Setenv("KUBERNETES_SERVICE_HOST", host)
	t.Setenv("KUBERNETES_SERVICE_PORT", port)
	require.NoError(t, os.MkdirAll(api.Pod.ServiceAccount(), 0o700))
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	for name, content := range map[string]string{"ca.crt": string(authority), "token": "token", "namespace": "lab"} {
		require.NoError(t, os.WriteFile(path.Join(api.Pod.ServiceAccount(), name), []byte(content), 0o600))
	}
	return api
}

// On scripts the answers to requests with a [Request.Name], in order. The last repeats.
func (a *API) On(name string, answers ...http.HandlerFunc) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.scripts[name] = answers
}

func (a *API) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // A client that has left is recorded as far as it came.
	name, answer := r.Method+" "+path.Base(r.URL.Path), Status(http.StatusNotFound, "NotFound", "not found")
	a.mu.Lock()
	a.requests = append(a.requests, Request{name, string(body)})
	script := a.scripts[name]
	if len(script) > 0 {
		answer, a.scripts[name] = script[0], script[min(1, len(script)-1):]
	}
	a.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	answer(w, r)
}

// Bodies returns that of each request so far with a [Request.Name].
func (a *API) Bodies(name string) (bodies []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, request := range a.requests {
		if request.Name == name {
			bodies = append(bodies, request.Body)
		}
	}
	return bodies
}

// JSON answers 200 with a text.
func JSON(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }
}

// Status answers with a failure, as Kubernetes words them.
func Status(code int, reason, message string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(code)
		fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": %d, "reason": %q, "message": %q}`, code, reason, message)
	}
}

// Silence gives no answer for as long as the client waits.
func Silence(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
