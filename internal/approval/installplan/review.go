package installplan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"

	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/release/plan"
)

// ErrAlreadyApproved means that the requested CSV is already installed, or is approved and being installed.
var ErrAlreadyApproved = errors.New("already approved")

// Request is a person's request to approve one operator's upgrade.
type Request struct {
	Namespace, Package string
	// To optionally names the CSVs that the person expects: the operator's own, and any others in the same InstallPlan
	// that are neither dependencies nor Automatic. If it is set, an unexpected CSV blocks the approval.
	To        []string
	Overrides check.Overrides
}

// Describe returns the plan to show for an approval. Its only step writes to holder, the InstallPlan or OperatorPolicy
// that records the approval.
func (r Request) Describe(holder kube.ID, w approval.Waiting) *plan.Plan {
	findings := w.Findings
	if len(r.To) > 0 && !slices.Contains(r.To, w.To) {
		message := fmt.Sprintf("%s is on offer, not %s", w.To, strings.Join(r.To, " or "))
		findings = append(findings, refusal(holder, w.To, message, "review this plan, and pass --to "+w.To))
	}
	shown := &plan.Plan{
		Installation: r.Namespace + "/" + r.Package, Operation: plan.Upgrade,
		From: w.From, To: w.To, Digest: w.Digest,
		Findings: r.Overrides.Apply(findings), Edits: []plan.Edit{},
		Steps: []plan.Step{
			{Kind: plan.StepWrite, Title: "write the approval to the " + holder.Kind, Objects: []kube.ID{holder}},
		},
	}
	if w.From == "" {
		shown.Operation = plan.Install
	}
	shown.Blocked = check.Blocked(shown.Findings)
	return shown
}

// Review finds and checks the InstallPlan that a request refers to, and returns it with a plan to show to the user.
func Review(ctx context.Context, client *cluster.Client, request Request) (*Pending, *plan.Plan, error) {
	name := request.Namespace + "/" + request.Package
	namespaces, err := ReadNamespaces(ctx, client, request.Namespace)
	if err != nil {
		return nil, nil, err
	}
	if len(namespaces) == 0 || namespaces[0].Subscription(request.Package) == nil {
		return nil, nil, fmt.Errorf("%s: there is no such Subscription; see `opgrade pending`", name)
	}
	n := namespaces[0]
	sub := n.Subscription(request.Package)
	waiting, state := n.Plan(sub)
	started := state == approval.StateApproved || state == approval.StateInstalling
	switch {
	case state == approval.StateFailed:
		return nil, nil, fmt.Errorf("%s: %s was approved, and failed: %s", name, planAddress(waiting).ID, waiting.Status.Message)
	case slices.Contains(request.To, sub.Status.InstalledCSV) &&
		(state != approval.StateWaiting || !slices.Contains(request.To, sub.Status.CurrentCSV)),
		slices.Contains(request.To, sub.Status.CurrentCSV) && started:
		return nil, nil, ErrAlreadyApproved
	case state != approval.StateWaiting:
		return nil, nil, fmt.Errorf("%s: no upgrade waits for approval; see `opgrade pending`", name)
	}
	p, err := n.inspect(ctx, client, waiting)
	if err != nil {
		return nil, nil, err
	}
	offer := p.Offer(sub.Status.CurrentCSV)
	shown := request.Describe(planAddress(waiting).ID, approval.Waiting{
		From: offer.Hop.From, To: offer.Hop.To, Digest: p.Digest,
		Findings: slices.Concat(p.findings(), p.unexpected(offer, request.To), NotRun(request.Overrides)),
	})
	return p, shown, p.addChanges(ctx, shown, offer)
}

// unexpected returns a block for each other CSV that the person did not name. OLM executes an InstallPlan as a whole,
// so approving one operator can upgrade another:
// https://github.com/operator-framework/operator-lifecycle-manager/issues/2325.
func (p *Pending) unexpected(offer approval.Offer, named []string) []check.Finding {
	if !slices.Contains(named, offer.Hop.To) {
		return nil
	}
	offer.Hop.Automatic = true
	for i, other := range offer.Others {
		offer.Others[i].Automatic = other.Automatic || slices.Contains(named, other.To)
	}
	var findings []check.Finding
	wanted := offer.Wanted()
	for _, other := range offer.Others {
		if !wanted[other.To] {
			message := "the same plan also installs " + other.To + ", whose Subscription asks for approval"
			findings = append(findings, refusal(p.id(), other.To, message, "to approve both, add --to "+other.To))
		}
	}
	return findings
}

// refusal returns a blocking finding about the approval itself. --accept cannot override it.
func refusal(holder kube.ID, about, message, fix string) check.Finding {
	return check.Finding{
		ID: check.NewID(check.Rejected, about), Check: check.Rejected, Severity: check.Block, Final: true,
		Count: 1, Objects: []kube.ID{holder}, Message: message, Fix: fix,
	}
}

// addChanges adds to the shown plan the CSVs and CRDs that change, and a note for each image that will run.
func (p *Pending) addChanges(ctx context.Context, shown *plan.Plan, offer approval.Offer) error {
	change := func(action plan.Action, id kube.ID, reason string) {
		shown.Changes = append(shown.Changes, &plan.Change{Action: action, Object: id, Reason: reason})
	}
	csv := func(name string) kube.ID {
		return kube.ID{Group: olm.GroupName, Kind: olm.ClusterServiceVersionKind, Namespace: p.Plan.Namespace, Name: name}
	}
	for _, hop := range offer.Hops() {
		change(plan.Create, csv(hop.To), "")
		if hop.From != "" {
			change(plan.Delete, csv(hop.From), "once "+hop.To+" has succeeded")
		}
		if hop.To != offer.Hop.To {
			shown.Notes = append(shown.Notes, "The same plan installs "+hop.To+"; OLM carries out all of it or none.")
		}
		b := p.bundles[hop.To]
		if b == nil || b.unreadable != nil {
			continue
		}
		for _, crd := range b.definitions() {
			live, err := p.client.Get(ctx, kube.CRDAddress(crd.GetName()))
			switch {
			case ctx.Err() != nil:
				return ctx.Err()
			case live == nil && err == nil:
				change(plan.Create, kube.IDOf(crd), "")
			case err != nil || !equality.Semantic.DeepEqual(kube.Versions(live), kube.Versions(crd)):
				change(plan.Update, kube.IDOf(crd), "") // If the CRD cannot be read, the checks have said so.
			}
		}
		for _, container := range kube.Containers(b.csv) {
			shown.Notes = append(shown.Notes, fmt.Sprintf("%s runs %s.", hop.To, kube.Field[string](container, "image")))
		}
	}
	return nil
}
