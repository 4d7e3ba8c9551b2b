package inventory

import (
	"context"
	"testing"
	"testing/synctest"

	"golang.org/x/sync/semaphore"

	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestAStalledClusterHoldsUpOnlyItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 10
		shared := semaphore.NewWeighted(limit)
		answering, stalled := context.WithCancel(t.Context())
		hanging, healthy := newAllowance(answering, shared, limit), newAllowance(t.Context(), shared, limit)
		release, err := hanging.reserve(t.Context(), 2*limit)
		expect.NoError(t, err)
		finished := make(chan string, 2)
		for name, a := range map[string]allowance{"hanging": hanging, "healthy": healthy} {
			go func() {
				if release, err := a.reserve(t.Context(), 1); err == nil {
					release()
					finished <- name
				}
			}()
		}
		synctest.Wait()
		expect.Equal(t, len(finished), 0)

		stalled()
		synctest.Wait()
		expect.Equal(t, len(finished), 1)
		expect.Equal(t, <-finished, "healthy")

		release()
		expect.Equal(t, <-finished, "hanging")
		expect.Equal(t, shared.TryAcquire(limit), true)
	})
}
