package check

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
)

// registry lists every check, in the order in which findings of one severity are shown. docs/checks.md explains each.
//
// A row without a Check reserves a name for findings that are made elsewhere. Those about instances come from the
// Check in the data-loss row, so that the instances are read once. The others come from the draft in release/plan, from
// the prediction of a plain Helm upgrade, from the preview of a migration, or from the review of a GitOps repository.
func registry() []row {
	return []row{
		{name: Conflict, needs: NeedsCluster | NeedsDraft},
		{name: ForeignOwner, needs: NeedsCluster | NeedsDraft},
		{name: Rejected, needs: NeedsDryRun},
		{name: DataLoss, needs: NeedsInstances, check: checkData},
		{name: InvalidInstance, needs: NeedsInstances},
		{name: StoredVersion},
		{name: StaleManifest, needs: NeedsInstances},
		{name: UnservedVersion, needs: NeedsInstances, check: checkUnservedVersions},
		{name: Reinstall},
		{name: MovedObject},
		{name: RemovedUnit},
		{name: LargeCRD},
		{name: Unreconciled, check: checkUnreconciled},
		{name: MissingReference, check: checkReferences},
		{name: InUse, check: checkInUse},
		{name: RefusedPods, needs: NeedsCluster, check: checkRefusedPods},
		{name: OperatorReach, check: checkOperatorReach},
		{name: WebhookReach, check: checkWebhookReach},
		{name: RetiredField, needs: NeedsInstances},
		{name: DroppedValue},
		{name: UnreadValue},
		{name: StaleCRD},
		{name: HelmEdit, needs: NeedsCluster | NeedsDraft},
		{name: SchemaChange},
		{name: Permissions, check: checkPermissions},
		{name: Recreate, needs: NeedsDraft},
		{name: Requirements, needs: NeedsCluster, check: checkRequirements},
		{name: BreaksDependent, needs: NeedsCluster | NeedsRevisions, check: checkDependents},
		{name: Downgrade, needs: NeedsVersions, check: checkDowngrade},
		{name: SkippedVersion, needs: NeedsVersions, check: checkSkippedVersion},
		{name: WrongSource, needs: NeedsBase},
		{name: Ignored},
		{name: StateMismatch, needs: NeedsRevisions},
		{name: Migration},
		{name: LeftBehind},
		{name: Unchecked},
	}
}

// row is one check in the registry.
type row struct {
	name Name
	// needs is what the check must have to run in full. A command that lacks any of it still runs the check, which
	// reports what it can. If the user has denied the check, that command also blocks; see Overrides.Lacking.
	needs Need
	check Check
}

// Check examines an upgrade. Checks run concurrently, so a Check must not modify its Input or what the Reader returns.
// It reports anything that it could not read as an unchecked finding. An error stops the whole command.
type Check func(context.Context, Input, Reader) (Result, error)

// Need is a set of things that a check depends on and that some commands do not have.
type Need uint

const (
	// NeedsCluster is a cluster to read from.
	NeedsCluster Need = 1 << iota
	// NeedsInstances is the custom resources that exist, from a cluster or from files.
	NeedsInstances
	// NeedsDraft is opgrade's own merge of the new release into the existing objects.
	NeedsDraft
	// NeedsBase is the installed release as it was shipped, from a revision or from files.
	NeedsBase
	// NeedsVersions is the installed version and the release's.
	NeedsVersions
	// NeedsRevisions is the installation's history in the cluster.
	NeedsRevisions
	// NeedsDryRun is the API server's answer to a dry run of each write.
	NeedsDryRun
)

// Names lists every check.
func Names() []Name {
	var names []Name
	for _, r := range registry() {
		names = append(names, r.name)
	}
	return names
}

// needing lists the checks that need any part of need.
func needing(need Need) []Name {
	var names []Name
	for _, r := range registry() {
		if r.needs&need != 0 {
			names = append(names, r.name)
		}
	}
	return names
}

// Run runs every check concurrently, and returns their results in the order of the registry.
func Run(ctx context.Context, in Input, reader Reader) (Result, error) {
	return run(ctx, in, reader, registry())
}

// RunOnInstances runs only the checks that need the instances, for a caller that knows that nothing else has changed.
func RunOnInstances(ctx context.Context, in Input, reader Reader) (Result, error) {
	return run(ctx, in, reader, slices.DeleteFunc(registry(), func(r row) bool { return r.needs&NeedsInstances == 0 }))
}

func run(ctx context.Context, in Input, reader Reader, rows []row) (Result, error) {
	results := make([]Result, len(rows))
	group, groupCtx := errgroup.WithContext(ctx)
	for i, r := range rows {
		if r.check != nil {
			group.Go(func() (err error) {
				results[i], err = r.check(groupCtx, in, reader)
				return err
			})
		}
	}
	// A check takes a cancelled read for something unreadable, so cancellation must be reported here.
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return Result{}, err
	}
	all := joined(results)
	addLocations(in.Locations, all.Findings)
	return all, nil
}

func joined(results []Result) Result {
	var all Result
	for _, result := range results {
		all.Findings = append(all.Findings, result.Findings...)
		all.Impacts = append(all.Impacts, result.Impacts...)
	}
	return all
}
