package probe

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/charm/internal/explain"
	"github.com/holdfast-ingress/holdfast/internal/pki"
)

func TestEachOutcomeHasItsWords(t *testing.T) {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.Host + r.RequestURI {
		case "shop.test/slow":
			<-r.Context().Done()
		case "shop.test/cart?id=7":
			http.Redirect(w, r, "/slow", http.StatusFound)
		default:
			w.WriteHeader(http.StatusTeapot)
		}
	})
	plain, secure, gone := httptest.NewServer(handler), httptest.NewUnstartedServer(handler), httptest.NewServer(handler)
	defer plain.Close()
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	gone.Close()
	try := func(patience time.Duration, backend, target string, cas ...string) string {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		probes := []explain.Probe{{Backend: backend, Host: "shop.test", Target: target}}
		Try(ctx, probes, cas)
		return probes[0].Result
	}

	assert.Equal(t, "answers 302 Found", try(time.Minute, plain.URL, "/cart?id=7"))
	assert.Equal(t, "timed out", try(50*time.Millisecond, plain.URL, "/slow"))
	assert.Equal(t, "connection refused", try(time.Minute, gone.URL, "/"))
	assert.Contains(t, try(time.Minute, secure.URL, "/"), "certificate not trusted")
	assert.Contains(t, try(time.Minute, secure.URL, "/", pki.EncodeCertificates(secure.Certificate())), "answers 418")
	assert.Equal(t, "accepts connections", try(time.Minute, plain.Listener.Addr().String(), ""))
	assert.Equal(t, "connection refused", try(time.Minute, gone.Listener.Addr().String(), ""))
	// A label of this length is refused before any name server is asked.
	assert.Equal(t, "its name does not resolve", try(time.Minute, "http://"+strings.Repeat("a", 64)+".invalid", "/"))
}
