package upgrade

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"opgrade.dev/opgrade/internal/check"
	checklive "opgrade.dev/opgrade/internal/check/live"
	"opgrade.dev/opgrade/internal/instances/backup"
	"opgrade.dev/opgrade/internal/instances/migrate"
	"opgrade.dev/opgrade/internal/instances/schedule"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/release/apply"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/text"
)

// StoragePlan is the storage migration of one CRD on its own, for an operator that another tool upgrades.
type StoragePlan struct {
	*plan.Plan
	backups   []backup.Selection
	overrides check.Overrides
}

// PlanStorage works out the move of a CRD's instances to its storage version. It writes nothing.
func (u *Upgrader) PlanStorage(ctx context.Context, name string, overrides check.Overrides) (*StoragePlan, error) {
	o, err := u.Cluster.Get(ctx, kube.CRDAddress(name))
	if err != nil {
		return nil, err
	} else if o == nil {
		return nil, fmt.Errorf("the cluster has no CRD %s; kubectl get crds lists them", name)
	}
	live, err := crd.Parse(o)
	if err != nil {
		return nil, err
	} else if live.Preferred() == nil {
		return nil, fmt.Errorf("%s serves no version to rewrite its instances through", name)
	}
	storage := schedule.NewStorage(live)
	instances, stale, err := u.countStale(ctx, storage)
	if err != nil {
		return nil, err
	}
	p := &StoragePlan{overrides: overrides, Plan: &plan.Plan{
		Installation: name, Operation: plan.MigrateStorage, To: storage.Target, Server: u.Cluster.Server,
		Changes: []*plan.Change{}, Edits: []plan.Edit{}, Findings: []check.Finding{}, Steps: []plan.Step{},
	}}
	if len(live.Stored) == 1 && stale == 0 {
		return p, nil
	}
	if len(live.Stored) > 1 {
		trimmed := plan.Field{Path: "status.storedVersions", From: live.Stored, To: []string{storage.Target}}
		p.Changes = append(p.Changes, &plan.Change{Action: plan.Update, Object: storage.CRD, Fields: []plan.Field{trimmed}})
	}
	p.Steps, p.Notes = storage.Steps(), []string{
		fmt.Sprintf("Rewrites %s as %s. The managedFields of %d of them name another version, and are moved to %s.",
			text.Count(instances, live.Kind.Kind+" instance"), storage.Target, stale, storage.Resource.Version),
		"A client that still writes an older version puts it back into managedFields, so upgrade the operator and the manifests first.",
	}
	return p, u.checkStorage(ctx, p, live, overrides)
}

// countStale counts all instances, and those whose managedFields name a version that the migration does not keep.
func (u *Upgrader) countStale(ctx context.Context, s *schedule.Storage) (instances, stale int, _ error) {
	for o, err := range u.Cluster.Objects(ctx, s.Resource) {
		if err != nil {
			return 0, 0, err
		}
		instances++
		if slices.ContainsFunc(kube.Maps(o.Object, "metadata", "managedFields"), func(entry map[string]any) bool {
			_, version, _ := strings.Cut(kube.Field[string](entry, "apiVersion"), "/")
			return !slices.Contains(s.Keep, version)
		}) {
			stale++
		}
	}
	return instances, stale, nil
}

// checkStorage adds the findings about values that only an older version can store. A storage migration loses the
// same values as dropping that version would, so the checks run on a copy of the CRD without it.
func (u *Upgrader) checkStorage(ctx context.Context, p *StoragePlan, live *crd.Definition, overrides check.Overrides) error {
	after := live.Object.DeepCopy()
	spec := kube.Map(after.Object, "spec")
	spec["versions"] = slices.DeleteFunc(kube.Field[[]any](spec, "versions"), func(version any) bool {
		name := kube.Field[string](version.(map[string]any), "name")
		return live.Stores(name) && name != live.Storage.Name && name != live.Preferred().Name
	})
	delete(after.Object, "status")
	apis, err := u.Cluster.APIs(ctx)
	if err != nil {
		return err
	}
	result, err := check.RunOnInstances(ctx,
		check.Input{Applier: check.ByOpgrade, After: []*kube.Object{after}, APIs: apis},
		checklive.NewReader(u.Cluster, apis, kube.Index([]*kube.Object{live.Object})))
	// This migration drops no version, but an invalid instance that cannot be rewritten stops it all the same.
	unwritable := slices.ContainsFunc(result.Findings, func(f check.Finding) bool {
		return f.Check == check.StoredVersion && f.Severity != check.Info
	})
	findings := check.Unsupported(apis.Kubernetes)
	for _, f := range result.Findings {
		if f.Check == check.InvalidInstance && unwritable {
			f.Severity = check.Block
		} else if f.Check != check.DataLoss && f.Check != check.Unchecked {
			continue
		}
		findings = append(findings, f)
	}
	p.Findings = append(p.Findings, overrides.Apply(findings)...)
	p.Blocked, p.backups = check.Blocked(p.Findings), NeedBackup(result.Impacts)
	return err
}

// ApplyStorage carries out a storage migration. It takes no lock and records no revision, because each write has a
// resource version as its precondition, and running the migration again finishes the job.
func (u *Upgrader) ApplyStorage(ctx context.Context, p *StoragePlan, backupFolder string, timeout time.Duration) error {
	if p.Blocked {
		return ErrBlocked
	}
	now, err := u.PlanStorage(ctx, p.Installation, p.overrides) // Instances may have changed while the user decided.
	if err != nil {
		return err
	}
	if now.Blocked {
		return fmt.Errorf("nothing was written: %w", overtaken(now.Findings[0].Message))
	}
	if err := u.Save(ctx, backupFolder, p.Installation, now.backups); err != nil {
		return err
	}
	runner := apply.Runner{Cluster: u.Cluster, Progress: u.Progress, Deadline: time.Now().Add(timeout)}
	runner.Handlers = migrate.Handlers(runner, nil)
	return runner.Run(ctx, p.Steps)
}
