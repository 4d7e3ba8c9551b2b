package upgrade

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/check/crd"
	"opgrade.dev/opgrade/internal/cluster"
	"opgrade.dev/opgrade/internal/plan"
	"opgrade.dev/opgrade/internal/release"
)

// dryRuns has the server judge every write. Dry runs do not see each other, so a write that needs an earlier
// one of the plan is judged as well as it can be without.
func (p *planning) dryRuns(ctx context.Context) (map[release.ID]plan.DryRun, error) {
	changes := p.draft.Changes
	results := make([]plan.DryRun, len(changes))
	created := map[release.ID]bool{}
	for _, c := range changes {
		created[c.Object] = c.Action == plan.Create
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cluster.Parallel)
	for i, c := range changes {
		group.Go(func() (err error) {
			results[i], err = trial{p, c, created}.run(ctx)
			return err
		})
	}
	err := group.Wait()
	runs := map[release.ID]plan.DryRun{}
	for i, c := range changes {
		runs[c.Object] = results[i]
	}
	return runs, err
}

// trial is the dry run of one change.
type trial struct {
	*planning
	change *plan.Change
	// created has the objects that the plan creates.
	created map[release.ID]bool
}

func (t trial) run(ctx context.Context) (plan.DryRun, error) {
	c := t.change
	switch {
	case c.Action == plan.Retain || c.At.Resource == "": // The requirements check reports a kind that is not served.
		return plan.DryRun{}, nil
	case c.Action == plan.Delete:
		return t.judge(ctx, cluster.Answer{}, t.Cluster.DryRun().Delete(ctx, c.At, metav1.Preconditions{}))
	case c.Action == plan.Update && len(c.Result.Diffs) == 0: // Only its label and its managers change.
		return t.rights(ctx, plan.DryRun{})
	case c.NewSchema:
		if run := t.offline(ctx); run.Refusal != "" {
			return run, nil
		}
		return t.rights(ctx, plan.DryRun{})
	case t.created[release.ID{Kind: "Namespace", Name: c.Object.Namespace}]:
		return t.elsewhere(ctx)
	}
	answer, err := t.send(ctx)
	if c.RecreateFor(err) {
		answer, err = t.send(ctx)
	}
	if c.Action == plan.Recreate && (err == nil || apierrors.IsAlreadyExists(err)) { // The name is checked last.
		return t.rights(ctx, plan.DryRun{Warnings: answer.Warnings})
	}
	return t.judge(ctx, answer, err)
}

func (t trial) send(ctx context.Context) (cluster.Answer, error) {
	switch c, dry := t.change, t.Cluster.DryRun(); {
	case c.Action == plan.Recreate:
		return dry.Create(ctx, c.At, c.Body())
	case c.Result.Managers == nil:
		return dry.Apply(ctx, c.At, c.Body(), true)
	default: // Until the managers have changed, an apply would leave in what is to go, and be refused for it.
		return dry.Patch(ctx, c.At, c.Result.Patch())
	}
}

// elsewhere validates an object of a new namespace in the default one. What that namespace's own
// policies say does not count.
func (t trial) elsewhere(ctx context.Context) (plan.DryRun, error) {
	at, body := t.change.At, t.change.Body().DeepCopy()
	at.Namespace = metav1.NamespaceDefault
	body.SetNamespace(at.Namespace)
	_, err := t.Cluster.DryRun().Create(ctx, at, body)
	var run plan.DryRun
	switch {
	case err == nil || apierrors.IsAlreadyExists(err) || t.needsNewRole():
	case (apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)) && !strings.Contains(err.Error(), "denied"):
		run = t.refused(err)
	default:
		run.Skipped = "its namespace does not exist yet"
	}
	return t.rights(ctx, run)
}

