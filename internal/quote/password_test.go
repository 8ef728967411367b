package quote_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/internal/quote"
)

func TestNoPasswordIsShown(t *testing.T) {
	for _, address := range []string{
		"http://u:hunter2@sso.test", "u:hunter2@sso.test:80/check", "https://me@example.test:hunter2@sso.test", "http://u:hunter2/@ x@sso.test",
		"http://:hunter2@sso.test", `{"url": "http://u:hunter2@loki.test"}`, "http://u:hunter2" + strings.Repeat("x", 100) + "@sso.test",
	} {
		assert.NotContains(t, quote.Value(address), "hunter2", address)
	}
	assert.Equal(t, `cannot reach "http://u:xxxxx@sso.test/x" for s@file`, quote.Line(`cannot reach "http://u:hunter2@sso.test/x" for s@file`, 100))
	assert.NotContains(t, quote.Line("http://u:hunter2@sso.test", 16), "hunter")
	assert.Equal(t, `"http://sso.test:80/check"`, quote.Value("http://sso.test:80/check"))
}
