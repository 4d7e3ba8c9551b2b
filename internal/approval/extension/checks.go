package extension

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/live"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/bundle"
)

// NotRun returns an unchecked finding for each check that overrides denies but that cannot run on an extension.
func NotRun(overrides check.Overrides) []check.Finding {
	return overrides.Lacking(check.NeedsDraft|check.NeedsBase|check.NeedsRevisions|check.NeedsDryRun,
		"OLM writes the objects, and opgrade only moves the pin")
}

// check runs the checks, and fills in the findings, the impacts and the notes. OLM v1 applies a bundle as Helm applies
// a chart, so the checks compare it with the live objects, and the installed bundle need not be in any catalog.
func (u *Upgrade) check(ctx context.Context) error {
	e, apis := u.Extension, u.client.apis
	options := bundle.Options{Namespace: e.Spec.Namespace, Config: e.Spec.Config.Inline.DeploymentConfig}
	if watched := e.Spec.Config.Inline.WatchNamespace; watched != "" {
		options.WatchNamespaces = []string{watched}
	}
	rendered, err := bundle.Render(u.bundle, options)
	if err != nil {
		return err
	}
	in := check.Input{
		Operation: check.Upgrade, Applier: check.ByOtherTool, PrunedIsComplete: true, APIs: apis,
		From: e.Status.Install.Bundle.Version, To: u.bundle.Version, Edges: rendered.Edges,
		Required: check.RequiredBy(rendered.Requirements),
		Pruner: check.Pruner{
			Name: "OLM", Cause: u.To.Name + " does not have it", KeepAnnotation: "helm.sh/resource-policy=keep",
		},
	}
	in.Required.Packages, in.Edges.FromCatalog = nil, u.To.Direct // OLM refuses a bundle that requires packages.
	in.After, in.Provided = withoutCertificates(rendered.Release.Objects)
	dropped, unread := u.dropped(ctx, rendered.Release)
	var deleted []*kube.Object
	for _, o := range dropped {
		if owner.HelmRelease(o) != "" && !owner.HelmPrunes(o) {
			in.Retained = append(in.Retained, kube.IDOf(o))
		} else {
			in.Pruned, deleted = append(in.Pruned, kube.IDOf(o)), append(deleted, o)
		}
	}
	result, err := check.Run(ctx, in, live.NewReader(u.client.cluster, apis, nil))
	if err != nil {
		return fmt.Errorf("checking %s: %w", u.To.Name, err)
	}
	u.Findings, u.Impacts = slices.Concat(result.Findings, unread, u.unsupported(in.After)), result.Impacts
	u.Notes = u.notes(in.After)
	for _, o := range deleted {
		if kube.IsCRD(o) {
			u.selectForBackup(ctx, o)
		}
	}
	return ctx.Err()
}

// withoutCertificates separates the Secrets of the webhooks' certificates, which OLM has cert-manager or OpenShift
// issue, from the other objects.
func withoutCertificates(objects []*kube.Object) (others []*kube.Object, certificates []kube.ID) {
	for _, o := range objects {
		uses := func(user *kube.Object) bool { return user.GetAnnotations()[kube.CertificateAnnotation] == o.GetName() }
		if kube.TypeOf(o) == kube.Secret && slices.ContainsFunc(objects, uses) {
			certificates = append(certificates, kube.IDOf(o))
		} else {
			others = append(others, o)
		}
	}
	return others, certificates
}