// offline validates an instance with the server's own code, as the server does not have its schema yet.
func (t trial) offline(ctx context.Context) plan.DryRun {
	definition, err := crd.Parse(t.draft.Definition(t.change.Object))
	if err != nil {
		return plan.DryRun{} // The CRD's own dry run says why.
	}
	// What is sent is judged here. What else the live instance holds is a matter for the instance checks.
	body := t.change.Result.Merged
	if t.change.Action != plan.Create {
		body = release.Index(t.input.Release.Objects)[t.change.Object]
	}
	var reasons []string
	for _, problem := range definition.Refusals(ctx, body) {
		reasons = append(reasons, problem.String())
	}
	if reasons == nil {
		return plan.DryRun{}
	}
	return plan.DryRun{Refusal: "the release's own CRD refuses it: " + strings.Join(crd.Shorten(reasons, 5), "; "), Fix: "correct the release"}
}

func (t trial) judge(ctx context.Context, answer cluster.Answer, err error) (plan.DryRun, error) {
	switch {
	case err == nil:
		return plan.DryRun{Warnings: answer.Warnings}, nil
	case cluster.WebhookDown(err):
		return t.rights(ctx, plan.DryRun{Skipped: "a webhook does not answer"})
	case cluster.Transient(err) || !errors.As(err, new(*apierrors.StatusError)):
		return plan.DryRun{}, fmt.Errorf("%s: dry run: %s", t.change.Object, plan.Refusal(t.change.Object, err))
	case apierrors.IsNotFound(err) && t.change.Action == plan.Delete, apierrors.IsConflict(err):
		return plan.DryRun{}, nil // Apply deals with an object that has moved on.
	case strings.Contains(err.Error(), "does not support dry run"):
		return t.rights(ctx, plan.DryRun{Skipped: "a webhook does not support it"})
	case t.needsNewRole() && (apierrors.IsNotFound(err) || apierrors.IsForbidden(err)), t.needsNewObject(err):
		return t.rights(ctx, plan.DryRun{Skipped: "it refers to an object that does not exist yet"})
	case apierrors.IsForbidden(err):
		return t.rights(ctx, t.refused(err))
	}
	return t.refused(err), nil
}

func (t trial) refused(err error) plan.DryRun {
	run := plan.DryRun{Refusal: plan.Refusal(t.change.Object, err), Fix: "correct the release, or the edit that does not fit it"}
	switch {
	case apierrors.IsNotFound(err) && t.change.Object.Namespace != "":
		run.Fix = "create the namespace, or name another with -n"
	case t.change.Object.Type().HoldsData():
		run.Fix += "; opgrade never recreates a " + t.change.Object.Kind + ", as that would delete data"
	}
	return run
}

// needsNewRole reports whether the change is a binding whose role the plan creates.
func (t trial) needsNewRole() bool {
	if t.change.Result.Merged == nil {
		return false
	}
	ref := release.Map(t.change.Result.Merged.Object, "roleRef")
	role := release.ID{Group: t.change.Object.Group, Kind: release.Field[string](ref, "kind"), Name: release.Field[string](ref, "name")}
	if role.Kind == "Role" {
		role.Namespace = t.change.Object.Namespace
	}
	return t.created[role]
}

// needsNewObject reports whether the server missed something that the plan creates, such as a pod's service account.
func (t trial) needsNewObject(err error) bool {
	for id, created := range t.created {
		if created && id != t.change.Object && strings.Contains(err.Error(), fmt.Sprintf("%q not found", id.Name)) {
			return true
		}
	}
	return false
}

// rights returns run if the user may make the change. If not, that is all that can be said of it.
func (t trial) rights(ctx context.Context, run plan.DryRun) (plan.DryRun, error) {
	if !t.request.WillApply && run.Refusal == "" && run.Skipped == "" {
		return run, nil
	}
	verbs := map[plan.Action][]string{
		plan.Create: {"patch", "create"}, plan.Update: {"patch"}, plan.Recreate: {"patch", "create", "delete"}, plan.Delete: {"delete"},
	}
	for _, verb := range verbs[t.change.Action] {
		lacking, err := t.Cluster.Lacks(ctx, cluster.Right{Verb: verb, At: t.change.At})
		switch {
		case err != nil:
			return run, err
		case lacking != nil && t.request.WillApply:
			return plan.DryRun{Refusal: "you lack the right to " + verb + " it", Fix: "run as a user who may " + verb + " " + t.change.At.Resource}, nil
		case lacking != nil:
			return plan.DryRun{Skipped: "a dry run needs the right to write, which you lack"}, nil
		}
	}
	return run, nil
}
