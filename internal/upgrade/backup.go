package upgrade

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/instances/backup"
	"opgrade.dev/opgrade/internal/instances/schedule"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/text"
)

// NeedBackup selects the instances that will or may lose data or become invalid.
func NeedBackup(impacts []check.Impact) []backup.Selection {
	var selections []backup.Selection
	for _, impact := range impacts {
		if impact.ConvertedByWebhook {
			selections = append(selections, backup.Selection{Resources: impact.Resources})
		} else if len(impact.Affected) > 0 {
			selections = append(selections, backup.Selection{Resources: impact.Resources, Only: impact.Affected})
		}
	}
	return selections
}

// backupsFor selects the instances to save before a plan's first write.
func backupsFor(request Request, draft *plan.Draft, e evaluation, s schedule.Schedule) []backup.Selection {
	selections := NeedBackup(e.impacts)
	for _, m := range s.Migrations {
		// Without a backup folder, the copy that the rewrite keeps beside the revision is enough.
		if m.Rewrite == nil || request.BackupFolder == "" {
			continue
		}
		resource := m.Rewrite.Live.Resource(m.Rewrite.Live.Preferred().Name)
		i := slices.IndexFunc(selections, func(s backup.Selection) bool { return s.Resources[0] == resource })
		if i < 0 {
			resources := []schema.GroupVersionResource{resource}
			selections = append(selections, backup.Selection{Resources: resources, Only: m.Rewrite.Instances()})
		} else if selections[i].Only != nil { // A nil Only selects every instance already.
			selections[i].Only = slices.Concat(selections[i].Only, m.Rewrite.Instances())
		}
	}
	selections = append(selections, e.deleted.backups...)
	// A delete fails if its object has changed since the plan, so the plan's copy is the one to save.
	for _, pruned := range draft.PrunedCustomResources() {
		selections = append(selections, backup.Selection{Object: pruned.Live})
	}
	return selections
}

// Save writes the selected instances to a new file in folder, and reports to Progress how to restore them. The file's
// name starts with name. Call Save before the first write to the cluster. With no selections it does nothing.
func (u *Upgrader) Save(ctx context.Context, folder, name string, selections []backup.Selection) error {
	if err := u.save(ctx, folder, name, selections); err != nil {
		return backupFailed(err)
	}
	return nil
}

func backupFailed(cause error) error {
	return fmt.Errorf("%w; nothing was written to the cluster, and --backup-dir names another folder", cause)
}

func (u *Upgrader) save(ctx context.Context, folder, name string, selections []backup.Selection) error {
	backups, err := backup.ToFolder(ctx, u.Cluster, folder, name, selections)
	hint := "To restore: "
	if slices.ContainsFunc(selections, func(s backup.Selection) bool { return s.Object == nil }) {
		hint = "To restore, once the old CRD is back: "
	}
	for _, b := range backups {
		saved := text.Count(b.Instances, "instance")
		if b.Version != "" {
			saved += " as read at " + b.Version
		}
		u.Progress.Report(fmt.Sprintf("Saved %s to %s", saved, b.Path), "")
		restore := "kubectl apply --server-side --force-conflicts -f " + text.Shell(b.Path)
		u.Progress.Report(hint+restore, "")
	}
	return err
}

// saveToDisk writes the plan's backup to the backup folder. Without a folder it does nothing, and run stores the
// backup beside the revision.
func (u *Upgrader) saveToDisk(ctx context.Context, p *Plan) error {
	if p.request.BackupFolder == "" {
		return nil
	}
	return u.Save(ctx, p.request.BackupFolder, p.Installation, p.saved.Except(p.backups))
}

// backUp saves those of the selected instances that the run has not yet saved with their present values.
func (u *Upgrader) backUp(ctx context.Context, p *Plan, r history.Revision, selections []backup.Selection) error {
	if p.request.BackupFolder == "" {
		store, _ := u.backend(p.request).store()
		return backup.ToRevision(ctx, store, r, p.saved.Except(selections))
	}
	return u.save(ctx, p.request.BackupFolder, p.Installation, p.saved.Except(selections))
}
