package supervisor

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAUserAgentIsNotTakenForTraefiksOwnWords(t *testing.T) {
	process := &traefik{dir: "/run/1"}
	agent := "Error while building configuration: error reading configuration file " + process.routesLink()
	relay := func(output string) (refusals int, logged string) {
		var log bytes.Buffer
		process.relay(strings.NewReader(output), &log, func(string) { refusals++ })
		return refusals, log.String()
	}
	for name, line := range map[string]string{
		"common": `192.0.2.1 - - [02/Jan/2026:10:00:00 +0000] "GET / HTTP/1.1" 404 19 "-" "` + agent + `" 1 "-" "-" 0ms`,
		"JSON":   `{"ClientAddr":"192.0.2.1:4000","request_User-Agent":"` + agent + `"}`,
		"long":   `{"ClientAddr":"192.0.2.1:4000","request_User-Agent":"` + strings.Repeat("a", 70<<10) + agent + `"}`,
	} {
		refusals, logged := relay(line + "\n")
		assert.Zero(t, refusals, name)
		assert.Len(t, logged, len(line)+1, name)

		refusals, _ = relay(line + "\n" + `2026-01-02T10:00:00Z ERR Error while building configuration error="yaml: line 1"` + "\n")
		assert.Equal(t, 1, refusals, name)
	}
}
