package installplan

import (
	"context"
	"slices"
	"strings"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/bundle"
)

// input describes one operator's upgrade (a hop) to the checks. With an error, it returns an Input that has only the
// bundle's CRDs and, if the installed CSV could be read, its version.
func (p *Pending) input(ctx context.Context, reader check.Reader, hop approval.Hop) (check.Input, error) {
	b, namespace := p.bundles[hop.To], p.Plan.Namespace
	in := check.Input{
		Operation: check.Upgrade, Applier: check.ByOLM, To: hop.Version, Edges: source.Edges{FromCatalog: true},
		After: b.definitions(), Required: p.required(b), BundleCRDs: b.manifests(),
	}
	if hop.From == "" {
		in.Operation = check.Install
	}
	installed, err := p.installedCSV(ctx, hop.From)
	if err != nil {
		return in, err
	}
	if installed != nil {
		in.From = kube.Field[string](installed.Object, "spec", "version")
	}
	targets, err := p.targets(ctx)
	if err != nil {
		return in, err
	}
	next, err := bundle.RenderUnderOLM(b.csv, namespace, targets, p.configs[hop.To])
	if err != nil {
		return in, err
	}
	var old bundle.UnderOLM
	if installed != nil {
		if old, err = bundle.RenderUnderOLM(installed, namespace, targets, p.configs[hop.To]); err != nil {
			return in, err
		}
		in.Retained = p.droppedCRDs(installed)
	}
	rolesBefore, rolesAfter := p.shippedRoles(ctx, reader, b)
	in.Before, in.After = slices.Concat(old.Objects, rolesBefore), slices.Concat(in.After, next.Objects, rolesAfter)
	in.Provided = next.Generated
	for _, other := range p.bundles { // OLM creates the objects of every bundle in the InstallPlan.
		in.Provided = append(in.Provided, other.others...)
	}
	in.Pruned = deletedAccounts(ctx, reader, in, hop.From)
	return in, nil
}

// installedCSV returns the CSV of that name, or nil if the name is empty or the CSV does not exist.
func (p *Pending) installedCSV(ctx context.Context, name string) (*kube.Object, error) {
	if name == "" {
		return nil, nil
	}
	return p.client.Get(ctx, address(olm.ClusterServiceVersionKind, "clusterserviceversions", p.Plan.Namespace, name))
}

// droppedCRDs returns the CRDs that the installed CSV owns and that no bundle of the InstallPlan has, or requires of
// another operator. OLM never deletes a CRD.
func (p *Pending) droppedCRDs(installed *kube.Object) []kube.ID {
	var dropped []kube.ID
	for _, owned := range kube.Maps(installed.Object, "spec", "customresourcedefinitions", "owned") {
		name, kept := kube.Field[string](owned, "name"), false
		_, group, _ := strings.Cut(name, ".")
		isKind := func(c capability) bool { return c.Group == group && c.Kind == owned["kind"] }
		for _, b := range p.bundles {
			kept = kept || b.manifests()[name] != nil || slices.ContainsFunc(b.properties.requires, isKind)
		}
		if !kept {
			dropped = append(dropped, kube.CRDAddress(name).ID)
		}
	}
	return dropped
}

// shippedRoles returns the roles and bindings that a bundle ships, as they are in the cluster and as they will be.
func (p *Pending) shippedRoles(ctx context.Context, r check.Reader, b *contentBundle) (before, after []*kube.Object) {
	roles, _ := check.Roles(ctx, r) // The permissions check gets the same error, and reports it.
	existing := kube.Index(roles)
	for _, o := range b.objects {
		if kube.TypeOf(o) == kube.CRD {
			continue
		}
		o = o.DeepCopy()
		o.SetNamespace("")
		if t := kube.TypeOf(o); t == kube.Role || t == kube.RoleBinding {
			o.SetNamespace(p.Plan.Namespace)
		}
		after = append(after, o)
		if old := existing[kube.IDOf(o)]; old != nil {
			before = append(before, old)
		}
	}
	return before, after
}

// deletedAccounts returns the service accounts that only the installed CSV asks for and owns. The garbage collector
// deletes them together with that CSV.
func deletedAccounts(ctx context.Context, reader check.Reader, in check.Input, installed string) []kube.ID {
	var deleted []kube.ID
	kept := kube.Index(in.After)
	for _, o := range in.Before {
		id := kube.IDOf(o)
		if id.Type() != kube.ServiceAccount || kept[id] != nil || slices.Contains(in.Provided, id) {
			continue
		}
		var owners []metav1.OwnerReference
		live, err := reader.Get(ctx, id)
		if live != nil {
			owners = live.GetOwnerReferences()
		}
		// An account that cannot be read is included, so that the checks get the same error and report it.
		if err != nil || len(owners) == 1 && owners[0].Name == installed {
			deleted = append(deleted, id)
		}
	}
	return deleted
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
