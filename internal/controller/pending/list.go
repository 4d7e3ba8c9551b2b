// Package pending lists and approves the upgrades that wait on a cluster, for both OLM and catalog policies. It backs
// opgrade pending (start at List) and opgrade approve (start at Review). It works without the controller or any
// policy, but includes the status of the policies that exist.
package pending

import (
	"cmp"
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/approval/installplan"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
)

// List returns the waiting upgrades, sorted by namespace and package. An empty namespace means all namespaces. OLM's
// InstallPlans are checked now, while the upgrades of catalog policies are read from the policies' status. So are
// the policies' problems, which have no To.
func List(ctx context.Context, client *cluster.Client, stateNamespace, namespace string) ([]approval.Waiting, error) {
	all, err := installplan.List(ctx, client, namespace)
	if err != nil && !errors.Is(err, installplan.ErrNoOLM) {
		return nil, err
	}
	policies, err := readPolicies(ctx, client, stateNamespace)
	if err != nil {
		return nil, err
	}
	for _, p := range policies {
		all = append(all, problemsOf(p, namespace)...)
		if p.Status.Pending == nil {
			continue
		}
		if p.Spec.Catalog != nil && cmp.Or(namespace, p.Namespace()) == p.Namespace() {
			all = append(all, fromStatus(p))
		}
		for i := range all {
			if w := &all[i]; w.Digest == p.Status.Pending.Digest && w.To == p.Status.Pending.CSV &&
				(w.Policy == "" || p.Rules.Enforce) {
				explain(w, p)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b approval.Waiting) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Package, b.Package))
	})
	return all, nil
}

// readPolicies returns the policies of both API groups, without letting their templates read the cluster. It skips a
// group that the cluster does not serve or the user may not list.
func readPolicies(ctx context.Context, client *cluster.Client, stateNamespace string) ([]*policy.Policy, error) {
	nothing := func(context.Context, policy.Query) (map[string]any, error) { return nil, nil }
	var policies []*policy.Policy
	for _, group := range []policy.Group{policy.Native, policy.OCM} {
		resource := group.Kind().GroupVersion().WithResource(v1alpha1.Resource)
		at := kube.ListOf(resource, group.Kind().Kind)
		at.Namespace = stateNamespace
		list, err := client.List(ctx, at, "", nil)
		if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		for _, o := range list {
			p, _ := policy.Decode(ctx, o, nothing) // Reporting an invalid policy is the controller's job.
			policies = append(policies, p)
		}
	}
	return policies, nil
}

// fromStatus returns the waiting upgrade that a policy's status describes.
func fromStatus(p *policy.Policy) approval.Waiting {
	pending := p.Status.Pending
	w := approval.Waiting{
		Namespace: p.Namespace(), Package: p.Package(), From: p.Status.Installed, To: pending.CSV,
		Digest: pending.Digest, Findings: []check.Finding{},
	}
	for _, f := range pending.Findings {
		finding := check.Finding{
			ID: f.ID, Check: check.Name(f.Check), Severity: check.Severity(f.Severity), Path: f.Path, Count: int(f.Count),
			Objects: []kube.ID{}, Message: f.Message, Details: f.Details, Fix: f.Fix,
		}
		finding.Final = slices.Contains([]check.Name{check.Conflict, check.ForeignOwner, check.Rejected}, finding.Check)
		for _, id := range f.Objects {
			finding.Objects = append(finding.Objects, kube.ID(id))
		}
		w.Findings = append(w.Findings, finding)
	}
	w.Blocked = check.Blocked(w.Findings)
	return w
}

// explain copies to w the policy's reason for not approving the upgrade yet.
func explain(w *approval.Waiting, p *policy.Policy) {
	pending := p.Status.Pending
	w.Policy, w.Reason, w.Message = p.Key.Name, approval.Reason(pending.Reason), pending.Message
	if pending.NotBefore != nil {
		w.NotBefore = pending.NotBefore.UTC()
	}
	if pending.NextWindow != nil {
		w.NextWindow = pending.NextWindow.UTC()
	}
}
