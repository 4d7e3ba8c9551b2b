package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/text"
	"opgrade.dev/opgrade/internal/upgrade"
)

// patience is for how long an operator may be unhealthy or out of reach during the soak, as it is while a node is
// drained. A shorter --timeout takes its place.
const patience = time.Minute

// monitor runs the health test on one cluster.
type monitor struct {
	u *upgrade.Upgrader
	// request, operator, secrets and revision come from the cluster's latest plan.
	request  upgrade.Request
	operator upgrade.Operator
	secrets  kube.SecretValues
	revision history.Revision
	// changed reports that this run has given the installation another release.
	changed bool
	// resumed is when an earlier run began this upgrade, or zero.
	resumed time.Time

	// wereReady are the instances that were Ready before the upgrade.
	wereReady sets.Set[kube.ID]
	excused   restarts
	// lastHealthy is when the operator was last seen healthy.
	lastHealthy time.Time
	// unchecked says what the test could not see.
	unchecked sets.Set[string]
}

// newMonitor returns the monitor for a turn that starts with the given plan.
func newMonitor(u *upgrade.Upgrader, first *upgrade.Plan, soak time.Duration) *monitor {
	// An upgraded cluster may have drifted since, so that its plan is not idle. The versions therefore count too.
	reached := first.Idle() || first.To != "" && first.From == first.To
	return &monitor{
		u: u, resumed: resumedFrom(first.Log(), reached, time.Now().Add(-soak-recent)),
		wereReady: sets.New[kube.ID](), unchecked: sets.New[string](),
	}
}

// follow makes the monitor test the result of a plan that is about to be applied, and notes which instances are Ready.
func (m *monitor) follow(ctx context.Context, request upgrade.Request, p *upgrade.Plan) {
	m.request, m.operator, m.secrets, m.revision = request, p.Operator(), p.Secrets, p.Log().Last()
	for _, at := range m.operator.KindsBefore {
		err := m.eachInstance(ctx, at, func(o *kube.Object) {
			if wasReady(o, m.resumed) {
				m.wereReady.Insert(kube.IDOf(o))
			}
		})
		// This is no failure, because the upgrade may be the fix for a conversion webhook that is down.
		if err != nil && ctx.Err() == nil {
			m.skipInstances(err)
		}
	}
}

// begin waits until the operator is healthy, and returns the time from which its soak counts. written says that this
// run has written to the cluster.
func (m *monitor) begin(ctx context.Context, written bool) (time.Time, error) {
	var now observation
	err := cluster.Poll(ctx, func(spent time.Duration) (bool, error) {
		now = m.observe(ctx)
		return now.trouble == nil || spent > m.patience(), nil
	})
	if err = cmp.Or(err, now.trouble); err != nil {
		return time.Time{}, err
	}
	m.lastHealthy, m.excused = time.Now(), now.excused(m.resumed)
	since := m.lastHealthy
	if !written {
		since = now.healthySince(m.revision.Time, since)
	}
	return since, now.restarted(m.excused)
}

// sample fails if the operator has restarted, or has been unhealthy for too long.
func (m *monitor) sample(ctx context.Context) error {
	now := m.observe(ctx)
	if now.trouble == nil {
		m.lastHealthy = time.Now()
	} else if time.Since(m.lastHealthy) > m.patience() {
		return now.trouble
	}
	return now.restarted(m.excused)
}

// finish is the test at the end of the soak.
func (m *monitor) finish(ctx context.Context) error {
	now := m.observe(ctx)
	if err := cmp.Or(now.trouble, now.restarted(m.excused)); err != nil {
		return err
	}
	if err := m.stillReady(ctx); err != nil {
		return err
	}
	return m.stillCurrent(ctx)
}

// stillCurrent fails if someone has upgraded or rolled back the installation since its turn.
func (m *monitor) stillCurrent(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	last, err := m.u.LastRevision(ctx, m.request)
	if err == nil && last.Number != m.revision.Number {
		err = fmt.Errorf("someone took %s from revision %d to revision %d during the soak",
			m.request.Installation, m.revision.Number, last.Number)
	}
	return err
}

// undoable reports whether a failed test calls for a rollback. An upgrade of long ago is unlikely to be the cause, and
// undoing an earlier rollback would bring back the release that it got rid of.
func (m *monitor) undoable() bool {
	return m.changed || !m.resumed.IsZero() && m.revision.Restores == 0
}

func (m *monitor) patience() time.Duration { return min(patience, cmp.Or(m.request.Timeout, patience)) }

// observe reads the operator's workloads and their pods. An operator that cannot be read is not healthy.
func (m *monitor) observe(ctx context.Context) observation {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var now observation
	for _, target := range m.operator.Targets {
		live, err := m.u.Cluster.Get(ctx, target.At)
		if err != nil {
			return observation{trouble: err}
		}
		if state := target.Health(live); !state.Ready && now.trouble == nil {
			now.trouble = fmt.Errorf("%s is not ready: %s", target.At.ID, m.u.Cluster.Explain(ctx, live, state).Reason)
		}
		if live == nil || !kube.TypeOf(live).IsWorkload() {
			continue
		}
		if at := timeOf(kube.Condition(live, "Progressing"), "lastUpdateTime"); at.After(now.rolledOut) {
			now.rolledOut = at
		}
		pods, err := m.u.Cluster.Pods(ctx, live)
		if apierrors.IsForbidden(err) {
			m.unchecked.Insert("restarts are unchecked: you may not list pods in " + live.GetNamespace())
		} else if err != nil {
			return observation{trouble: fmt.Errorf("listing the pods of %s: %w", target.At.ID, err)}
		}
		now.pods = append(now.pods, slices.DeleteFunc(pods, isUnrelated)...)
	}
	return now
}

// stillReady fails if an instance that was Ready no longer is. Instances that have been deleted do not count.
func (m *monitor) stillReady(ctx context.Context) error {
	const named = 3
	var first []string
	total := 0
	for _, at := range m.operator.KindsAfter {
		err := m.eachInstance(ctx, at, func(o *kube.Object) {
			if r := readinessOf(o); !r.ready && m.wereReady.Has(kube.IDOf(o)) {
				if total++; total <= named {
					first = append(first, fmt.Sprintf("%s (%s)", kube.IDOf(o), cmp.Or(r.reason, "no reason given")))
				}
			}
		})
		if apierrors.IsForbidden(err) {
			m.skipInstances(err)
		} else if err != nil {
			return err
		}
	}
	if total > 0 {
		return fmt.Errorf("%s stopped being Ready: %s", text.Count(total, "instance"), text.List(first, total))
	}
	return nil
}

func (m *monitor) skipInstances(cause error) {
	m.unchecked.Insert("instances are unchecked: " + m.secrets.Hide(cause.Error()))
}

// eachInstance visits the instances of one kind that are not being deleted.
func (m *monitor) eachInstance(ctx context.Context, at kube.Address, visit func(*kube.Object)) error {
	ctx, cancel := context.WithTimeout(ctx, max(m.request.Timeout, upgrade.DefaultTimeout))
	defer cancel()
	resource := schema.GroupVersionResource{Group: at.Group, Version: at.Version, Resource: at.Resource}
	for o, err := range m.u.Cluster.Objects(ctx, resource) {
		if err != nil {
			return err
		}
		if o.GetDeletionTimestamp() == nil {
			visit(o)
		}
	}
	return nil
}
