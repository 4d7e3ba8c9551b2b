package installplan

import (
	"context"
	"fmt"
	"slices"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/live"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/bundle"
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
		crds := b.definitions()
		in := check.Input{
			Operation: check.Upgrade, Applier: check.ByOLM, APIs: apis,
			Required: p.required(b), BundleCRDs: b.manifests(),
		}
		if hop.From == "" {
			in.Operation = check.Install
		}
		before, after, accessErr := p.access(ctx, reader, *hop, b)
		in.Before, in.After = before, slices.Concat(crds, after)
		result, err := check.Run(ctx, in, reader)
		if err != nil {
			return fmt.Errorf("checking %s: %w", hop.To, err)
		}
		for j := range result.Findings {
			p.adviseOnStorage(ctx, &result.Findings[j], crds)
		}
		if hop.Findings = result.Findings; accessErr != nil {
			hop.Findings = append(hop.Findings, check.PermissionsUnchecked(accessErr))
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

// access returns the RBAC before and after a hop: what each CSV asks for, and the roles that the bundle ships.
func (p *Pending) access(
	ctx context.Context, reader check.Reader, hop approval.Hop, b *contentBundle,
) (before, after []*kube.Object, err error) {
	namespace := p.Plan.Namespace
	targets, err := p.targets(ctx)
	if err != nil {
		return nil, nil, err
	}
	if after, err = bundle.Access(b.csv, namespace, targets); err != nil {
		return nil, nil, err
	}
	if before, err = p.installedAccess(ctx, hop.From, targets); err != nil {
		return nil, nil, err
	}
	roles, _ := check.Roles(ctx, reader) // The permissions check gets the same error, and reports it.
	existing := kube.Index(roles)
	for _, o := range b.objects {
		if kube.TypeOf(o) == kube.CRD {
			continue
		}
		o = o.DeepCopy()
		o.SetNamespace("")
		if t := kube.TypeOf(o); t == kube.Role || t == kube.RoleBinding {
			o.SetNamespace(namespace)
		}
		after = append(after, o)
		if old := existing[kube.IDOf(o)]; old != nil {
			before = append(before, old)
		}
	}
	return before, after, nil
}

// installedAccess returns the RBAC objects for the installed CSV, or nil if there is none.
func (p *Pending) installedAccess(ctx context.Context, name string, targets []string) ([]*kube.Object, error) {
	if name == "" {
		return nil, nil
	}
	at := address(olm.ClusterServiceVersionKind, "clusterserviceversions", p.Plan.Namespace, name)
	csv, err := p.client.Get(ctx, at)
	if csv == nil {
		return nil, err
	}
	return bundle.Access(csv, p.Plan.Namespace, targets)
}

// targets returns the target namespaces of the InstallPlan's OperatorGroup. An empty list means all namespaces.
func (p *Pending) targets(ctx context.Context) ([]string, error) {
	at := kube.ListOf(operatorsv1.GroupVersion.WithResource("operatorgroups"), operatorsv1.OperatorGroupKind)
	at.Namespace = p.Plan.Namespace
	groups, err := p.client.List(ctx, at, "", nil)
	if err != nil || len(groups) == 0 {
		return nil, err
	}
	group, err := kube.As[operatorsv1.OperatorGroup](groups[0])
	if err != nil {
		return nil, err
	}
	if len(group.Spec.TargetNamespaces) > 0 {
		return group.Spec.TargetNamespaces, nil
	}
	return group.Status.Namespaces, nil
}
