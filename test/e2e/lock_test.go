package e2e

import (
	"context"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

// lockAsAnother takes the lock of "op" for a run whose clock is off by skew, and returns a function that renews it.
func (w *world) lockAsAnother(skew time.Duration, seconds int32) (renew func(context.Context)) {
	w.t.Helper()
	w.kubectl("create", "namespace", w.state)
	leases := w.client().Typed.CoordinationV1().Leases(w.state)
	now := func() *metav1.MicroTime { return &metav1.MicroTime{Time: time.Now().Add(skew)} }
	lease, err := leases.Create(w.t.Context(), &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: "opgrade.op"},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("another"), LeaseDurationSeconds: &seconds, RenewTime: now()},
	}, metav1.CreateOptions{})
	if err != nil {
		w.t.Fatal(err)
	}
	return func(ctx context.Context) {
		lease.Spec.RenewTime = now()
		if renewed, err := leases.Update(ctx, lease, metav1.UpdateOptions{}); err == nil {
			lease = renewed
		}
	}
}

func TestLockDoesNotDependOnClocks(t *testing.T) {
	t.Parallel()
	for name, skew := range map[string]time.Duration{"behind": -time.Hour, "ahead": time.Hour} {
		t.Run("a live holder whose clock is "+name+" keeps it", func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			go wait.UntilWithContext(t.Context(), w.lockAsAnother(skew, 25), 300*time.Millisecond)
			wantText(t, w.opgrade(1, applyCommand(w.file(operator))...).stderr, "locked by another")
			if w.get("deployment/operator") != nil {
				t.Error("the run wrote while another held the lock")
			}
		})
		t.Run("a dead holder whose clock was "+name+" loses it", func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.lockAsAnother(skew, 1)
			wantText(t, w.opgrade(0, applyCommand(w.file(operator))...).stderr, "another no longer uses its lock")
		})
	}
}
