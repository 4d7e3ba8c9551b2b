package rollout

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/upgrade"
)

func TestPlanGivesUpOnlyOnASilentCluster(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		connect := func() (*upgrade.Upgrader, error) { return &upgrade.Upgrader{Cluster: &cluster.Client{}}, nil }
		silent := func(ctx context.Context, _ *upgrade.Upgrader, _ bool, _ Handler) error {
			<-ctx.Done()
			return ctx.Err()
		}
		slow := func(ctx context.Context, u *upgrade.Upgrader, _ bool, _ Handler) error {
			for range 4 {
				time.Sleep(maxSilence / 2)
				u.Progress.Report("", "Checking instances")
			}
			return ctx.Err()
		}
		r := New([][]Cluster{{
			{Context: "silent", Connect: connect, Requests: silent},
			{Context: "slow", Connect: connect, Requests: slow},
		}}, Options{Parallel: 1, Progress: func(Event) {}})
		err := r.Plan(t.Context())
		if got := r.results(); !errors.Is(err, upgrade.ErrBlocked) || got[0].State != Unreachable || got[1].State != Planned {
			t.Errorf("got %v and %+v, want the first cluster unreachable and the second planned", err, got)
		}
	})
}
