package installplan

import (
	"context"
	"fmt"
	"slices"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
)

// Pending is a snapshot of an InstallPlan that waits for approval.
type Pending struct {
	Plan *olm.InstallPlan
	// Digest is a hash of the InstallPlan and of the bundle content that the checks read.
	Digest string
	// Hops has one entry for each CSV that the InstallPlan would install. Check fills in their findings, and the
	// caller their rules.
	Hops []approval.Hop
	// Superseded is true if the InstallPlan contains a CSV that is no longer the next version of its operator.
	Superseded bool
	// Impacts lists the CRDs whose instances would lose data or become invalid. Check fills it in.
	Impacts []check.Impact

	client  *cluster.Client
	bundles map[string]*contentBundle
	// configs holds each Subscription's spec.config, by the name of the CSV that it is upgraded to.
	configs map[string]*olm.SubscriptionConfig
	// namespaceState summarises the state of the namespace's Subscriptions and CSVs that a decision depends on. Approve
	// refuses if the summary has changed.
	namespaceState string
}

// Read fetches one of the namespace's waiting InstallPlans from the cluster. It returns ErrChanged if the InstallPlan
// no longer waits. An unreadable bundle is not an error here, because Check reports it as a finding.
func Read(ctx context.Context, client *cluster.Client, namespace Namespace, plan *olm.InstallPlan) (*Pending, error) {
	c, err := read(ctx, client, plan)
	if err != nil {
		return nil, err
	}
	return newPending(client, namespace, c), nil
}

func newPending(client *cluster.Client, namespace Namespace, c *content) *Pending {
	p := &Pending{Plan: c.plan, Digest: c.digest, client: client, bundles: map[string]*contentBundle{}}
	p.configs = map[string]*olm.SubscriptionConfig{}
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
			continue // An earlier InstallPlan has already installed this CSV.
		default:
			hop.Package, hop.From = sub.Spec.Package, sub.Status.InstalledCSV
			p.configs[hop.To] = sub.Spec.Config
			hop.Automatic = sub.GetInstallPlanApproval() == olm.ApprovalAutomatic
			from := namespace.CSV(hop.From)
			hop.Unsettled = hop.From != "" && (from == nil || from.Status.Phase != olm.CSVPhaseSucceeded)
			hop.FromVersion = VersionOf(from)
			p.Superseded = p.Superseded || sub.Status.CurrentCSV != hop.To
			if current, _ := namespace.Plan(sub); current != nil {
				p.namespaceState += string(current.UID)
			}
		}
		p.Hops = append(p.Hops, hop)
	}
	p.namespaceState += fmt.Sprint(p.Superseded, p.Hops)
	return p
}

func (p *Pending) id() kube.ID { return planAddress(p.Plan).ID }

// VersionOf returns a CSV's version, or "" if the CSV is nil or has no readable version.
func VersionOf(csv *olm.ClusterServiceVersion) string {
	if csv == nil || csv.Spec.Version.String() == "0.0.0" {
		return ""
	}
	return csv.Spec.Version.String()
}

// subscriptionFor returns the Subscription that refers to the hop's CSV, or else the one for its package, or nil.
func (n Namespace) subscriptionFor(hop approval.Hop) *olm.Subscription {
	for i, sub := range n.Subscriptions {
		if sub.Spec != nil && (sub.Status.CurrentCSV == hop.To || sub.Status.InstalledCSV == hop.To) {
			return &n.Subscriptions[i]
		}
	}
	return n.Subscription(hop.Package)
}

// Offer returns the InstallPlan as an offer to the operator whose next CSV is csv.
func (p *Pending) Offer(csv string) approval.Offer {
	own := slices.IndexFunc(p.Hops, func(hop approval.Hop) bool { return hop.To == csv })
	if own < 0 {
		return approval.Offer{State: approval.StateIdle}
	}
	others := slices.Delete(slices.Clone(p.Hops), own, own+1)
	offer := approval.Offer{State: approval.StateWaiting, Hop: p.Hops[own], Others: others}
	if p.Superseded {
		offer.State = approval.StateSuperseded
	}
	return offer
}
