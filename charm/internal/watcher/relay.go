package watcher

import (
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/internal/pki"
)

// RelayURL returns where Pebble is to push the logs that are meant for a Loki.
func RelayURL(p pod.Pod, loki string) string {
	return "http://" + net.JoinHostPort(p.Loopback(), strconv.Itoa(pod.MetricsPort)) + relayPath(loki)
}

func relayPath(loki string) string { return "/loki/" + digest.Of(loki) }

// A relay passes each push on to one Loki, trusting the authorities that a file has then.
type relay struct {
	target    *url.URL
	trustFile string

	mu        sync.Mutex
	trusted   string
	transport *http.Transport
}

func (r *relay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	// The port is open to the cluster, for the metrics.
	if from, err := netip.ParseAddrPort(request.RemoteAddr); err != nil || !from.Addr().IsLoopback() {
		http.NotFound(w, request)
		return
	}
	proxy := httputil.ReverseProxy{Transport: r.current(), Rewrite: func(p *httputil.ProxyRequest) {
		p.Out.URL, p.Out.Host = new(*r.target), ""
		if password, given := r.target.User.Password(); given {
			p.Out.SetBasicAuth(r.target.User.Username(), password)
		}
	}}
	proxy.ServeHTTP(w, request)
}

func (r *relay) current() *http.Transport {
	cas, _ := os.ReadFile(r.trustFile) // Without the file, only the system's are trusted.
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.transport == nil || r.trusted != string(cas) {
		r.trusted = string(cas)
		r.transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: pki.SystemPoolWith(r.trusted)}, IdleConnTimeout: time.Minute}
	}
	return r.transport
}
