package dryrun

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/release/plan"
)

// dryRun is the dry run of one change.
type dryRun struct {
	*DryRunner
	change *plan.Change
}

// run checks one change as far as it can be checked before anything is written.
func (t dryRun) run(ctx context.Context) (plan.DryRun, error) {
	c := t.change
	switch fault := plan.SecretFault(c.Body()); {
	case fault != "":
		return plan.DryRun{Refusal: fault, Fix: "correct the release"}, nil
	case c.Action == plan.Retain || t.unserved():
		return plan.DryRun{}, nil
	case c.Action == plan.Delete:
		return t.interpret(ctx, cluster.Answer{}, t.cluster.DryRun().Delete(ctx, c.At, metav1.Preconditions{}))
	case c.Action == plan.Update && len(c.Result.Diffs) == 0: // Only the label and field managers change.
		return t.withPermissions(ctx, plan.DryRun{})
	case c.NewSchema:
		if run := t.Offline(ctx, c); run.Refusal != "" {
			return run, nil
		}
		return t.withPermissions(ctx, plan.DryRun{})
	case t.created[kube.NamespaceID(c.Object.Namespace)]:
		return t.inDefaultNamespace(ctx)
	}
	answer, err := t.send(ctx)
	if c.RecreateFor(err) {
		answer, err = t.send(ctx)
	}
	if c.Action == plan.Recreate && err == nil {
		return t.withPermissions(ctx, plan.DryRun{Warnings: answer.Warnings})
	}
	return t.interpret(ctx, answer, err)
}

// unserved reports whether the cluster lacks the object's kind or API version. The requirements check reports that, so
// no dry run is needed.
func (t dryRun) unserved() bool {
	c := t.change
	return c.At.Resource == "" || c.Body() != nil && !c.NewSchema && c.Body().GroupVersionKind().Version != c.At.Version
}

// send makes the dry-run request, with the same method that the real write will use.
func (t dryRun) send(ctx context.Context) (cluster.Answer, error) {
	c, dry := t.change, t.cluster.DryRun()
	method := c.Method()
	switch {
	case c.Action == plan.Recreate:
		return t.sendReplacement(ctx)
	case method == merge.NoApply && c.Action == plan.Create:
		return dry.Create(ctx, c.At, c.Body())
	case method == merge.NoApply:
		return dry.Patch(ctx, c.At, c.Result.WholePatch(""))
	}
	// If managedFields must change first, a dry-run apply would keep the fields that are to be removed, and could be
	// refused because of them. A merge patch is used in that case.
	if c.Result.Managers == nil && method == merge.Apply {
		if answer, err := dry.Apply(ctx, c.At, c.Body(), true); !cluster.LiveObjectUnreadable(err) || c.Live == nil {
			return answer, err
		}
	}
	return dry.Patch(ctx, c.At, c.Result.Patch(""))
}

// inDefaultNamespace validates an object whose namespace the plan has yet to create, by a dry run in the default
// namespace. Refusals by the default namespace's admission policies are ignored.
func (t dryRun) inDefaultNamespace(ctx context.Context) (plan.DryRun, error) {
	at, body := t.change.At, t.change.Body().DeepCopy()
	at.Namespace = metav1.NamespaceDefault
	body.SetNamespace(at.Namespace)
	_, err := t.cluster.DryRun().Create(ctx, at, body)
	var run plan.DryRun
	switch {
	case err == nil || apierrors.IsAlreadyExists(err) || t.needsNewRole():
	case (apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)) && !strings.Contains(err.Error(), "denied"):
		run = t.refused(err)
	default:
		run.Skipped = "its namespace does not exist yet"
	}
	return t.withPermissions(ctx, run)
}

// interpret turns the API server's answer to a dry run into a result. It returns an error only if the answer says
// nothing about the change, as after a network failure.
func (t dryRun) interpret(ctx context.Context, answer cluster.Answer, err error) (plan.DryRun, error) {
	switch {
	case err == nil:
		return plan.DryRun{Warnings: answer.Warnings}, nil
	case cluster.WebhookDown(err):
		return t.withPermissions(ctx, plan.DryRun{
			Skipped: "a webhook does not answer", DeadWebhook: cluster.UnreachableWebhook(err),
		})
	case cluster.Transient(err) || !errors.As(err, new(*apierrors.StatusError)):
		return plan.DryRun{}, fmt.Errorf("%s: dry run: %s", t.change.Object, plan.Refusal(t.change.Object, err))
	case apierrors.IsNotFound(err) && t.change.Action == plan.Delete, apierrors.IsConflict(err):
		return plan.DryRun{}, nil // The apply handles an object that has changed since it was read.
	case strings.Contains(err.Error(), "does not support dry run"):
		return t.withPermissions(ctx, plan.DryRun{Skipped: "a webhook does not support it"})
	case t.needsNewRole() && (apierrors.IsNotFound(err) || apierrors.IsForbidden(err)), t.needsNewObject(err):
		return t.withPermissions(ctx, plan.DryRun{Skipped: "it refers to an object that does not exist yet"})
	case apierrors.IsForbidden(err):
		return t.withPermissions(ctx, t.refused(err))
	}
	return t.refused(err), nil
}

func (t dryRun) refused(err error) plan.DryRun {
	run := plan.DryRun{
		Refusal: plan.Refusal(t.change.Object, err), Fix: "correct the release, or the edit that does not fit it",
	}
	switch {
	case apierrors.IsNotFound(err) && t.change.Object.Namespace != "":
		run.Fix = "create the namespace, or correct what names it: the release, -n or --watch-namespace"
	case t.change.Object.Type().HoldsData():
		run.Fix += "; opgrade never recreates a " + t.change.Object.Kind + ", as that would delete data"
	}
	return run
}

// needsNewRole reports whether the change is a binding whose role the plan creates.
func (t dryRun) needsNewRole() bool {
	return t.change.Result.Merged != nil && t.created[kube.RoleOf(t.change.Result.Merged)]
}

// needsNewObject reports whether the dry run failed for lack of an object that the plan creates, such as a pod's
// service account.
func (t dryRun) needsNewObject(err error) bool {
	for id, created := range t.created {
		if created && id != t.change.Object && strings.Contains(err.Error(), fmt.Sprintf("%q not found", id.Name)) {
			return true
		}
	}
	return false
}

// withPermissions returns run if the user has the permissions to make the change. If not, it returns a refusal for a
// plan that is to be applied, and a skipped dry run for any other.
func (t dryRun) withPermissions(ctx context.Context, run plan.DryRun) (plan.DryRun, error) {
	if !t.willApply && run.Refusal == "" && run.Skipped == "" {
		return run, nil
	}
	verbs := map[plan.Action][]string{
		plan.Create:   {"patch", "create"},
		plan.Update:   {"patch"},
		plan.Recreate: {"patch", "create", "delete"},
		plan.Delete:   {"delete"},
	}
	for _, verb := range verbs[t.change.Action] {
		lacking, err := t.cluster.MissingPermissions(ctx, cluster.Permission{Verb: verb, At: t.change.At})
		switch {
		case err != nil:
			return run, err
		case lacking != nil && t.willApply:
			return plan.DryRun{
				Refusal: "you lack the permission to " + verb + " it",
				Fix:     "run as a user who may " + verb + " " + t.change.At.Resource,
			}, nil
		case lacking != nil:
			return plan.DryRun{Skipped: "a dry run needs the permission to write, which you lack"}, nil
		}
	}
	return run, nil
}
