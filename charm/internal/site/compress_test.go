package site_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestARangeIsNotCompressed(t *testing.T) {
	onBothTraefiks(t, func(p *proxy) {
		files := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			http.ServeContent(w, r, "file.txt", time.Time{}, strings.NewReader(strings.Repeat("text ", 4000)))
		}))
		defer files.Close()
		p.asked.Routes[0].URLs = []string{files.URL}
		p.set(`lab-shop: {compress: true}`)
		assert.NotEmpty(p, p.get(plain+"/lab-shop", "Accept-Encoding: zstd, br, gzip").Header.Get("Content-Encoding"))
		for _, encoding := range []string{"gzip", "br", "zstd", "*"} {
			for _, ranges := range []string{"0-4999", "0-2999,9000-11999"} {
				reply := p.get(plain+"/lab-shop", "Accept-Encoding: "+encoding, "Range: bytes="+ranges)
				assert.Equal(p, []any{206, ""}, []any{reply.Status, reply.Header.Get("Content-Encoding")}, "%s of %s", encoding, ranges)
			}
		}
	})
}
