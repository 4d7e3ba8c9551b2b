package migrate

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/migration"
)

// Plan lists the instances and works out the migration of each. It writes nothing.
func (f Selection) Plan(ctx context.Context, m Migration) (Items, error) {
	if m.Rules.For(f.Kind.GroupKind()) == nil {
		return nil, fmt.Errorf("the rules are for %s, not for %s", kindsOf(m.Rules), f.Kind.GroupKind())
	}
	instances, err := f.List(ctx)
	items := make(Items, len(instances))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, o := range instances {
		group.Go(func() error {
			if ctx.Err() == nil {
				items[i] = f.plan(m, o)
			}
			return ctx.Err()
		})
	}
	if err := cmp.Or(err, group.Wait()); err != nil {
		return nil, err
	}
	return items, nil
}

// plan also finds an instance whose status.version is stale, because a run was killed between its two writes.
func (f Selection) plan(m Migration, o *kube.Object) Item {
	item := m.Plan(o)
	d := item.Decision
	mine := !d.Foreign && d.State == migration.Managed && d.Strategy != migration.None
	if item.Outcome == Unchanged && mine && f.Kind.mirror != noMirror && kube.Lower(statusVersion(o), d.Version) {
		item.Outcome, item.After = Pending, o.DeepCopy()
		setStatusVersion(item.After, d.Version)
	}
	return item
}

// Migrate writes the pending items of a plan in parallel, and carries on past any that fails.
// If ctx ends, those that it has not reached stay pending.
//
// Spec and version go in one locked, strict write, so no step runs twice and no edit is lost.
// An instance that has changed since the plan is read, decided and migrated again.
func (f Selection) Migrate(ctx context.Context, m Migration, plan Items) Items {
	settled := time.Now().Add(f.Settle)
	replan := func(o *kube.Object) Item { return f.plan(m, o) }
	return f.carryOut(ctx, plan, func(item Item) Item {
		item, written := f.writeLocked(ctx, item, replan, func(item Item) (metadata, error) { return f.putSpec(ctx, item, m, settled) })
		if item.Outcome == Written {
			item.Warnings = append(item.Warnings, f.followUp(ctx, item, m, written)...)
		}
		return item
	})
}

func (f Selection) putSpec(ctx context.Context, item Item, m Migration, settled time.Time) (metadata, error) {
	o := item.After
	if f.Kind.mirror == mirrorWithSpec {
		o = o.DeepCopy()
		setStatusVersion(o, m.Target.Version)
	} else if item.Decision.Verdict == migration.Current {
		return metadata{ResourceVersion: o.GetResourceVersion()}, nil // Only the status is left to write.
	}
	var written metadata
	unsettled := func(err error) bool { return cluster.UnknownFields(err) && time.Now().Before(settled) }
	err := retry.OnError(wait.Backoff{Steps: math.MaxInt, Duration: 200 * time.Millisecond}, unsettled, func() (err error) {
		written, err = f.put(ctx, o)
		return err
	})
	return written, err
}

// followUp makes the writes that the server does not take together with the spec. They only ever draw
// warnings, as the instance is migrated without them.
func (f Selection) followUp(ctx context.Context, item Item, m Migration, written metadata) (warnings []string) {
	if err := f.handOver(ctx, item, &written); err != nil {
		warnings = append(warnings, "a moved field is still managed by opgrade, so the next server-side apply of it may conflict: "+err.Error())
	}
	if f.Kind.mirror == noMirror || f.Kind.mirror == mirrorWithSpec {
		return warnings
	}
	err := f.mirrorVersion(ctx, item.Before, m, written)
	if apierrors.IsInvalid(err) && len(kube.Map(item.Before.Object, "status")) == 0 {
		return warnings // The CRD, like Jaeger's, requires more of a status, and the first is the operator's to write.
	}
	if err != nil && !apierrors.IsNotFound(err) && (f.Kind.mirror != mirrorIfPossible || !cluster.UnknownFields(err)) {
		warnings = append(warnings, "status.version was not updated: "+err.Error())
	}
	return warnings
}

// mirrorVersion is locked too, or it could stamp down what an operator has written meanwhile.
func (f Selection) mirrorVersion(ctx context.Context, o *kube.Object, m Migration, written metadata) error {
	return f.whileConflicting(ctx, o, func(fresh *kube.Object) error {
		if fresh != nil {
			if migration.Decide(fresh, m.Target).Verdict != migration.Current || statusVersion(fresh) == m.Target.Version {
				return nil
			}
			written.ResourceVersion = fresh.GetResourceVersion()
		}
		_, err := f.Client.Write().PatchStatus(ctx, f.addressOf(o), map[string]any{
			"metadata": metadata{ResourceVersion: written.ResourceVersion},
			"status":   map[string]any{"version": m.Target.Version},
		})
		return err
	})
}

func statusVersion(o *kube.Object) string {
	return kube.Field[string](o.Object, "status", "version")
}

func setStatusVersion(o *kube.Object, version string) {
	_ = unstructured.SetNestedField(o.Object, version, "status", "version") // A status that is no map stays as it is.
}
