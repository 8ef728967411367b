package plan_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/harness"
)

func TestExplainNamesATraefikWithAWayRoundAGuardInUse(t *testing.T) {
	password, allow := harness.Config{"basic_auth_user": fake.User}, harness.Config{"routes": "lab-shop: {allow: 192.0.2.0/24}"}
	for name, c := range map[string]struct {
		release string
		config  harness.Config
		want    string
	}{
		"no guard":        {"3.7.1", nil, ""},
		"a password":      {"3.7.1", password, "3.7.1 71324 88008 88009 3.7.13"},
		"an allow list":   {"3.7.12", allow, "3.7.12 88008 88009 3.7.13"},
		"a path's guard":  {"3.7.12", harness.Config{"routes": "lab-shop: {paths: {/admin: {allow: 192.0.2.0/24}}}"}, "3.7.12 88008 88009 3.7.13"},
		"the first fixed": {"3.7.13", allow, ""},
		"a later minor":   {"3.8.0", password, ""},
		"an old 2.11":     {"2.11.56", password, "2.11.56 88008 88009 2.11.57"},
		"a fixed 2.11":    {"2.11.57", password, ""},
		"a source build":  {"dev", password, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := storyOn(t, c.release, c.config)
			s.Ask("shop", nil)
			note := regexp.MustCompile(`guards: .*`).FindString(explained(s))
			assert.Equal(t, c.want, strings.Join(regexp.MustCompile(`\d+\.\d+\.\d+|\d{5}`).FindAllString(note, -1), " "))
		})
	}
}
