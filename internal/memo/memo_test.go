package memo_test

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"opgrade.dev/opgrade/internal/memo"
)

func TestConcurrentCallersShareOneResultAndItsError(t *testing.T) {
	var results memo.Map[string, int32]
	var calls atomic.Int32
	var callers sync.WaitGroup
	failure := errors.New("failed")
	for range 8 {
		callers.Go(func() {
			got, err := results.Get("a", func() (int32, error) { return calls.Add(1), failure })
			if got != 1 || !errors.Is(err, failure) {
				t.Errorf("got %d and %v, want the result of the first call", got, err)
			}
		})
	}
	callers.Wait()
}

func TestAComputationMayAskForAnotherKey(t *testing.T) {
	var results memo.Map[string, int]
	got, err := results.Get("outer", func() (int, error) {
		inner, err := results.Get("inner", func() (int, error) { return 1, nil })
		return inner + 1, err
	})
	if got != 2 || err != nil {
		t.Errorf("got %d and %v, want 2", got, err)
	}
}
