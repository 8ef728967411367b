package demo_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/internal/dev/demo"
)

func TestTheStoryHolds(t *testing.T) {
	t.Chdir("../../..")
	var out strings.Builder
	require.NoError(t, demo.Run(t.Context(), &out, false), out.String())
	assert.Regexp(t, `(?s)edge/0\* +blocked .*banana.*200 OK from shop/1.*edge/0\* +active .*db/0.* 0 lost.*explain`, out.String())
}
