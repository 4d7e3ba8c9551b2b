package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/blang/semver/v4"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/bundle"
)

// Running is an operator that runs without revisions, because another tool installed it or its revisions are gone.
type Running struct {
	// csv names the catalog's bundle that runs. It is empty if no bundle matches.
	csv     string
	version string
	// objects are the operator's live objects as their installer wrote them, as far as they are known.
	objects []*kube.Object
	// complete says that objects is the whole release, as opgrade rendered it from the bundle.
	complete bool
}

// locateRunning looks for a package's operator that runs without revisions. Another version may name its Deployments
// differently, so it is not enough to look for those of the planned release.
func (u *Upgrader) locateRunning(ctx context.Context, t target, draft *plan.Draft, c Catalog) (Location, error) {
	var notes []string
	unmanaged, err := u.unmanagedDeployments(ctx, t, t.namespace, "")
	if apierrors.IsForbidden(err) {
		notes = []string{fmt.Sprintf("You may not list the Deployments in namespace %s, so it was not checked whether "+
			"another version of the operator runs there under another name.", t.namespace)}
	} else if err != nil {
		return Location{}, err
	}
	operator := operatorAmong(unmanaged, t.release.Objects, draft.Input().Live)
	candidates := slices.Concat(operator, unmanaged)
	name, b, err := c.identify(ctx, c.likelyBundles(operator, unmanaged), candidates)
	running := &Running{csv: name, version: cmp.Or(draft.Version(), kube.VersionOf(operator))}
	switch {
	case b != nil:
		running.version, operator = b.Version, b.RunBy(candidates)
	case len(operator) > 0:
	case err != nil && slices.ContainsFunc(unmanaged, orphanedBundle):
		return Location{}, fmt.Errorf("cannot tell whether %s already runs in namespace %s: %w", c.Name, t.namespace, err)
	default: // No operator runs here. At most, the CRDs of an earlier uninstall are left.
		elsewhere, err := u.runningElsewhere(ctx, t, draft)
		return Location{Elsewhere: elsewhere, Notes: notes}, err
	}
	running.objects, running.complete, err = u.runningObjects(ctx, t.apis, b, operator)
	return Location{Position: c.position(name, running.version), Running: running, Notes: notes}, err
}

// runningElsewhere looks in all namespaces for a Deployment that opgrade installed from a bundle together with the
// release's CRDs, and returns its namespace or "". Such a Deployment is never pruned, because its revisions may be in
// another state namespace.
func (u *Upgrader) runningElsewhere(ctx context.Context, t target, draft *plan.Draft) (string, error) {
	for _, name := range formerInstallations(t.release.Objects, draft.Input().Live) {
		if name == t.request.Installation { // The label was left behind when this same installation was uninstalled.
			continue
		}
		found, err := u.unmanagedDeployments(ctx, t, metav1.NamespaceAll, kube.InstallationLabel+"="+name)
		if err != nil && !apierrors.IsForbidden(err) {
			return "", err
		}
		if i := slices.IndexFunc(found, orphanedBundle); i >= 0 {
			return found[i].GetNamespace(), nil
		}
	}
	return "", nil
}

// unmanagedDeployments lists the Deployments that belong to no installation and to no instance.
func (u *Upgrader) unmanagedDeployments(ctx context.Context, t target, namespace, labels string) ([]*kube.Object, error) {
	at := kube.ListOf(appsv1.SchemeGroupVersion.WithResource("deployments"), "Deployment")
	at.Namespace = namespace
	found, err := u.Cluster.List(ctx, at, labels, nil)
	if err != nil {
		return nil, fmt.Errorf("looking for a running operator: %w", err)
	}
	// The revisions are read after the Deployments, so that they include an installation that has just started.
	installations, err := u.History.Logs(ctx)
	if err != nil && t.stateErr == nil {
		return nil, err
	}
	return slices.DeleteFunc(found, func(o *kube.Object) bool {
		name := kube.InstallationOf(o)
		operand := slices.ContainsFunc(o.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
			return owner.Kind != "ClusterServiceVersion"
		})
		return operand || name != "" && (err != nil || installations[name] != nil)
	}), nil
}

// formerInstallations returns the installations whose labels are on a release's live objects. A Namespace does not
// count, because unrelated operators share one.
func formerInstallations(shipped []*kube.Object, live map[kube.ID]*kube.Object) []string {
	names := map[string]bool{}
	for _, o := range shipped {
		if found := live[kube.IDOf(o)]; found != nil && (kube.IsCRD(o) || kube.TypeOf(o).IsWorkload()) {
			names[kube.InstallationOf(found)] = true
		}
	}
	delete(names, "")
	return slices.Sorted(maps.Keys(names))
}

