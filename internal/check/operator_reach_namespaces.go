package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/text"
)

// narrowedNamespaces reports each workload that is configured to watch fewer namespaces, if that leaves instances
// outside. In a diff that was given no instances, the narrowing itself is reported.
func narrowedNamespaces(ctx context.Context, in Input, r Reader, installed, crds []*kube.Object) ([]Finding, error) {
	workloads := ofTypes(in.After, kube.Type.RunsContinuously)
	var limited []kube.Watched
	for _, workload := range workloads {
		if watched := watchedAfter(in, workload); len(watched.Namespaces) > 0 {
			limited = append(limited, watched)
		}
	}
	if limited == nil {
		return nil, nil
	}
	var err error
	var findings []Finding
	replaced := predecessors(in.After, installed)
	for _, workload := range workloads {
		after := watchedAfter(in, workload)
		before, known, readErr := watchedBefore(ctx, in, r, replaced[kube.IDOf(workload)])
		if err = cmp.Or(err, readErr); !known || !watchesLess(before, after) {
			continue
		}
		all, listErr := namespacedInstances(ctx, r, crds)
		err = cmp.Or(err, listErr)
		outside := slices.DeleteFunc(slices.Clone(all), func(id kube.ID) bool {
			// Another of the release's workloads may have been given the namespace.
			return !before.Includes(id.Namespace) || slices.Contains(in.Pruned, id) ||
				slices.ContainsFunc(limited, func(w kube.Watched) bool { return w.Includes(id.Namespace) })
		})
		if len(outside) > 0 || in.Offline && len(all) == 0 {
			findings = append(findings, narrowedFinding(kube.IDOf(workload), before, after, outside))
		}
	}
	return findings, err
}

// watchedAfter returns the namespaces that a workload of the release watches. If they are unknown, it returns all.
func watchedAfter(in Input, workload *kube.Object) kube.Watched {
	watched, _ := kube.WatchedBy(workload, func(id kube.ID) *kube.Object { return kube.Index(in.After)[id] })
	return watched
}

// watchedBefore returns the namespaces that an installed workload watches, and false if they are unknown or there is
// no workload. Like watchedAfter, it considers only the release's own ConfigMaps.
func watchedBefore(ctx context.Context, in Input, r Reader, workload *kube.Object) (_ kube.Watched, _ bool, err error) {
	if workload == nil {
		return kube.Watched{}, false, nil
	}
	watched, known := kube.WatchedBy(workload, func(id kube.ID) *kube.Object {
		if kube.Index(in.After)[id] == nil && !slices.Contains(in.Pruned, id) {
			return nil
		}
		configMap, readErr := r.Get(ctx, id)
		err = cmp.Or(err, readErr)
		return configMap
	})
	return watched, known && err == nil, err
}

func watchesLess(before, after kube.Watched) bool {
	return len(after.Namespaces) > 0 && (len(before.Namespaces) == 0 ||
		slices.ContainsFunc(before.Namespaces, func(namespace string) bool { return !after.Includes(namespace) }))
}

// namespacedInstances returns the sorted IDs of the instances of the namespaced CRDs among crds.
func namespacedInstances(ctx context.Context, reader Reader, crds []*kube.Object) (ids []kube.ID, err error) {
	for _, definition := range crds {
		if kube.DefinesNamespaced(definition) {
			instances, listErr := reader.List(ctx, kube.DefinedKind(definition))
			err = cmp.Or(err, listErr)
			for _, o := range instances {
				ids = append(ids, kube.IDOf(o))
			}
		}
	}
	return sortedIDs(ids), err
}

func narrowedFinding(workload kube.ID, before, after kube.Watched, outside []kube.ID) Finding {
	f := Finding{
		ID: NewID(OperatorReach, workload.String(), "namespaces"), Check: OperatorReach, Severity: Warn,
		Message: fmt.Sprintf("%s limits %s to %s instead of %s", after.Setting, workload, firstFew(after.Namespaces),
			cmp.Or(firstFew(before.Namespaces), "all namespaces")),
		Fix: fmt.Sprintf("set %s to include every namespace that has instances", after.Setting),
	}
	if len(outside) == 0 {
		return f.About(workload)
	}
	var namespaces []string
	for _, id := range outside {
		namespaces = append(namespaces, id.Namespace)
	}
	f.Message += ", so it no longer sees " + text.Count(len(outside), "instance") + " in " + firstFew(namespaces)
	return f.About(outside...)
}
