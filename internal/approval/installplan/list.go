package installplan

import (
	"context"
	"errors"
	"fmt"
	"slices"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"golang.org/x/sync/errgroup"

	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube/cluster"
)

// namespacesAtOnce limits how many namespaces have their InstallPlans checked concurrently.
const namespacesAtOnce = 4

// List checks and returns every upgrade that waits for approval in OLM. An empty namespace means all namespaces.
func List(ctx context.Context, client *cluster.Client, namespace string) ([]approval.Waiting, error) {
	namespaces, err := ReadNamespaces(ctx, client, namespace)
	if err != nil {
		return nil, err
	}
	found := make([][]approval.Waiting, len(namespaces))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(namespacesAtOnce)
	for i, n := range namespaces {
		group.Go(func() (err error) {
			found[i], err = n.waiting(ctx, client)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(found...), nil
}

// waiting returns the namespace's waiting upgrades. An InstallPlan that several Subscriptions share is checked once.
func (n Namespace) waiting(ctx context.Context, client *cluster.Client) ([]approval.Waiting, error) {
	var all []approval.Waiting
	checked := map[string]*Pending{}
	for _, sub := range n.Subscriptions {
		plan, state := n.Plan(&sub)
		if state != approval.StateWaiting || sub.Spec == nil {
			continue
		}
		if checked[plan.Name] == nil {
			p, err := n.inspect(ctx, client, plan)
			if errors.Is(err, ErrChanged) {
				continue
			} else if err != nil {
				return nil, err
			}
			checked[plan.Name] = p
		}
		if offer := checked[plan.Name].Offer(sub.Status.CurrentCSV); offer.State != approval.StateIdle {
			all = append(all, checked[plan.Name].describe(offer))
		}
	}
	return all, nil
}

// inspect reads an InstallPlan's content and runs the checks on it.
func (n Namespace) inspect(ctx context.Context, client *cluster.Client, plan *olm.InstallPlan) (*Pending, error) {
	p, err := Read(ctx, client, n, plan)
	if err == nil {
		err = p.Check(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", planAddress(plan).ID, err)
	}
	return p, nil
}

func (p *Pending) describe(offer approval.Offer) approval.Waiting {
	w := approval.Waiting{
		Namespace: p.Plan.Namespace, Package: offer.Hop.Package, From: offer.Hop.From, To: offer.Hop.To,
		InstallPlan: p.Plan.Name, Digest: p.Digest, Findings: check.Overrides{}.Apply(p.findings()),
	}
	for _, other := range offer.Others {
		w.With = append(w.With, other.To)
	}
	w.Blocked = check.Blocked(w.Findings)
	return w
}

// findings returns the findings of the checks, plus a block for each state in which no policy would approve the
// InstallPlan.
func (p *Pending) findings() []check.Finding {
	findings := []check.Finding{}
	if p.Superseded {
		findings = append(findings, refusal(p.id(), "superseded",
			"the plan holds a CSV that is no longer its operator's next",
			"delete the InstallPlan, and OLM makes a new one"))
	}
	for _, hop := range p.Hops {
		findings = append(findings, hop.Findings...)
		if hop.Unsettled {
			f := refusal(p.id(), hop.From, fmt.Sprintf("%s has not succeeded, and %s would replace it", hop.From, hop.To),
				"wait for it, or find out why from its status")
			f.ID, f.Check, f.Final = check.NewID(check.Requirements, hop.From), check.Requirements, false
			findings = append(findings, f)
		}
	}
	return findings
}