// operatorAmong returns the workloads that are a version of the shipped operator. Those are the workloads that have
// the release's names, the Deployments that a bundle installed together with the release's CRDs, and the Deployments
// that run a version of the operator's image while its CRDs exist.
func operatorAmong(unmanaged, shipped []*kube.Object, live map[kube.ID]*kube.Object) []*kube.Object {
	var operator []*kube.Object
	var repositories []string
	hasCRD := false
	for _, o := range shipped {
		found := live[kube.IDOf(o)]
		hasCRD = hasCRD || found != nil && kube.IsCRD(o)
		if kube.TypeOf(o).IsWorkload() {
			repositories = append(repositories, kube.OperatorRepository(o))
			if found != nil {
				operator = append(operator, found)
			}
		}
	}
	renamed, former := len(operator) == 0, formerInstallations(shipped, live)
	for _, d := range unmanaged {
		_, unversioned := semver.ParseTolerant(kube.VersionOf([]*kube.Object{d}))
		sameImage := hasCRD && unversioned == nil && slices.Contains(repositories, kube.OperatorRepository(d))
		sameInstallation := orphanedBundle(d) && slices.Contains(former, kube.InstallationOf(d))
		if live[kube.IDOf(d)] == nil && (sameInstallation || renamed && sameImage) {
			operator = append(operator, d)
		}
	}
	return operator
}

// orphanedBundle reports whether opgrade installed a Deployment from a bundle. Callers pass only Deployments that
// belong to no recorded installation.
func orphanedBundle(deployment *kube.Object) bool {
	_, rendered := bundle.OptionsOf(deployment)
	return rendered && kube.InstallationOf(deployment) != ""
}

// likelyBundles returns the names of the bundles that may be running, the likeliest first. Loading a bundle can mean
// pulling an image, so it returns them all only if an operator runs whose version is not in the catalog.
func (c Catalog) likelyBundles(operator, unmanaged []*kube.Object) []string {
	var names []string
	all := c.Names()
	for _, d := range slices.Concat(operator, unmanaged) {
		if csv := d.GetLabels()[owner.OLMOwnerLabel]; slices.Contains(all, csv) {
			names = append(names, csv)
		}
		names = append(names, c.Builds(kube.VersionOf([]*kube.Object{d}))...)
	}
	known := len(c.Builds(kube.VersionOf(operator))) > 0
	if !known && (len(operator) > 0 || slices.ContainsFunc(unmanaged, orphanedBundle)) {
		names = append(names, all...)
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(names, func(name string) bool {
		again := seen[name]
		seen[name] = true
		return again
	})
}

// runningObjects returns the objects of a running operator, given its workloads and its bundle, which may be nil.
// They are complete only if opgrade installed that bundle. Otherwise the field managers tell what the installer
// wrote, so that no edit is deleted without a decision.
func (u *Upgrader) runningObjects(
	ctx context.Context, apis kube.APIs, b *bundle.Bundle, operator []*kube.Object,
) (objects []*kube.Object, complete bool, _ error) {
	shipped := map[kube.ID]*kube.Object{}
	for _, o := range operator {
		id, named := kube.IDOf(o), &kube.Object{}
		named.SetGroupVersionKind(o.GroupVersionKind())
		named.SetNamespace(id.Namespace)
		named.SetName(id.Name)
		shipped[id] = named
	}
	if b != nil {
		options, _ := bundle.OptionsOf(operator[0])
		options.Certificates = u.secretReader(ctx)
		// Rendering fails if another tool used an install mode that the CSV lacks.
		rendered, err := bundle.Render(b, options)
		if err == nil && orphanedBundle(operator[0]) {
			return rendered.Release.Objects, true, nil
		}
		maps.Copy(shipped, kube.Index(rendered.Release.Objects))
	}
	maps.DeleteFunc(shipped, func(id kube.ID, _ *kube.Object) bool { return id.Type().HoldsData() })
	live, err := u.Cluster.GetAll(ctx, apis.LocateAll(shipped))
	for _, id := range slices.SortedFunc(maps.Keys(live), kube.ID.Compare) {
		base, _ := merge.Infer(merge.Input{Live: live[id], New: shipped[id]})
		objects = append(objects, base)
	}
	return objects, false, err
}

// withRunningAsBase returns the target with the request's running operator as its base, so that the objects of that
// operator which the release lacks are pruned.
func (t target) withRunningAsBase() target {
	running, wanted := t.request.Running, kube.Index(t.release.Objects)
	if running == nil || len(t.state.Log) > 0 || t.request.CRDsOnly {
		return t
	}
	base := source.Release{Version: running.version, Source: "the cluster", Objects: running.objects}
	note := "The base is the catalog's " + running.csv + ", whose Deployments and images are running."
	if !running.complete {
		base = base.Only(func(o *kube.Object) bool { return wanted[kube.IDOf(o)] == nil })
		note = "The operator runs without revisions, so field managers tell edits from the installer's values, and only " +
			"what could be identified as its own is pruned. If you have the installed release, pass it as --base."
	}
	if len(base.Objects) > 0 {
		t.base, t.guessedBase = &base, !running.complete
		return t.withNotes(note)
	}
	return t
}

// name returns the CSV that runs, or "" if that is unknown or r is nil.
func (r *Running) name() string {
	if r == nil {
		return ""
	}
	return r.csv
}
