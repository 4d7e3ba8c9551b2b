package check

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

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

// earlierWorkload returns the installed workload that a workload of the release takes over from, or nil. That is the
// one with the same name, unless the release renames it.
func earlierWorkload(in Input, workload *kube.Object, installed []*kube.Object) *kube.Object {
	id := kube.IDOf(workload)
	for _, rename := range kube.Renames(installed, in.After) {
		if rename.To == id {
			id = rename.From
		}
	}
	return kube.Index(installed)[id]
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
