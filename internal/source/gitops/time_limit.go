package gitops

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// DefaultUnitTimeout is how long the templates of one unit may run unless Options say otherwise.
const DefaultUnitTimeout = time.Minute

// timeLimit is the time that the templates of one unit may take in all. Downloads of charts do not count.
type timeLimit struct {
	total time.Duration
	spent atomic.Int64
}

// within runs templates, and stops waiting for them when the limit is used up or ctx ends. Go cannot interrupt a
// template, so work may run on until the program exits, and must not write to anything that its caller reads.
func within[V any](ctx context.Context, limit *timeLimit, work func() (V, error)) (none V, _ error) {
	if left := limit.total - time.Duration(limit.spent.Load()); left > 0 {
		var result V
		done, start := make(chan error, 1), time.Now()
		go func() {
			done <- withoutPanic(func() (err error) {
				result, err = work()
				return err
			})
		}()
		select {
		case <-ctx.Done():
			return none, context.Cause(ctx)
		case <-time.After(left):
			limit.spent.Store(int64(limit.total))
		case err := <-done:
			if limit.spent.Add(int64(time.Since(start))) < int64(limit.total) {
				return result, err
			}
		}
	}
	return none, fmt.Errorf("its templates did not finish within %s; look for a loop in them, or raise --unit-timeout",
		limit.total)
}
