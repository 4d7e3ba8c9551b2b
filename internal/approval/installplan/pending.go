package installplan

import (
	"context"
	"fmt"
	"slices"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
)

// Pending is a plan that waits for approval, as it was when it was read.
type Pending struct {
	Plan *olm.InstallPlan
	// Digest identifies the plan and all that is checked of it.
	Digest string
	// Hops has one entry for each CSV that the plan would install. They have no rules, and findings only after Check.
	Hops []approval.Hop
	// Superseded says that the plan holds a CSV which is no longer its operator's next.
	Superseded bool
	// Impacts say, after Check, which CRDs' instances the plan would harm.
	Impacts []check.Impact

	client  *cluster.Client
	bundles map[string]*contentBundle
	// standing is what a decision takes from the rest of the namespace. Approve refuses if it has changed.
	standing string
}

// Read reads one of the namespace's waiting plans from the cluster. It fails with ErrChanged if that no
// longer waits. A bundle that cannot be read is no error: Check reports it.
func Read(ctx context.Context, client *cluster.Client, namespace Namespace, plan *olm.InstallPlan) (*Pending, error) {
	c, err := read(ctx, client, plan)
	if err != nil {
		return nil, err
	}
	return newPending(client, namespace, c), nil
}

func newPending(client *cluster.Client, namespace Namespace, c *content) *Pending {
	p := &Pending{Plan: c.plan, Digest: c.digest, client: client, bundles: map[string]*contentBundle{}}
	for _, b := range c.bundles {
		p.bundles[b.name] = b
		hop := approval.Hop{Package: b.properties.pkg, To: b.name, Version: b.properties.version}
		for _, other := range c.bundles {
			if other != b && b.properties.dependsOn(other.properties) {
				hop.Requires = append(hop.Requires, other.name)
			}
		}
		switch sub := namespace.subscriptionFor(hop); {
		case sub == nil:
			hop.Automatic = b.subscribes // The Subscription that OLM makes for a dependency is Automatic.
		case sub.Status.InstalledCSV == hop.To:
			continue // An earlier plan has installed it.
		default:
			hop.Package, hop.From = sub.Spec.Package, sub.Status.InstalledCSV
			hop.Automatic = sub.GetInstallPlanApproval() == olm.ApprovalAutomatic
			from := namespace.CSV(hop.From)
			hop.Unsettled = hop.From != "" && (from == nil || from.Status.Phase != olm.CSVPhaseSucceeded)
			p.Superseded = p.Superseded || sub.Status.CurrentCSV != hop.To
			if judged, _ := namespace.Plan(sub); judged != nil {
				p.standing += string(judged.UID)
			}
		}
		p.Hops = append(p.Hops, hop)
	}
	p.standing += fmt.Sprint(p.Superseded, p.Hops)
	return p
}

func (p *Pending) id() kube.ID { return planAddress(p.Plan).ID }

func (n Namespace) subscriptionFor(hop approval.Hop) *olm.Subscription {
	for i, sub := range n.Subscriptions {
		if sub.Spec != nil && (sub.Status.CurrentCSV == hop.To || sub.Status.InstalledCSV == hop.To) {
			return &n.Subscriptions[i]
		}
	}
	return n.Subscription(hop.Package)
}

// Offer returns the plan as an offer to the operator whose next CSV is csv.
func (p *Pending) Offer(csv string) approval.Offer {
	own := slices.IndexFunc(p.Hops, func(hop approval.Hop) bool { return hop.To == csv })
	if own < 0 {
		return approval.Offer{State: approval.StateIdle}
	}
	offer := approval.Offer{State: approval.StateWaiting, Hop: p.Hops[own], Others: slices.Delete(slices.Clone(p.Hops), own, own+1)}
	if p.Superseded {
		offer.State = approval.StateSuperseded
	}
	return offer
}

// Approve approves the plan if it, its bundles and its operators are still as they were read, and no newer
// plan has superseded it. Otherwise it fails with ErrChanged.
func (p *Pending) Approve(ctx context.Context) error {
	namespaces, err := Survey(ctx, p.client, p.Plan.Namespace)
	if err != nil {
		return err
	}
	now, err := read(ctx, p.client, p.Plan)
	if err != nil {
		return err
	}
	if now.digest != p.Digest || len(namespaces) == 0 || newPending(p.client, namespaces[0], now).standing != p.standing {
		return ErrChanged
	}
	at := planAddress(p.Plan)
	_, err = p.client.Write().Patch(ctx, at, map[string]any{
		"metadata": map[string]any{"uid": now.plan.UID, "resourceVersion": now.plan.ResourceVersion},
		"spec":     map[string]any{"approved": true},
	})
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return ErrChanged
	}
	if err != nil {
		return fmt.Errorf("approving %s: %w", at.ID, err)
	}
	return nil
}
