package pending

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/cluster"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/installplan"
	"opgrade.dev/opgrade/internal/plan"
	"opgrade.dev/opgrade/internal/release"
)

// WithCatalog returns the enforced policy under which opgrade itself installs a package, or nil.
func WithCatalog(ctx context.Context, client *cluster.Client, stateNamespace, namespace, pkg string) (*policy.Policy, error) {
	policies, err := Policies(ctx, client, stateNamespace)
	for _, p := range policies {
		if p.Spec.Catalog != nil && p.Rules.Enforce && p.Namespace() == namespace && p.Package() == pkg {
			return p, nil
		}
	}
	return nil, err
}

// Review describes as a plan the upgrade that a policy with a catalog has waiting. It goes by the policy's
// status, because the catalog may be reachable only from inside the cluster.
func Review(p *policy.Policy, request installplan.Request) (*plan.Plan, error) {
	name, waiting := p.Namespace()+"/"+p.Package(), p.Status.Pending
	offered := waiting != nil && slices.Contains(request.To, waiting.CSV)
	switch {
	case !offered && slices.Contains(request.To, p.Status.Installed), offered && waiting.Reason == string(approval.Approved):
		return nil, installplan.ErrAlreadyApproved
	case waiting == nil && p.Status.Failed != nil:
		return nil, fmt.Errorf("%s: no upgrade waits for approval; %s failed, and is tried again when the policy or the catalog changes", name, p.Status.Failed.CSV)
	case waiting == nil:
		return nil, fmt.Errorf("%s: no upgrade waits for approval; see the status of the policy %s", name, p.Key.Name)
	}
	findings := fromStatus(p).Findings
	for i, f := range findings {
		findings[i].Final = slices.Contains([]check.Name{check.Conflict, check.ForeignOwner, check.Rejected}, f.Check)
	}
	id := release.IDOf(p.Object)
	if len(request.To) > 0 && !offered {
		findings = append(findings, check.Finding{
			ID: check.NewID(check.Rejected, waiting.CSV), Check: check.Rejected, Severity: check.Block, Final: true, Count: 1, Objects: []release.ID{id},
			Message: fmt.Sprintf("the catalog offers %s, not %s", waiting.CSV, strings.Join(request.To, " or ")),
			Fix:     "review this plan, and pass --to " + waiting.CSV,
		})
	}
	shown := &plan.Plan{
		Installation: name, Operation: plan.Upgrade, From: p.Status.Installed, To: waiting.CSV, Digest: waiting.Digest,
		Changes: []*plan.Change{{Action: plan.Update, Object: id, Reason: "it gets the approval, and the controller applies " + waiting.CSV}},
		Edits:   []plan.Edit{}, Findings: request.Overrides.Apply(findings),
		Steps: []plan.Step{{Kind: plan.StepWrite, Title: "annotate the policy", Objects: []release.ID{id}}},
		Notes: []string{fmt.Sprintf("These are the controller's findings. `opgrade plan %s --catalog CATALOG --version %s` shows the changes and edits too.", p.Package(), waiting.CSV)},
	}
	if shown.From == "" {
		shown.Operation = plan.Install
	}
	shown.Blocked = check.Blocked(shown.Findings)
	return shown, nil
}
