package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARevisionIsRemovedOnlyWhereThatIsSafe(t *testing.T) {
	for _, c := range []struct {
		juju           string
		number, latest int
		want           bool
	}{
		{"3.6.11", 1, 12, true},
		{"3.6.11.1", 1, 12, true},
		{"3.6.10", 1, 9, true},
		{"3.6.10", 1, 10, false},
		{"3.5.7", 2, 19, true},
		{"4.0.9", 1, 12, true},
		{"4.0.10", 1, 2, false},
		{"4.0.11", 1, 2, false},
		{"4.0.12", 1, 2, true},
		{"4.0.12", 2, 2, false},
		{"4.1-beta1", 1, 2, false},
	} {
		assert.Equal(t, c.want, (&Revision{c.number, c.latest}).removable(c.juju), "%+v", c)
	}
}
