package ingress

import (
	"encoding/json"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/ledgertest"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// checkRequest holds an accepted request to what [state.Route] promises.
func checkRequest(t *testing.T, r *Request) {
	assert.Regexp(t, `^[[:alnum:]][\w.-]*$`, r.Prefix())
	assert.Regexp(t, `^[a-z0-9_.:-]*$`, r.Host)
	assert.True(t, r.Port >= 1 && r.Port <= 65535, r.Port)
	assert.Contains(t, []state.Scheme{"", state.HTTPS, state.H2C}, r.Scheme)
	if h := r.Health; h != nil {
		assert.NotRegexp(t, ledgertest.Unsafe, h.Path+h.Hostname+h.Interval+h.Timeout+string(h.Scheme))
	}
}

func FuzzDecodeApp(f *testing.F) {
	ledgertest.Fuzz(f, DecodeApp, checkRequest,
		hooks.Bag{
			"model": `"lab"`, "name": `"shop"`, "port": "8080", "scheme": `"h2c"`, "strip-prefix": "true", "redirect-https": "null",
			"healthcheck_params": `{"path": "/up", "scheme": "https", "hostname": "shop.test", "port": 81, "interval": "9s", "timeout": "2"}`,
		},
		hooks.Bag{"model": "lab", "name": "shop", "host": "shop-0", "port": "8080", "strip-prefix": "true"},
	)
}

func FuzzDecodeUnit(f *testing.F) {
	ledgertest.Fuzz(f, DecodeUnit, func(t *testing.T, r *Request) {
		assert.Regexp(t, `^[a-z0-9_.:-]+$`, r.Host)
		again, err := DecodeUnit(hooks.Bag{"host": strconv.Quote(r.Host)})
		require.NoError(t, err)
		assert.Equal(t, r, again)
	}, hooks.Bag{"host": `"Shop-0.test"`, "ip": `"192.0.2.7"`}, hooks.Bag{"host": `"[2001:db8::7]"`})
}

func FuzzDecodePerUnit(f *testing.F) {
	ledgertest.Fuzz(f, DecodePerUnit, checkRequest,
		hooks.Bag{"model": "lab", "name": "db/0", "host": "db-0", "port": "9090", "scheme": "https", "redirect-https": "true"},
		hooks.Bag{"model": "lab", "name": "db/0", "host": "2001:db8::7", "port": "5432", "mode": "tcp"},
	)
}

func checkURLs(t *testing.T, given *URLs) {
	for _, url := range given.ByName {
		assert.NotEmpty(t, url)
		assert.NotRegexp(t, ledgertest.Unsafe, url)
	}
}

func FuzzDecodeURL(f *testing.F) {
	ledgertest.Fuzz(f, func(bag hooks.Bag) (*URLs, error) { return DecodeURLs(bag, false) }, checkURLs,
		hooks.Bag{"ingress": `{"url": "https://edge.test/lab-shop"}`}, hooks.Bag{"ingress": "url: http://edge.test/\n"})
}

func FuzzDecodeURLsPerUnit(f *testing.F) {
	ledgertest.Fuzz(f, func(bag hooks.Bag) (*URLs, error) { return DecodeURLs(bag, true) }, checkURLs,
		hooks.Bag{"ingress": `{"db/0": {"url": "edge.test:5432"}}`}, hooks.Bag{"ingress": "db/0:\n  url: http://edge.test/lab-db-0\n"})
}

// FuzzFoundAnswers gives the provider any text as an earlier charm's answer.
func FuzzFoundAnswers(f *testing.F) {
	f.Add("url: http://edge.test/\n", false)
	f.Add(`{"db/1": {"url": "b"}, "db/0": {"url": "a\u001b"}, "db/2": {}}`, true)
	f.Add("{{", true)
	f.Fuzz(func(t *testing.T, text string, perUnit bool) {
		if again := EncodeAnswers(ParseAnswers(text, perUnit), perUnit); again != "" {
			assert.True(t, json.Valid([]byte(again)), again)
		}
	})
}
