package helm

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/release/plan"
)

// Check returns a block for each hook that would delete data, and for each that could not be created, which would
// otherwise stop the upgrade halfway. A missing permission blocks only if willApply is true.
func (h Hooks) Check(
	ctx context.Context, client *cluster.Client, draft *plan.Draft, willApply bool,
) ([]check.Finding, error) {
	hooks := slices.Concat(h.Pre.hooks, h.Post.hooks)
	findings := make([][]check.Finding, len(hooks))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cluster.Parallel)
	for i, one := range hooks {
		if slices.ContainsFunc(hooks[:i], func(h hook) bool { return h.stored == one.stored && h.at == one.at }) {
			continue // The hook belongs to both events.
		}
		group.Go(func() (err error) {
			findings[i], err = one.check(ctx, client, draft, willApply)
			findings[i] = append(findings[i], one.dataLoss(ctx, client)...)
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(findings...), err
}

// dataLoss blocks a hook that deletes a volume, unless the volume is known not to exist.
func (h hook) dataLoss(ctx context.Context, client *cluster.Client) []check.Finding {
	if !HookDeletesData(h.object) {
		return nil
	}
	if live, err := client.Get(ctx, h.at); live == nil && err == nil {
		return nil
	}
	return []check.Finding{DeletedAsHook(h.at.ID)}
}

func (h hook) check(
	ctx context.Context, client *cluster.Client, draft *plan.Draft, willApply bool,
) ([]check.Finding, error) {
	missing, err := client.MissingPermissions(ctx, h.permissions()...)
	if err != nil || missing != nil && !willApply {
		return nil, err
	}
	if missing != nil {
		blocks := h.rejected("you lack the permission to "+missing[0].Verb+" it",
			"run as a user who may "+missing[0].Verb+" "+h.at.Resource)
		blocks[0].Final = true
		return blocks, nil
	}
	if draft.Definitions()[h.at.GroupKind()] != nil {
		return nil, nil // The server may not have the schema that will apply to the hook.
	}
	trial := h.named("dry run")
	// The server validates and admits a new object before it finds that the name is taken.
	_, err = client.DryRun().Create(ctx, trial.at, trial.object)
	switch {
	case apierrors.IsAlreadyExists(err) && h.runs():
		live, err := client.Get(ctx, trial.at)
		if live != nil && h.leftOver(live) {
			return h.rejected("its delete policy has kept it from an earlier run", "delete it"), nil
		}
		return nil, err
	case lasting(err):
		return h.rejected(plan.Refusal(h.at.ID, err), "correct the hook or the values that it uses"), nil
	}
	return nil, nil
}

// lasting reports whether the error of a dry run is a refusal that the real write would get too. An earlier step may
// create an object that is not found yet, start a webhook, or free a quota by deleting the hook's previous run.
func lasting(err error) bool {
	return (apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err)) &&
		!slices.ContainsFunc([]string{"not found", "exceeded quota", "does not support dry run"},
			func(words string) bool { return strings.Contains(err.Error(), words) })
}

// permissions returns what is needed to run the hook successfully.
func (h hook) permissions() []cluster.Permission {
	verbs := []string{"get", "create", "patch"}
	if h.deletedOn(helmrelease.HookSucceeded) || h.deletedOn(helmrelease.HookBeforeHookCreation) {
		verbs = append(verbs, "delete")
	}
	var permissions []cluster.Permission
	for _, verb := range verbs {
		permissions = append(permissions, cluster.Permission{Verb: verb, At: h.at})
	}
	return permissions
}

func (h hook) rejected(why, fix string) []check.Finding {
	return []check.Finding{{
		ID: check.NewID(check.Rejected, "hook", h.at.String()), Check: check.Rejected, Severity: check.Block,
		Count: 1, Objects: []kube.ID{h.at.ID},
		Message: fmt.Sprintf("the hook %s cannot run: %s", h.at.ID, why), Fix: fix + ", or pass --no-hooks",
	}}
}
