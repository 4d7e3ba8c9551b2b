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

	"opgrade.dev/opgrade/internal/instances/preview"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/migration"
)

// Plan lists the instances and works out the migration of each. It writes nothing.
func (s Selection) Plan(ctx context.Context, m Migration) (Items, error) {
	if m.Rules.For(s.Kind.GroupKind()) == nil {
		return nil, fmt.Errorf("the rules are for %s, not for %s", kindsOf(m.Rules), s.Kind.GroupKind())
	}
	instances, err := s.List(ctx)
	items := make(Items, len(instances))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, o := range instances {
		group.Go(func() error {
			if ctx.Err() == nil {
				items[i] = s.plan(ctx, m, o)
			}
			return ctx.Err()
		})
	}
	if err := cmp.Or(err, group.Wait()); err != nil {
		return nil, err
	}
	return items, nil
}

// plan works out what becomes of one instance. An instance that is already migrated is pending too if its
// status.version is out of date, as when a run was killed between its two writes.
func (s Selection) plan(ctx context.Context, m Migration, o *kube.Object) Item {
	rules := m.Rules.For(s.Kind.GroupKind())
	item := m.plan(o, rules.MigrateLive)
	due := item.Decision.Verdict == migration.Due && !item.newKind
	if due && len(rules.Conversions(item.Decision.Version, m.Target.Version)) > 0 {
		whole, err := s.withHiddenValues(ctx, o)
		if err != nil {
			return item.with(Failed, err.Error())
		}
		item = m.plan(whole, rules.MigrateLive)
	}
	d := item.Decision
	mine := !d.Foreign && d.State == migration.Managed && d.Strategy != migration.None
	if item.Outcome == Unchanged && mine && s.Kind.mirror != noMirror && kube.Lower(preview.StatusVersion(o), d.Version) {
		item.Outcome, item.After = Pending, o.DeepCopy()
		setStatusVersion(item.After, d.Version)
	}
	return item
}

// Migrate writes the pending items in parallel, and continues after a failure. If ctx ends, the items that it has not
// reached stay pending. The spec and the version go into one strict write with a resource version, so no rule runs
// twice and no edit is lost. An instance that has changed since the plan is read and migrated again.
func (s Selection) Migrate(ctx context.Context, m Migration, plan Items) Items {
	settled := time.Now().Add(s.Settle)
	replan := func(o *kube.Object) Item { return s.plan(ctx, m, o) }
	return s.carryOut(ctx, plan, func(item Item) Item {
		item, written := s.writeLocked(ctx, item, replan, func(item Item) (metadata, error) { return s.putSpec(ctx, item, m, settled) })
		if item.Outcome == Written {
			item.Warnings = append(item.Warnings, s.followUp(ctx, item, m, written)...)
		}
		return item
	})
}

// putSpec writes a migrated instance. A CRD's update takes a moment to reach every request, so until the deadline
// `settled` putSpec tries again if the server refuses a field as unknown.
func (s Selection) putSpec(ctx context.Context, item Item, m Migration, settled time.Time) (metadata, error) {
	o := item.After
	if s.Kind.mirror == mirrorWithSpec {
		o = o.DeepCopy()
		setStatusVersion(o, m.Target.Version)
	} else if item.Decision.Verdict == migration.Current {
		return metadata{ResourceVersion: o.GetResourceVersion()}, nil // Only the status is left to write.
	}
	var written metadata
	unsettled := func(err error) bool { return cluster.UnknownFields(err) && time.Now().Before(settled) }
	err := retry.OnError(wait.Backoff{Steps: math.MaxInt, Duration: 200 * time.Millisecond}, unsettled, func() (err error) {
		written, err = s.put(ctx, o)
		return err
	})
	return written, err
}

// followUp updates managedFields and status.version, which the server does not accept together with the spec. A
// failure is only a warning, because the instance is migrated without these writes.
func (s Selection) followUp(ctx context.Context, item Item, m Migration, written metadata) (warnings []string) {
	if err := s.handOver(ctx, item, &written); err != nil {
		warnings = append(warnings, "a moved field is still managed by opgrade, so the next server-side apply of it may conflict: "+err.Error())
	}
	if s.Kind.mirror == noMirror || s.Kind.mirror == mirrorWithSpec {
		return warnings
	}
	err := s.mirrorVersion(ctx, item.Before, m, written)
	if apierrors.IsInvalid(err) && len(kube.Map(item.Before.Object, "status")) == 0 {
		// Some CRDs, such as Jaeger's, require more status fields, so the operator has to write the first status.
		return warnings
	}
	if err != nil && !apierrors.IsNotFound(err) && (s.Kind.mirror != mirrorIfPossible || !cluster.UnknownFields(err)) {
		warnings = append(warnings, "status.version was not updated: "+err.Error())
	}
	return warnings
}

// mirrorVersion writes status.version. It sends a resource version, so that it cannot overwrite a higher version that
// an operator has written meanwhile.
func (s Selection) mirrorVersion(ctx context.Context, o *kube.Object, m Migration, written metadata) error {
	return s.whileConflicting(ctx, o, func(fresh *kube.Object) error {
		if fresh != nil {
			if migration.Decide(fresh, m.Target).Verdict != migration.Current || preview.StatusVersion(fresh) == m.Target.Version {
				return nil
			}
			written.ResourceVersion = fresh.GetResourceVersion()
		}
		_, err := s.Client.Write().PatchStatus(ctx, s.addressOf(o), map[string]any{
			"metadata": metadata{ResourceVersion: written.ResourceVersion},
			"status":   map[string]any{"version": m.Target.Version},
		})
		return err
	})
}

func setStatusVersion(o *kube.Object, version string) {
	// If the status is not a map, it stays as it is.
	_ = unstructured.SetNestedField(o.Object, version, "status", "version")
}
