package inventory

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// stallTimeout is how long a cluster may take to send a release's live objects while other clusters wait for memory.
const stallTimeout = 3 * time.Second

// allowance is one cluster's access to a limit on memory that all clusters share. A cluster that has stalled gives back
// what it holds of the shared limit, so that it does not hold up the others. Its own limit of the same size remains.
type allowance struct {
	shared, own *semaphore.Weighted
	limit       int64
	// answering ends when the cluster stalls, or when its survey ends.
	answering context.Context
}

func newAllowance(answering context.Context, shared *semaphore.Weighted, limit int64) allowance {
	return allowance{shared: shared, own: semaphore.NewWeighted(limit), limit: limit, answering: answering}
}

// reserve waits until there is room for size. A size above the limit takes all of it.
func (a allowance) reserve(ctx context.Context, size int64) (release func(), _ error) {
	size = min(size, a.limit)
	if err := a.own.Acquire(ctx, size); err != nil {
		return nil, err
	}
	giveBack := func() {}
	if a.shared.Acquire(a.answering, size) == nil {
		giveBack = sync.OnceFunc(func() { a.shared.Release(size) })
	}
	stop := context.AfterFunc(a.answering, giveBack)
	release = func() {
		stop()
		giveBack()
		a.own.Release(size)
	}
	if err := ctx.Err(); err != nil {
		release()
		return nil, err
	}
	return release, nil
}
