package poll_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/internal/poll"
)

var pace = poll.Pace{First: 4 * time.Second, Longest: 10 * time.Second}

func TestPausesGrowToTheLongest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		last, seconds := time.Now(), []int{0, 4, 6, 9, 10, 10}
		assert.True(t, pace.Until(t.Context(), func() bool {
			least := time.Duration(seconds[0]) * time.Second
			assert.WithinRange(t, time.Now(), last.Add(least), last.Add(least*5/4))
			last, seconds = time.Now(), seconds[1:]
			return len(seconds) == 0
		}))
	})
}

func TestTheLimitCutsAPauseShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, limit := range []time.Duration{0, time.Second} {
			start, tries := time.Now(), 0
			assert.False(t, pace.Within(limit, func() bool { tries++; return false }))
			assert.Equal(t, 1, tries)
			assert.Equal(t, limit, time.Since(start))
		}
	})
}