// dropped returns the extension's live objects that the new release lacks, and a finding for each kind that could not
// be listed. The roles are always among them, because OLM names those after the bundle.
func (u *Upgrade) dropped(ctx context.Context, next source.Release) (objects []*kube.Object, unread []check.Finding) {
	selector := "olm.operatorframework.io/owner-kind=ClusterExtension,olm.operatorframework.io/owner-name=" +
		u.Extension.Name
	shipped := kube.Index(next.Objects)
	for _, t := range []kube.Type{
		kube.CRD, kube.Deployment, kube.ServiceAccount, kube.Service, kube.ConfigMap, kube.MutatingWebhooks,
		kube.ValidatingWebhooks, kube.ClusterRole, kube.ClusterRoleBinding, kube.Role, kube.RoleBinding,
	} {
		kind := schema.ParseGroupKind(string(t))
		at, _ := u.client.apis.Locate(kube.ID{Group: kind.Group, Kind: kind.Kind}, "") // Every cluster has these kinds.
		found, err := u.client.cluster.List(ctx, at, selector, nil)
		if err != nil {
			unread = append(unread, check.Finding{
				ID: check.NewID(check.Unchecked, "extension", kind.Kind), Check: check.Unchecked, Severity: check.Block,
				Message: fmt.Sprintf("it is not known which %s OLM would delete: %v", at.Resource, err),
				Fix:     "run as a user who may list them; `opgrade manifests --reader` prints such a role",
			}.About(u.Extension.ID()))
		}
		objects = append(objects, slices.DeleteFunc(found, func(o *kube.Object) bool {
			return shipped[kube.IDOf(o)] != nil
		})...)
	}
	return objects, unread
}

// selectForBackup adds an impact with every instance of a CRD that OLM deletes.
func (u *Upgrade) selectForBackup(ctx context.Context, o *kube.Object) {
	id := kube.IDOf(o)
	definition, err := crd.Parse(o)
	if err != nil || definition.Preferred() == nil {
		return // No instance can be read, and the checks have said so.
	}
	resource := definition.Resource(definition.Preferred().Name)
	impact := check.Impact{CRD: id, Blocking: true, Resources: []schema.GroupVersionResource{resource}}
	instances, err := u.client.cluster.ListMetadata(ctx, kube.ListOf(resource, definition.Kind.Kind))
	if err != nil {
		u.Findings = append(u.Findings, check.Unreadable(id, err))
	}
	for _, instance := range instances {
		instance.SetGroupVersionKind(definition.Kind.WithVersion(resource.Version))
		impact.Affected = append(impact.Affected, kube.IDOf(instance))
	}
	slices.SortFunc(impact.Affected, kube.ID.Compare)
	u.Impacts = append(u.Impacts, impact)
}

// unsupported returns a block if the bundle uses something that OLM v1 refuses. It can be accepted, in case a later OLM
// takes the bundle.
func (u *Upgrade) unsupported(objects []*kube.Object) []check.Finding {
	var what string
	switch {
	case u.To.Package.ListsRequirements(u.To.Name):
		what = "declares dependencies"
	case slices.ContainsFunc(objects, func(o *kube.Object) bool { return kube.TypeOf(o) == kube.APIService }):
		what = "owns an APIService"
	default:
		return nil
	}
	return []check.Finding{check.Finding{
		ID: check.NewID(check.Requirements, "olm-v1"), Check: check.Requirements, Severity: check.Block,
		Message: fmt.Sprintf("%s %s, and OLM v1 refuses such a bundle", u.To.Name, what),
		Fix:     "stay on this version, or install the operator with OLM v0 or `opgrade apply --catalog`",
	}.About(u.Extension.ID())}
}

func (u *Upgrade) notes(objects []*kube.Object) []string {
	notes := []string{fmt.Sprintf("%s is %s, from the ClusterCatalog %s.", u.To.Name, u.bundle.Source, u.To.Catalog)}
	if u.To.Deprecated != "" {
		notes = append(notes, u.To.Name+" deprecated: "+u.To.Deprecated)
	}
	for _, o := range objects {
		if !kube.TypeOf(o).IsWorkload() {
			continue
		}
		for _, container := range kube.Containers(o) {
			notes = append(notes, fmt.Sprintf("%s runs %s.", u.To.Name, kube.Field[string](container, "image")))
		}
	}
	return notes
}
