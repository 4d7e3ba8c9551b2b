package upgrade

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/live"
	"opgrade.dev/opgrade/internal/instances/preview"
	"opgrade.dev/opgrade/internal/instances/schedule"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/release/dryrun"
	"opgrade.dev/opgrade/internal/release/plan"
)

// evaluation is the result of the Evaluate stage: what the checks and the API server say about a draft.
type evaluation struct {
	findings []check.Finding
	// dryRuns has the server's answer to each change, including the updates that have to become recreates.
	dryRuns map[kube.ID]plan.DryRun
	// impacts are what the checks found out about the instances of each CRD.
	impacts []check.Impact
	// migration has the rules of an upgrade. It is zero if there are none.
	migration preview.Migration
	// previews say what the rules or a rollback would do to the instances of each CRD.
	previews previews
	// webhooks is filled in only if the operator may have to be stopped.
	webhooks schedule.Webhooks
	deleted  deletedInstances
}

// evaluate is the Evaluate stage of planning. It runs the checks and the dry runs at the same time.
func (u *Upgrader) evaluate(ctx context.Context, t target, draft *plan.Draft) (evaluation, error) {
	u.Progress.Report("", "Checking")
	migration, previews, err := u.previewMigrations(ctx, t, draft)
	if err != nil {
		return evaluation{}, err
	}
	var (
		e       evaluation
		dryRuns map[kube.ID]plan.DryRun
		access  []check.Finding
	)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		e, err = u.runChecks(ctx, check.Run, t, draft, migration, previews)
		return err
	})
	group.Go(func() (err error) {
		dryRuns, err = dryrun.New(u.backend(t.request).writer(), draft, t.request.WillApply).All(ctx)
		return err
	})
	group.Go(func() (err error) {
		access, err = u.checkStateAccess(ctx, t, draft)
		return err
	})
	err = group.Wait()
	e.findings, e.dryRuns = slices.Concat(t.unserved, t.overlayFindings(draft), e.findings, access), dryRuns
	return e, err
}

// checkRunner is check.Run or check.RunOnInstances.
type checkRunner func(context.Context, check.Input, check.Reader) (check.Result, error)

// runChecks returns an evaluation without dry runs. It modifies the previews: they must be empty, and are filled in as
// the checks read the instances.
func (u *Upgrader) runChecks(
	ctx context.Context, run checkRunner, t target, draft *plan.Draft, migration preview.Migration, previews previews,
) (evaluation, error) {
	in := u.withDependencies(checkInput(draft), t)
	in.Edges, in.Parsed = t.edges, t.parsed
	in.Provider = t.provider()
	in.Migrators, in.Progress = previews.migrators(ctx), u.reportChecked
	if t.request.CRDsOnly { // Another tool is about to apply the rest of the release.
		in.Provided = slices.Collect(maps.Keys(kube.Index(t.release.Objects)))
	}
	found, err := run(ctx, in, u.checkReader(draft))
	if err != nil {
		return evaluation{}, err
	}
	e := evaluation{
		findings: slices.Concat(found.Findings, migration.Warnings()), impacts: found.Impacts,
		migration: migration, previews: previews, deleted: u.countDeletedInstances(ctx, draft),
	}
	if schedule.NeedsWebhooks(previews) {
		e.webhooks, err = u.listWebhooks(ctx)
	}
	return e, err
}

// checkInput describes a draft to the checks.
func checkInput(draft *plan.Draft) check.Input {
	return check.Input{
		Operation: draft.Operation(), Applier: check.ByOpgrade,
		From: draft.Version(), To: draft.Input().Release.Version,
		After: draft.After, Pruned: draft.Deleted(), APIs: draft.Input().APIs,
		Retained: changedBy(draft, plan.Retain), Recreated: changedBy(draft, plan.Recreate),
	}
}

// changedBy returns the objects to which the draft applies an action.
func changedBy(draft *plan.Draft, action plan.Action) []kube.ID {
	var ids []kube.ID
	for _, c := range draft.Changes {
		if c.Action == action {
			ids = append(ids, c.Object)
		}
	}
	return ids
}

// checkReader returns a Reader that shows the draft's objects as the draft saw them, and reads all others anew.
func (u *Upgrader) checkReader(draft *plan.Draft) check.Reader {
	in, known := draft.Input(), map[kube.ID]*kube.Object{}
	for _, o := range draft.After {
		known[kube.IDOf(o)] = in.Live[kube.IDOf(o)]
	}
	for _, id := range draft.Deleted() {
		known[id] = in.Live[id]
	}
	return live.NewReader(u.Cluster, in.APIs, known)
}

func (u *Upgrader) reportChecked(crd string, read int) {
	u.Progress.Report("", fmt.Sprintf("Checking %s: %d instances", crd, read))
}

// listWebhooks lists the cluster's admission webhook configurations, as far as the user may.
func (u *Upgrader) listWebhooks(ctx context.Context) (schedule.Webhooks, error) {
	var webhooks schedule.Webhooks
	for _, kind := range []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"} {
		resource := admissionregistrationv1.SchemeGroupVersion.WithResource(strings.ToLower(kind) + "s")
		found, err := u.Cluster.List(ctx, kube.ListOf(resource, kind), "", nil)
		if apierrors.IsForbidden(err) {
			webhooks.Forbidden = append(webhooks.Forbidden, resource.Resource)
		} else if err != nil {
			return webhooks, fmt.Errorf("looking for webhooks that need the operator to keep running: %w", err)
		}
		webhooks.Configurations = append(webhooks.Configurations, found...)
	}
	return webhooks, nil
}

// checkStateAccess warns if the revisions could not be read, and blocks a run that may not record its revision.
func (u *Upgrader) checkStateAccess(ctx context.Context, t target, draft *plan.Draft) ([]check.Finding, error) {
	if t.stateErr != nil {
		return []check.Finding{{
			ID: check.NewID(check.Unchecked, "revisions"), Check: check.Unchecked, Severity: check.Warn,
			Message: "you may not read revisions; no object carries an installation's label, " +
				"so the plan takes it that there are none",
			Fix: "ask for get and list on Secrets in namespace " + u.History.Namespace,
		}}, nil
	}
	if !t.request.WillApply || len(draft.Changes) == 0 {
		return nil, nil
	}
	needed := u.backend(t.request).permissions()
	missing, err := u.Cluster.MissingPermissions(ctx, needed...)
	if missing == nil {
		return nil, err
	}
	fix := "ask for them"
	if t.helm == nil {
		fix += ", or name another --state-namespace"
	}
	return []check.Finding{{
		ID: check.NewID(check.Rejected, "state"), Check: check.Rejected, Severity: check.Block, Final: true,
		Message: fmt.Sprintf("you lack the permissions to %s in namespace %s, where revisions and locks are kept",
			joinPermissions(missing), needed[0].At.Namespace),
		Fix: fix,
	}}, nil
}

func joinPermissions(permissions []cluster.Permission) string {
	var words []string
	for _, permission := range permissions {
		words = append(words, permission.String())
	}
	return strings.Join(slices.Compact(words), ", ")
}
