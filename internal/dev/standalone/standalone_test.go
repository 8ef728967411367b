package standalone_test

import (
	"context"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/standalone"
)

func TestAFailureEndsTheBodyAndEveryCleanupRuns(t *testing.T) {
	var steps []string
	err := standalone.Run(t.Context(), func(t *standalone.T) {
		t.Cleanup(func() { steps = append(steps, "first") })
		t.Cleanup(func() {
			steps = append(steps, "second")
			t.Logf("failed: %v", t.Failed())
			t.Fatalf("cannot clean up")
		})
		t.Must("read", io.EOF)
		steps = append(steps, "body")
	})
	assert.EqualError(t, err, "cannot read: EOF\n\nfailed: true")
	assert.Equal(t, []string{"second", "first"}, steps)
}

func TestAnInterruptStopsTheModel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ran := 0
	err := standalone.Run(ctx, func(t *standalone.T) {
		m := t.NewModel("lab")
		m.Deploy("shop", func(*hooks.Hook) error {
			ran++
			cancel()
			return nil
		})
		m.Settle()
	})
	assert.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, 1, ran)
}
