package cluster

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// outage is how long a request is tried again: enough for an API server to restart.
const outage = 15 * time.Second

// Retry calls request until it succeeds, fails for good, or has failed for 15 seconds.
// The request may have taken effect although it failed, so it must be safe to repeat.
func Retry(ctx context.Context, request func() error) error {
	return retryIf(ctx, Transient, request)
}

// Ask is Retry for a request with an answer.
func Ask[T any](ctx context.Context, request func() (T, error)) (answer T, err error) {
	err = Retry(ctx, func() error {
		answer, err = request()
		return err
	})
	return answer, err
}

// RetryOnConflict is Retry for a write without a precondition, for which a conflict is only bad luck.
// A conflict with another field manager is final all the same.
func RetryOnConflict(ctx context.Context, request func() error) error {
	return retryIf(ctx, func(err error) bool {
		return Transient(err) || apierrors.IsConflict(err) && !apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict)
	}, request)
}

func retryIf(ctx context.Context, again func(error) bool, request func() error) error {
	giveUp := time.Now().Add(outage)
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

// do sends a request until Retry is done with it.
func do(ctx context.Context, request *rest.Request) (rest.Result, error) {
	return Ask(ctx, func() (rest.Result, error) {
		result := request.Do(ctx)
		return result, result.Error()
	})
}
