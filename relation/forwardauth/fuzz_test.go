package forwardauth

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/ledgertest"
)

func FuzzDecode(f *testing.F) {
	ledgertest.Fuzz(f, decode, func(t *testing.T, s *Service) {
		assert.Regexp(t, `^(?i)https?://`, s.Address)
		assert.NotRegexp(t, ledgertest.Unsafe, s.Address+strings.Join(s.Headers, ""))
	}, hooks.Bag{"decisions_address": "http://auth.test:4180", "app_names": `["shop", "blog"]`, "headers": `["X-User"]`})
}
