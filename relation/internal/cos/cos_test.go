package cos_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation/internal/cos"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// events maps each value of the key to its fault, if it is one.
var events = map[string]string{
	``:                             "",
	`{}`:                           "",
	`null`:                         "",
	`{"errors": ""}`:               "",
	`{"errors": null}`:             "",
	`{"errors": [], "valid": 1}`:   "",
	`{"errors": "bad\nrule"}`:      "event: rejected what we sent: bad rule",
	`{"scrape_job_errors": "job"}`: "event: rejected what we sent: job",
	`{"errors": [{"dashboard_id": "file:a.json", "error": "not xz"}]}`: "event: rejected what we sent: file:a.json: not xz",
	`{"errors": 7}`: "event: expected a JSON object of errors, got `{\"errors\": 7}`",
	`banana`:        `event: expected a JSON object of errors, got "banana"`,
}

func TestDecodeEvent(t *testing.T) {
	for event, want := range events {
		_, err := cos.DecodeEvent[struct{}](hooks.Bag{"event": event})
		if want == "" {
			assert.NoError(t, err, event)
		} else {
			assert.EqualError(t, err, want)
		}
	}
}

func FuzzDecodeEvent(f *testing.F) {
	for event := range events {
		f.Add(event)
	}
	f.Fuzz(func(t *testing.T, event string) {
		request, err := cos.DecodeEvent[struct{}](hooks.Bag{"event": event})
		assert.Nil(t, request)
		if err != nil {
			require.ErrorAs(t, err, new(*state.Fault))
			assert.Less(t, len(err.Error()), 400)
			assert.NotContains(t, err.Error(), "\n")
		}
	})
}

var (
	goodURLs = []string{"http://loki", "https://loki-0.test:3100/loki/api/v1/push", "http://[2001:db8::1]:4318/", "http://my_host/a%20b"}
	badURLs  = []string{
		"", "loki:3100", "ftp://loki", "http://", "http://:80", "http://loki:0", "http://loki:65536", "http://loki:x",
		"http://loki/a b", "http://loki/\n", "http://loki/{{x}}", "http://loki/`", "http://loki/?a=b", "http://loki/#a",
		"http://lokí", "http://loki/%zz", "http://loki/" + strings.Repeat("a", 2048),
	}
)

func TestCheckURL(t *testing.T) {
	for _, text := range goodURLs {
		assert.NoError(t, cos.CheckURL("url", text), text)
	}
	for _, text := range badURLs {
		assert.ErrorContains(t, cos.CheckURL("url", text), "expected an http or https URL", text)
	}
	assert.EqualError(t, cos.CheckURL("url", "http://me:hunter2@loki"), "url: expected a URL with no user or password")
}

func FuzzCheckURL(f *testing.F) {
	for _, text := range append(goodURLs, badURLs...) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if err := cos.CheckURL("url", text); err != nil {
			require.ErrorAs(t, err, new(*state.Fault))
			return
		}
		assert.False(t, strings.ContainsAny(text, " \t\r\n\"'`{}\\$"))
		u, err := url.Parse(text + "/v1/traces")
		require.NoError(t, err)
		assert.NotEmpty(t, u.Hostname())
		assert.True(t, strings.HasSuffix(u.Path, "/v1/traces"))
	})
}
