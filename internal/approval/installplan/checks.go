package installplan

import (
	"context"
	"fmt"
	"slices"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/live"
	"opgrade.dev/opgrade/internal/kube"
)

// Check runs the checks on each bundle of the InstallPlan, and stores the findings in its hop. It only reads.
func (p *Pending) Check(ctx context.Context) error {
	apis, err := p.client.APIs(ctx)
	if err != nil {
		return err
	}
	reader := live.NewReader(p.client, apis, nil)
	for _, b := range p.bundles { // OLM installs the plan's bundles together, so one may use the CRDs of another.
		apis = apis.After(b.objects)
	}
	p.Impacts = nil
	for i := range p.Hops {
		hop := &p.Hops[i]
		b := p.bundles[hop.To]
		if b.unreadable != nil {
			hop.Findings = []check.Finding{p.unreadable(b)}
			continue
		}
		in, inputErr := p.input(ctx, reader, *hop)
		in.APIs = apis
		result, err := check.Run(ctx, in, reader)
		if err != nil {
			return fmt.Errorf("checking %s: %w", hop.To, err)
		}
		for j := range result.Findings {
			p.adviseOnStorage(ctx, &result.Findings[j], in.After)
		}
		if hop.Findings = result.Findings; inputErr != nil {
			hop.Findings = append(hop.Findings, check.OperatorUnchecked(inputErr)...)
			if hop.From != "" && in.From == "" {
				hop.Findings = append(hop.Findings, check.VersionsUnchecked(inputErr)...)
			}
		}
		p.Impacts = append(p.Impacts, result.Impacts...)
	}
	return ctx.Err()
}

// NotRun returns an "unchecked" finding for each check that overrides denies but that cannot run on an InstallPlan.
func NotRun(overrides check.Overrides) []check.Finding {
	return overrides.Lacking(check.NeedsDraft|check.NeedsBase|check.NeedsRevisions|check.NeedsDryRun,
		"OLM writes the objects, and opgrade sees only its InstallPlan")
}

// unreadable returns the block for a bundle whose content cannot be read, and so cannot be checked.
func (p *Pending) unreadable(b *contentBundle) check.Finding {
	return check.Finding{
		ID: check.NewID(check.Unchecked, b.name), Check: check.Unchecked, Severity: check.Block,
		Count: 1, Objects: []kube.ID{p.id()},
		Message: fmt.Sprintf("the plan for %s cannot be read: %v", b.name, b.unreadable),
		Fix: "allow reading ConfigMaps in the CatalogSource's namespace; " +
			"if the bundle is gone or broken, delete the InstallPlan, and OLM makes a new one",
	}
}

// required returns what OLM needs from the cluster: the CSV's minKubeVersion, and the APIs of the bundle's other
// objects. OLM's resolver has already checked the remaining requirements.
func (p *Pending) required(b *contentBundle) check.Required {
	return check.Required{
		Of: kube.ID{
			Group: olm.GroupName, Kind: olm.ClusterServiceVersionKind, Namespace: p.Plan.Namespace, Name: b.name,
		},
		Kubernetes: kube.Field[string](b.csv.Object, "spec", "minKubeVersion"), APIs: b.kinds,
	}
}

// manifests returns the bundle's unmodified CRDs by name. OLM validates instances against these CRDs before it adds
// the CSV's conversion webhooks.
func (b *contentBundle) manifests() map[string]*kube.Object {
	crds := map[string]*kube.Object{}
	for _, o := range b.objects {
		if kube.IsCRD(o) {
			crds[o.GetName()] = o
		}
	}
	return crds
}

// definitions returns the bundle's CRDs as they will be once OLM has given them the CSV's conversion webhooks.
func (b *contentBundle) definitions() []*kube.Object {
	var converted []any
	for _, webhook := range kube.Maps(b.csv.Object, "spec", "webhookdefinitions") {
		converted = append(converted, kube.Field[[]any](webhook, "conversionCRDs")...)
	}
	var crds []*kube.Object
	for _, o := range b.objects {
		if kube.TypeOf(o) != kube.CRD {
			continue
		}
		crd := o.DeepCopy()
		kube.Normalize(crd)
		crd.SetNamespace("")
		if spec := kube.Map(crd.Object, "spec"); spec != nil && slices.Contains(converted, any(crd.GetName())) {
			spec["conversion"] = map[string]any{"strategy": "Webhook"}
		}
		crds = append(crds, crd)
	}
	return crds
}

// adviseOnStorage rewrites the fix of a stored-version finding. The usual fix is to apply the CRD with opgrade, which
// does not suit a CRD that OLM manages.
func (p *Pending) adviseOnStorage(ctx context.Context, f *check.Finding, crds []*kube.Object) {
	if f.Check != check.StoredVersion || len(f.Objects) == 0 {
		return
	}
	name := f.Objects[0].Name
	command := "`opgrade instances migrate-storage " + name + "`"
	f.Fix = "run " + command + ", which rewrites the instances in the current storage version; OLM does not"
	// If the CRD cannot be read, the advice above is kept.
	live, _ := p.client.Get(ctx, kube.CRDAddress(name))
	next := kube.Index(crds)[f.Objects[0]]
	if live == nil || next == nil {
		return
	}
	for _, version := range kube.Versions(live) {
		same := func(other map[string]any) bool { return other["name"] == version["name"] }
		if kube.Field[bool](version, "storage") && !slices.ContainsFunc(kube.Versions(next), same) {
			f.Fix = fmt.Sprintf("first install a release that serves %s and stores a version that this one keeps, then run %s",
				version["name"], command)
		}
	}
}
