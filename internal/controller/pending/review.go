package pending

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/approval/installplan"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/controller/catalogdriver"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/instances/backup"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source/oci"
	"opgrade.dev/opgrade/internal/upgrade"
)

// Approval is a manual approval of one upgrade that has been prepared but not yet written.
type Approval struct {
	Plan *plan.Plan
	// NeedBackup selects the instances to back up first, because the upgrade would make them lose data or become invalid.
	NeedBackup []backup.Selection
	// Approve writes the approval, which is valid only for the upgrade that Plan shows.
	Approve func(context.Context) error
	// Next tells the user what happens after the approval.
	Next string
	// Wait, if set, waits until the approved upgrade is installed.
	Wait func(ctx context.Context, timeout time.Duration) error
	// SourceChange is set if another tool would undo the approval. It is the YAML to merge into that tool's source in
	// place of calling Approve.
	SourceChange string
}

// Review prepares the requested approval, for an InstallPlan, a catalog policy or, if the request has no namespace, a
// ClusterExtension. It returns installplan.ErrAlreadyApproved if there is nothing left to do.
func Review(
	ctx context.Context, client *cluster.Client, puller oci.Puller, stateNamespace string, request installplan.Request,
) (Approval, error) {
	if request.Namespace == "" {
		return reviewExtension(ctx, client, puller, request)
	}
	policies, err := readPolicies(ctx, client, stateNamespace)
	if err != nil {
		return Approval{}, err
	}
	for _, p := range policies {
		if p.Spec.Catalog != nil && p.Rules.Enforce && p.Namespace() == request.Namespace && p.Package() == request.Package {
			return reviewPolicy(ctx, client, p, request)
		}
	}
	waiting, shown, err := installplan.Review(ctx, client, request)
	if err != nil {
		return Approval{}, err
	}
	return Approval{
		Plan: shown, NeedBackup: upgrade.NeedBackup(waiting.Impacts), Approve: waiting.Approve, Next: "OLM installs it now",
	}, nil
}

// reviewPolicy prepares the approval for a catalog policy. It relies on the policy's status, because the catalog may
// be reachable only from inside the cluster.
func reviewPolicy(
	ctx context.Context, client *cluster.Client, p *policy.Policy, request installplan.Request,
) (Approval, error) {
	if err := requireOffer(p, request.To); err != nil {
		return Approval{}, err
	}
	waiting, id := fromStatus(p), kube.IDOf(p.Object)
	shown := request.Describe(id, waiting)
	reason := "it gets the approval, and the controller applies " + waiting.To
	shown.Changes = []*plan.Change{{Action: plan.Update, Object: id, Reason: reason}}
	shown.Notes = []string{fmt.Sprintf("These are the controller's findings. "+
		"`opgrade plan %s --catalog CATALOG --version %s` shows the changes and edits too.", p.Package(), waiting.To)}

	accepted := slices.DeleteFunc(slices.Clone(shown.Findings), func(f check.Finding) bool { return !f.Accepted })
	grant := catalogdriver.Grant{CSV: waiting.To, Digest: waiting.Digest}
	for _, f := range accepted {
		grant.Accepted = append(grant.Accepted, f.ID)
	}
	needBackup, err := kindsToBackUp(ctx, client, accepted)
	return Approval{
		Plan: shown, NeedBackup: needBackup, Next: "the controller applies it now, unless its plan has changed",
		Approve: func(ctx context.Context) error { return catalogdriver.Approve(ctx, client, p, grant) },
	}, err
}

// requireOffer returns an error unless the policy has an upgrade that waits for approval.
func requireOffer(p *policy.Policy, expected []string) error {
	name, waiting := p.Namespace()+"/"+p.Package(), p.Status.Pending
	offered := waiting != nil && slices.Contains(expected, waiting.CSV)
	switch {
	case !offered && slices.Contains(expected, p.Status.Installed), offered && waiting.Reason == string(approval.Approved):
		return installplan.ErrAlreadyApproved
	case waiting == nil && p.Status.Failed != nil:
		return fmt.Errorf("%s: no upgrade waits for approval; "+
			"%s failed, and is tried again when the policy or the catalog changes", name, p.Status.Failed.CSV)
	case waiting == nil:
		return fmt.Errorf("%s: no upgrade waits for approval; see the status of the policy %s", name, p.Key.Name)
	}
	return nil
}

// kindsToBackUp selects every instance of each kind that would lose data or become invalid. It cannot select fewer,
// because a policy's status names only the first few affected instances.
func kindsToBackUp(ctx context.Context, client *cluster.Client, findings []check.Finding) ([]backup.Selection, error) {
	var kinds []schema.GroupKind
	for _, f := range findings {
		if (f.Check == check.DataLoss || f.Check == check.InvalidInstance) && len(f.Objects) > 0 &&
			!slices.Contains(kinds, f.Objects[0].GroupKind()) {
			kinds = append(kinds, f.Objects[0].GroupKind())
		}
	}
	if len(kinds) == 0 {
		return nil, nil
	}
	apis, err := client.APIs(ctx)
	if err != nil {
		return nil, err
	}
	selections := make([]backup.Selection, len(kinds))
	for i, kind := range kinds {
		api, served := apis.Kinds[kind]
		if !served {
			return nil, fmt.Errorf("%s is not served, so its instances cannot be backed up, and nothing was approved", kind)
		}
		for _, version := range api.Versions {
			selections[i].Resources = append(selections[i].Resources, kind.WithVersion(version).GroupVersion().WithResource(api.Resource))
		}
	}
	return selections, nil
}
