package options

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAChangeAsPeopleWriteIt(t *testing.T) {
	was := Unset()
	was.LogLevel = "debug"
	want := Unset()
	want.HTTPPort, want.AccessLog, want.Routes = 8080, true, "lab-shop: {sticky: true}\n"
	for _, text := range []string{
		"http_port: 8080\naccess_log: true\nlog_level: null\nroutes: |\n  lab-shop: {sticky: true}\n",
		"\ufeffHTTP_Port: '8080'\r\naccess_log: Yes\r\nlog_level:\r\nroutes:\r\n  lab-shop: {sticky: true}\r\n",
		"http_port:\u00a08080\naccess_log: true\nlog_level: null\nroutes:\n\tlab-shop: {sticky: true}\n",
		`{"edge": {"http_port": 8080, "access_log": "TRUE", "log_level": null, "routes": "lab-shop: {sticky: true}\n",}}`,
	} {
		got, err := was.With(text, "edge")
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	assert.Equal(t, []string{"access_log", "http_port", "log_level", "routes"}, was.Differences(want))
}

func TestAChangeThatCannotBeReadSaysWhy(t *testing.T) {
	for text, want := range map[string]string{
		"":                         "expected YAML of option names",
		"routing_mode=subdomain":   "expected YAML of option names",
		"a: 1\n---\nb: 2":          "expected YAML of option names",
		"routing-mode: path":       `no option "routing-mode"; the nearest is routing_mode`,
		"http_port: eighty":        "http_port: expected a whole number",
		"access_log: [true]":       "access_log: expected true or false, got a list",
		"http_port: {a: 1}":        "http_port: expected a whole number, got a map",
		"```yaml\ncpu: 1\n```":     "remove the ``` lines",
		"cpu: 1\nCPU: 2":           "cpu is given twice",
		strings.Repeat("a", 5<<20): "longer than the limit",
	} {
		_, err := Unset().With(text, "edge")
		assert.ErrorContains(t, err, want)
	}
}
