package watcher

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// cluster is a Service to follow, on synctest's clock.
type cluster struct {
	changes          chan string // "" cuts the watch
	down, deaf       atomic.Bool // the API, and Pebble
	watches, notices atomic.Int64
}

func following(t *testing.T, test func(*testing.T, *cluster)) {
	synctest.Test(t, func(t *testing.T) {
		c, summary := &cluster{changes: make(chan string)}, "first"
		watch := func(ctx context.Context, seen func(string) error) error {
			for c.watches.Add(1); !c.down.Load(); {
				if err := seen(summary); err != nil {
					return err
				}
				select {
				case <-ctx.Done():
					return nil
				case <-time.After(time.Minute):
					return nil
				case change := <-c.changes:
					if change != "" {
						summary = change
					}
				}
			}
			return errors.New("the API is down")
		}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go follow(ctx, watch, func() error {
			if c.deaf.Load() {
				return errors.New("no Pebble")
			}
			c.notices.Add(1)
			return nil
		})
		synctest.Wait()
		assert.EqualValues(t, 1, c.notices.Swap(0), "what changed before it started is news too")
		test(t, c)
	})
}

func TestAnUnchangedServiceRaisesNoNotice(t *testing.T) {
	following(t, func(t *testing.T, c *cluster) {
		c.changes <- "first"
		time.Sleep(time.Hour)
		assert.Zero(t, c.notices.Load())
		assert.InDelta(t, 60, c.watches.Load(), 3, "Kubernetes ends each watch after a minute")
	})
}

func TestAFightOverTheServiceRaisesANoticeASecond(t *testing.T) {
	following(t, func(t *testing.T, c *cluster) {
		start := time.Now()
		for range 10 {
			c.changes <- "theirs"
			c.changes <- "ours"
		}
		assert.Equal(t, 19*noticeGap, time.Since(start))
		time.Sleep(noticeGap)
		synctest.Wait()
		assert.EqualValues(t, 20, c.notices.Load())
	})
}

func TestTheEndOfAnOutageIsNoticedWithinTenSeconds(t *testing.T) {
	following(t, func(t *testing.T, c *cluster) {
		c.down.Store(true)
		c.changes <- ""
		time.Sleep(time.Hour)
		assert.Less(t, c.watches.Load(), int64(time.Hour/retries.Longest))
		assert.Zero(t, c.notices.Load())

		c.down.Store(false)
		time.Sleep(10 * time.Second)
		assert.EqualValues(t, 1, c.notices.Load(), "the charm may still be reporting the outage")
	})
}

func TestANoticeThatPebbleMissedIsRaisedAgain(t *testing.T) {
	following(t, func(t *testing.T, c *cluster) {
		c.deaf.Store(true)
		c.changes <- "second"
		time.Sleep(time.Minute)
		c.deaf.Store(false)
		time.Sleep(10 * time.Second)
		assert.EqualValues(t, 1, c.notices.Load())
	})
}
