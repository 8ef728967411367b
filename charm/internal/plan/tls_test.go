package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAStatusGivesTwoCausesOfRefusalAndNamesTheRest(t *testing.T) {
	refusals := map[string]string{"a.test": "no", "c.test": "never", "d.test": "no", "e.test": "later", "f.test": "not now", "unasked.test": "no"}
	assert.Equal(t, []string{
		"cannot get a certificate for a.test, d.test: no",
		"cannot get a certificate for c.test: never",
		"cannot get a certificate for e.test, f.test: explain says why",
	}, refusalMessages([]string{"a.test", "b.test", "c.test", "d.test", "e.test", "f.test"}, refusals))
}
