package upgrade

import (
	"context"
	"fmt"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/text"
)

// NeedBackup picks the instances that lose a value or become invalid, or may, for a backup.
func NeedBackup(impacts []check.Impact) []history.Selection {
	var selections []history.Selection
	for _, impact := range impacts {
		if impact.Unforeseen {
			selections = append(selections, history.Selection{Resources: impact.Resources})
		} else if len(impact.Affected) > 0 {
			selections = append(selections, history.Selection{Resources: impact.Resources, Only: impact.Affected})
		}
	}
	return selections
}

// Save saves instances to a new file in folder, whose name starts with name, and tells Progress how to restore them.
// Call it before the first write. With no selections it does nothing.
func (u *Upgrader) Save(ctx context.Context, folder, name string, selections []history.Selection) error {
	if err := u.save(ctx, folder, name, selections); err != nil {
		return fmt.Errorf("%w; nothing was written to the cluster, and --backup-dir names another folder", err)
	}
	return nil
}

func (u *Upgrader) save(ctx context.Context, folder, name string, selections []history.Selection) error {
	backups, err := u.History.SaveInstances(ctx, folder, name, selections)
	for _, b := range backups {
		saved := text.Count(b.Instances, "instance")
		if b.Version != "" {
			saved += " as read at " + b.Version
		}
		u.Progress.Report(fmt.Sprintf("Saved %s to %s", saved, b.Path), "")
		u.Progress.Report("To restore, once the old CRD is back: kubectl apply --server-side --force-conflicts -f "+text.Shell(b.Path), "")
	}
	return err
}

// saveToDisk does nothing for a run without a disk, whose backup goes beside its revision.
func (u *Upgrader) saveToDisk(ctx context.Context, p *Plan) error {
	if p.request.BackupFolder == "" {
		return nil
	}
	return u.Save(ctx, p.request.BackupFolder, p.Installation, p.saved.Except(p.backups))
}

// backUp saves those of the selected instances that the run has not yet saved with their present values.
func (u *Upgrader) backUp(ctx context.Context, p *Plan, r history.Revision, selections []history.Selection) error {
	if p.request.BackupFolder == "" {
		return u.History.AttachBackup(ctx, r, p.saved.Except(selections))
	}
	return u.save(ctx, p.request.BackupFolder, p.Installation, p.saved.Except(selections))
}
