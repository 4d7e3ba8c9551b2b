package check

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
)

// installedObjects returns the installation's objects of the wanted types as they are before the upgrade, including
// those that it prunes. With an error, it returns those that it could read.
func installedObjects(
	ctx context.Context, in Input, reader Reader, wanted func(kube.Type) bool,
) ([]*kube.Object, error) {
	if in.Offline || in.Applier == ByOLM {
		return ofTypes(in.Before, wanted), nil
	}
	pruned := slices.DeleteFunc(slices.Clone(in.Pruned), func(id kube.ID) bool { return !wanted(id.Type()) })
	objects, errs := getAll(ctx, reader, slices.Concat(in.idsWhere(wanted), pruned))
	return objects, cmp.Or(errs...)
}

func ofTypes(objects []*kube.Object, wanted func(kube.Type) bool) []*kube.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o *kube.Object) bool { return !wanted(kube.TypeOf(o)) })
}

// predecessors maps the ID of each of the release's workloads to the installed workload that it takes over from. That
// is the one with the same name, unless the release renames it.
func predecessors(shipped, installed []*kube.Object) map[kube.ID]*kube.Object {
	earlier := kube.Index(installed)
	for _, rename := range kube.Renames(installed, shipped) {
		earlier[rename.To] = earlier[rename.From]
	}
	return earlier
}

// RunningWorkloads returns the live workloads of the wanted types that the shipped ones take over from, for a caller
// that has no record of the installed release. If a Deployment does not exist, it looks for one with an earlier name,
// provided that it may list the namespace. With an error, it returns those that it could read.
func RunningWorkloads(
	ctx context.Context, reader Reader, shipped []*kube.Object, wanted func(kube.Type) bool,
) ([]*kube.Object, error) {
	var ids []kube.ID
	for _, o := range ofTypes(shipped, wanted) {
		ids = append(ids, kube.IDOf(o))
	}
	sameName, errs := getAll(ctx, reader, ids)
	live, namespaces := kube.Index(sameName), map[string]bool{}
	for i, id := range ids {
		if id.Type() == kube.Deployment && live[id] == nil && errs[i] == nil {
			namespaces[id.Namespace] = true
		}
	}
	kinds := []schema.GroupKind{{Group: "apps", Kind: "Deployment"}}
	neighbours, _ := listEach(ctx, reader, kinds, slices.Sorted(maps.Keys(namespaces)))
	// An operand may run the operator's image, and is no earlier version of it.
	renamed := predecessors(shipped, slices.DeleteFunc(neighbours, func(o *kube.Object) bool {
		controller := metav1.GetControllerOfNoCopy(o)
		return controller != nil && controller.Kind != "ClusterServiceVersion"
	}))
	var running []*kube.Object
	for _, id := range ids {
		if found := cmp.Or(live[id], renamed[id]); found != nil {
			running = append(running, found)
		}
	}
	return running, cmp.Or(errs...)
}

// namespaceLabels returns a namespace's labels before and after the upgrade. With an error, it returns only the labels
// that are known without reading the namespace.
func namespaceLabels(
	ctx context.Context, in Input, reader Reader, name string,
) (before, after map[string]string, _ error) {
	before = map[string]string{corev1.LabelMetadataName: name}
	live, err := reader.Get(ctx, kube.NamespaceID(name))
	if live != nil {
		maps.Copy(before, live.GetLabels())
	}
	return before, in.relabelled(name, before), err
}

// relabelled returns the labels that a namespace will have, given those that it has now.
func (in Input) relabelled(namespace string, now map[string]string) map[string]string {
	i := slices.IndexFunc(in.After, func(o *kube.Object) bool { return kube.IDOf(o) == kube.NamespaceID(namespace) })
	if i < 0 {
		return now
	}
	labels := map[string]string{corev1.LabelMetadataName: namespace}
	if in.Applier != ByOpgrade { // Other tools keep the labels that people have added, and After does not show those.
		maps.Copy(labels, now)
	}
	maps.Copy(labels, in.After[i].GetLabels())
	return labels
}
