// Package probe tries backends from the pod, for the explain action.
package probe

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/explain"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/internal/quote"
)

// Patience is how long all the probes of one action may take together.
const Patience = 3 * time.Second

// Try makes the probes side by side, and fills in their results. It trusts the system's
// authorities and those in cas, as Traefik does.
func Try(ctx context.Context, probes []explain.Probe, cas []string) {
	trust := &tls.Config{RootCAs: pki.SystemPoolWith(strings.Join(cas, "\n"))}
	var all sync.WaitGroup
	for i := range probes {
		all.Go(func() {
			var err error
			if probes[i].Result, err = try(ctx, probes[i], trust); err != nil {
				probes[i].Result = describe(err)
			}
		})
	}
	all.Wait()
}

func try(ctx context.Context, p explain.Probe, trust *tls.Config) (string, error) {
	if !strings.Contains(p.Backend, "://") {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", p.Backend)
		if err != nil {
			return "", err
		}
		return "accepts connections", conn.Close()
	}
	backend, err := url.Parse(p.Backend)
	if err != nil {
		return "", err
	}
	// A bare transport follows no redirect and uses no proxy, so nothing else is reached.
	transport := &http.Transport{TLSClientConfig: trust.Clone(), Protocols: new(http.Protocols), DisableKeepAlives: true}
	if backend.Scheme == "h2c" {
		backend.Scheme = "http"
		transport.Protocols.SetUnencryptedHTTP2(true)
	} else {
		transport.Protocols.SetHTTP1(true)
		transport.Protocols.SetHTTP2(true)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, backend.Scheme+"://"+backend.Host+p.Target, nil)
	if err != nil {
		return "", err
	}
	request.Host = p.Host
	request.Header.Set("User-Agent", "holdfast-explain")
	reply, err := transport.RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	return "answers " + quote.Line(reply.Status, 100), nil
}

func describe(err error) string {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "its name does not resolve"
	}
	if failure, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "certificate not trusted: " + quote.Line(failure.Err.Error(), 200)
	}
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return "connection refused"
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return "timed out"
	}
	return "failed: " + quote.Line(err.Error(), 200)
}
