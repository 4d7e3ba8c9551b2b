package cluster

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// retryPeriod is how long a failing request is retried. It is long enough for an API server to restart.
const retryPeriod = 15 * time.Second

// Retry calls request until it succeeds, returns an error that is not Transient, or has failed for 15 seconds. A failed
// request may still have taken effect, so the request must be safe to repeat.
func Retry(ctx context.Context, request func() error) error {
	return retryIf(ctx, Transient, request)
}

// Ask is like Retry, for a request that returns a value.
func Ask[T any](ctx context.Context, request func() (T, error)) (answer T, err error) {
	err = Retry(ctx, func() error {
		answer, err = request()
		return err
	})
	return answer, err
}

// RetryOnConflict is like Retry but also retries conflicts. Use it for writes without a precondition, where a conflict
// only means that another write came first. A conflict over field ownership is not retried.
func RetryOnConflict(ctx context.Context, request func() error) error {
	return retryIf(ctx, func(err error) bool {
		return Transient(err) ||
			apierrors.IsConflict(err) && !apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict)
	}, request)
}

func retryIf(ctx context.Context, again func(error) bool, request func() error) error {
	giveUp := time.Now().Add(retryPeriod)
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := request()
		if err == nil || !again(err) || time.Now().After(giveUp) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}

// do sends a REST request, with retries.
func do(ctx context.Context, request *rest.Request) (rest.Result, error) {
	return Ask(ctx, func() (rest.Result, error) {
		result := request.Do(ctx)
		return result, result.Error()
	})
}
