// Package poll tries something again and again, with pauses that grow.
package poll

import (
	"context"
	"math/rand/v2"
	"time"
)

// Pace has the first pause and the longest. Each pause is half as long again as the
// one before, plus up to a quarter at random, so that replicas do not keep in step.
type Pace struct{ First, Longest time.Duration }

// Until calls try at once and after each pause, until try reports that it is done or
// the context ends. It returns what try last reported.
func (p Pace) Until(ctx context.Context, try func() (done bool)) bool {
	for pause := p.First; !try(); pause = min(pause*3/2, p.Longest) {
		if !Sleep(ctx, pause+rand.N(pause/4+1)) {
			return false
		}
	}
	return true
}

// Within is [Pace.Until] with a time limit in place of a context.
func (p Pace) Within(limit time.Duration, try func() (done bool)) bool {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	return p.Until(ctx, try)
}

// Sleep pauses, and reports whether the context outlasted the pause.
func Sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
	return ctx.Err() == nil
}
