package apply

import (
	"context"
	"time"

	"opgrade.dev/opgrade/internal/kube/cluster"
)

// Settle is how long the API server may take to start using a new CRD, Namespace label or role.
const Settle = 10 * time.Second

// Overdue reports whether a wait that the plan cannot do without has to fail. Such a wait gets at least the Settle
// time, even after the deadline.
func (r Runner) Overdue(spent time.Duration) bool {
	return spent > Settle && time.Now().After(r.Deadline)
}

// RetryUntilServed repeats work until the deadline while a webhook does not answer, because a pod is ready a moment
// before its Service routes to it. For the Settle time it also repeats work after an error that transient accepts,
// such as one from a server that has not loaded a new CRD yet. The function transient may be nil.
func (r Runner) RetryUntilServed(ctx context.Context, title string, transient func(error) bool, work func() error) error {
	return cluster.Poll(ctx, func(spent time.Duration) (bool, error) {
		switch err := work(); {
		case cluster.WebhookDown(err) && time.Now().Before(r.Deadline):
			r.Progress.Report(title, "waiting for a webhook")
		case err == nil || transient == nil || !transient(err) || spent > Settle:
			return true, err
		}
		return false, nil
	})
}
