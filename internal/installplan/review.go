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
	"opgrade.dev/opgrade/internal/cluster"
	"opgrade.dev/opgrade/internal/plan"
	"opgrade.dev/opgrade/internal/release"
)

var (
	// ErrNoSubscription means that OLM does not manage the package in that namespace.
	ErrNoSubscription = errors.New("there is no such Subscription")
	// ErrAlreadyApproved means that the CSV asked for is installed, or on its way.
	ErrAlreadyApproved = errors.New("already approved")
)

// Request is a person's wish to approve one operator's upgrade.
type Request struct {
	Namespace, Package string
	// To, if set, names the CSVs that the person expects: the operator's own, and those of others in the
	// same plan that are neither dependencies nor Automatic. Anything else on offer blocks.
	To        []string
	Overrides check.Overrides
}

// Review reads and checks the upgrade that a request is for, and describes it as a plan.
func Review(ctx context.Context, client *cluster.Client, request Request) (*Pending, *plan.Plan, error) {
	name := request.Namespace + "/" + request.Package
	namespaces, err := Survey(ctx, client, request.Namespace)
	if err != nil {
		return nil, nil, err
	}
	if len(namespaces) == 0 || namespaces[0].Subscription(request.Package) == nil {
		return nil, nil, fmt.Errorf("%s: %w; see `opgrade pending`", name, ErrNoSubscription)
	}
	n := namespaces[0]
	sub := n.Subscription(request.Package)
	waiting, state := n.Plan(sub)
	started := state == approval.StateApproved || state == approval.StateInstalling
	switch {
	case state == approval.StateFailed:
		return nil, nil, fmt.Errorf("%s: %s was approved, and failed: %s", name, planAddress(waiting).ID, waiting.Status.Message)
	case slices.Contains(request.To, sub.Status.InstalledCSV) && (state != approval.StateWaiting || !slices.Contains(request.To, sub.Status.CurrentCSV)),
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
	shown := &plan.Plan{
		Installation: name, Operation: plan.Upgrade, From: offer.Hop.From, To: offer.Hop.To, Server: client.Server, Digest: p.Digest,
		Findings: request.Overrides.Apply(append(p.findings(), p.unexpected(offer, request.To)...)),
		Edits:    []plan.Edit{},
		Steps:    []plan.Step{{Kind: plan.StepWrite, Title: "approve the InstallPlan", Objects: []release.ID{planAddress(waiting).ID}}},
	}
	if offer.Hop.From == "" {
		shown.Operation = plan.Install
	}
	shown.Blocked = check.Blocked(shown.Findings)
	return p, shown, p.addChanges(ctx, shown, offer)
}

// unexpected blocks on CSVs that the person did not name. OLM installs a plan whole, so approving one operator
// can upgrade another: https://github.com/operator-framework/operator-lifecycle-manager/issues/2325.
func (p *Pending) unexpected(offer approval.Offer, named []string) []check.Finding {
	if len(named) == 0 {
		return nil
	}
	if !slices.Contains(named, offer.Hop.To) {
		return []check.Finding{p.refusal(offer.Hop.To, fmt.Sprintf("OLM offers %s, not %s", offer.Hop.To, strings.Join(named, " or ")),
			"review this plan, and pass --to "+offer.Hop.To)}
	}
	offer.Hop.Automatic = true
	for i, other := range offer.Others {
		offer.Others[i].Automatic = other.Automatic || slices.Contains(named, other.To)
	}
	var findings []check.Finding
	wanted := offer.Wanted()
	for _, other := range offer.Others {
		if !wanted[other.To] {
			findings = append(findings, p.refusal(other.To, "the same plan also installs "+other.To+", whose Subscription asks for approval", "to approve both, add --to "+other.To))
		}
	}
	return findings
}

// refusal is a block on the plan itself, which cannot be accepted.
func (p *Pending) refusal(about, message, fix string) check.Finding {
	return check.Finding{
		ID: check.NewID(check.Rejected, about), Check: check.Rejected, Severity: check.Block, Final: true,
		Count: 1, Objects: []release.ID{planAddress(p.Plan).ID}, Message: message, Fix: fix,
	}
}

// addChanges lists the CSVs and CRDs that change, and the images that will run.
func (p *Pending) addChanges(ctx context.Context, shown *plan.Plan, offer approval.Offer) error {
	change := func(action plan.Action, id release.ID, reason string) {
		shown.Changes = append(shown.Changes, &plan.Change{Action: action, Object: id, Reason: reason})
	}
	csv := func(name string) release.ID {
		return release.ID{Group: olm.GroupName, Kind: olm.ClusterServiceVersionKind, Namespace: p.Plan.Namespace, Name: name}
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
			live, err := p.client.Get(ctx, release.CRDAddress(crd.GetName()))
			switch {
			case ctx.Err() != nil:
				return ctx.Err()
			case live == nil && err == nil:
				change(plan.Create, release.IDOf(crd), "")
			case err != nil || !equality.Semantic.DeepEqual(release.Maps(live.Object, "spec", "versions"), release.Maps(crd.Object, "spec", "versions")):
				change(plan.Update, release.IDOf(crd), "") // The checks have reported a CRD that cannot be read.
			}
		}
		for _, container := range release.Containers(b.csv) {
			shown.Notes = append(shown.Notes, fmt.Sprintf("%s runs %s.", hop.To, release.Field[string](container, "image")))
		}
	}
	return nil
}
