package options

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReadTimeout(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"": 0, "0": 0, "0s": 0, "None": 0, "90": 90 * time.Second, " 5 M\r\n": 5 * time.Minute, "1h 30m": 90 * time.Minute,
	} {
		c, problem := parseConnections(Raw{ReadTimeout: text})
		assert.Nil(t, problem, text)
		assert.Equal(t, want, c.ReadTimeout, text)
	}
	for _, text := range []string{"-5s", "10ms", "1d", "soon", "99999999999999999999"} {
		_, problem := parseConnections(Raw{ReadTimeout: text})
		assert.Contains(t, problem.String(), "read_timeout: expected a duration", text)
	}
}

func TestProxyProtocol(t *testing.T) {
	c, problem := parseConnections(Raw{ProxyProtocol: "192.0.2.7/24,\r\n 2001:DB8::1, "})
	assert.Nil(t, problem)
	assert.Equal(t, []string{"192.0.2.0/24", "2001:db8::1/128"}, c.ProxyProtocol)
	_, problem = parseConnections(Raw{ProxyProtocol: "true"})
	assert.Contains(t, problem.String(), "proxy_protocol: expected IP addresses")
}

func TestResources(t *testing.T) {
	for given, want := range map[[2]string]Resources{
		{}: {}, {" 2 ", "512mi"}: {2000, 512 << 20}, {".5", "1.5 GiB"}: {500, 1536 << 20},
		{"1500M", "512m"}: {1500, 512e6}, {"1000m", "1GB"}: {1000, 1e9}, {"", "1.1Gi"}: {0, 1181116006},
	} {
		got, problem := parseResources(Raw{CPU: given[0], Memory: given[1]})
		assert.Nil(t, problem, given)
		assert.Equal(t, want, got)
	}
	for _, text := range []string{"0", "-1", "1m", "1Gi", "1e999999999", "two", "1000"} {
		_, problem := parseResources(Raw{CPU: text})
		assert.Contains(t, problem.String(), "cpu: expected", text)
	}
	for _, text := range []string{"512", "64Mi", "1e999999999", "9999999999999Ti", "lots"} {
		_, problem := parseResources(Raw{Memory: text})
		assert.Contains(t, problem.String(), "memory: expected", text)
	}
}

// Traefik's common format has no place for the host.
func TestTheAccessLogIsJSONUnlessToldOtherwise(t *testing.T) {
	for format, want := range map[string]bool{"": true, "json": true, "Common": false} {
		raw := Unset()
		raw.AccessLog, raw.AccessLogFormat = true, format
		logging, problem := parseLogging(raw)
		require.Nil(t, problem)
		assert.Equal(t, want, logging.JSON, "%q", format)
	}
}
