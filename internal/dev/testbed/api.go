package testbed

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Access is what Kubernetes makes of a pod's token.
type Access int

// The kinds of access.
const (
	Trusted   Access = iota // may do anything
	Untrusted               // may get, list and patch Services, but not create, watch or delete them
	Rejected                // is answered 401
)

// API is the API server as a namespace's pods reach it: through a proxy that
// records requests and can misbehave.
//
// A pod keeps one token for life, as it does when "juju trust" changes its
// role. The proxy exchanges it for that of a user with the current access, so
// a change takes effect at once and refusals are the real server's.
type API struct {
	server *httptest.Server
	token  string

	mu       sync.Mutex
	access   Access
	fault    Fault
	requests []Request
}

// Request is one request from a pod.
type Request struct {
	Method, Path string
	Watch        bool
}

// Fault is how the API misbehaves.
type Fault struct {
	Status  int      // the answer, such as 409, 429 or 503
	Silent  bool     // no answer at all, for as long as the client waits
	Methods []string // the requests that it strikes; all if empty
	Times   int      // how many; if 0, all until [API.Heal]
}

func (c *Cluster) newAPI(t T) *API {
	api := &API{token: rand.Text()}
	quiet := log.New(io.Discard, "", 0) // connections are cut on purpose
	forward := &httputil.ReverseProxy{
		Transport: c.transport, FlushInterval: -1, ErrorLog: quiet,
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "https", c.host },
	}
	api.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch access, fault := api.admit(r); {
		case fault.Silent:
			_, _ = io.Copy(io.Discard, r.Body) // or the server would not see the client leave
			<-r.Context().Done()
		case fault.Status != 0:
			refuse(w, fault.Status)
		default:
			r.Header.Set("Authorization", "Bearer "+c.tokens[access])
			forward.ServeHTTP(w, r)
		}
	}))
	api.server.Config.ErrorLog = quiet
	api.server.StartTLS()
	t.Cleanup(func() {
		api.server.Config.Close() // unlike the test server's own Close, it does not wait for watches
		api.server.Close()
	})
	return api
}

func (a *API) admit(r *http.Request) (Access, Fault) {
	a.mu.Lock()
	defer a.mu.Unlock()
	watch := r.URL.Query().Get("watch")
	a.requests = append(a.requests, Request{Method: r.Method, Path: r.URL.Path, Watch: watch == "true" || watch == "1"})
	access, fault := a.access, a.fault
	if r.Header.Get("Authorization") != "Bearer "+a.token {
		access = Rejected
	}
	switch {
	case len(fault.Methods) > 0 && !slices.Contains(fault.Methods, r.Method):
		return access, Fault{}
	case fault.Times == 1:
		a.fault = Fault{}
	case fault.Times > 1:
		a.fault.Times--
	}
	return access, fault
}

var reasons = map[int]metav1.StatusReason{
	http.StatusConflict:            metav1.StatusReasonConflict,
	http.StatusTooManyRequests:     metav1.StatusReasonTooManyRequests,
	http.StatusInternalServerError: metav1.StatusReasonInternalError,
	http.StatusServiceUnavailable:  metav1.StatusReasonServiceUnavailable,
	http.StatusGatewayTimeout:      metav1.StatusReasonTimeout,
}

func refuse(w http.ResponseWriter, code int) {
	w.Header().Set("Content-Type", "application/json")
	if code == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(metav1.Status{ // a client that has left needs no answer
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: int32(code), Reason: reasons[code], Message: http.StatusText(code),
	})
}

// SetAccess changes what later requests may do. It starts as [Trusted].
func (a *API) SetAccess(access Access) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.access = access
}

func (a *API) trusted() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.access == Trusted
}

// Break replaces the current fault. An outage, which is a fault that strikes
// every request until it is healed, also cuts the watches that are open.
func (a *API) Break(fault Fault) {
	a.mu.Lock()
	a.fault = fault
	a.mu.Unlock()
	if fault.Times == 0 && len(fault.Methods) == 0 {
		a.server.CloseClientConnections()
	}
}

// Heal ends the fault. It cuts open connections, as a server that comes back does.
func (a *API) Heal() { a.Break(Fault{}) }

// Requests returns every request so far, refused ones included.
func (a *API) Requests() []Request {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.requests)
}
