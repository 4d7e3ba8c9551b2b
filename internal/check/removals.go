package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
)

// removals returns the present form of the objects that the upgrade deletes.
func removals(ctx context.Context, in Input, reader Reader) ([]*kube.Object, error) {
	pruned, errs := getAll(ctx, reader, in.Pruned)
	inferred, err := inferredRemovals(ctx, in, reader)
	return append(pruned, inferred...), cmp.Or(cmp.Or(errs...), err)
}

// inferredRemovals completes Input.Pruned where Helm's record is not known, as for manifests that `helm template` did
// not print. It returns the Services, service accounts and ConfigMaps beside the operator's workloads that belong to
// the Helm release and that the new manifests lack.
func inferredRemovals(ctx context.Context, in Input, reader Reader) ([]*kube.Object, error) {
	if in.Applier != ByOtherTool {
		return nil, nil
	}
	release, err := helmRelease(ctx, in, reader)
	if release == "" {
		return nil, err
	}
	namespaces := map[string]bool{}
	for _, id := range in.idsWhere(kube.Type.IsWorkload) {
		namespaces[id.Namespace] = true
	}
	kinds := []schema.GroupKind{{Kind: "Service"}, {Kind: "ServiceAccount"}, {Kind: "ConfigMap"}}
	found, err := listEach(ctx, reader, kinds, slices.Sorted(maps.Keys(namespaces)))
	shipped := kube.Index(in.After)
	return slices.DeleteFunc(found, func(o *kube.Object) bool {
		id := kube.IDOf(o)
		return shipped[id] != nil || slices.Contains(in.Provided, id) || !prunedWith(release, o)
	}), err
}

// prunedWith reports whether Helm deletes a live object once the chart of that release drops it. An object that has a
// controller is not Helm's, although operators copy Helm's annotations from an instance to what they create for it.
func prunedWith(release string, o *kube.Object) bool {
	return owner.HelmRelease(o) == release && owner.HelmPrunes(o) && metav1.GetControllerOfNoCopy(o) == nil
}

// helmRelease returns the Helm release that the operator's running workloads belong to, for the checks that infer what
// Helm deletes. It returns "" if there is none, or if Helm's record leaves nothing to infer.
func helmRelease(ctx context.Context, in Input, reader Reader) (string, error) {
	if in.PrunedIsComplete {
		return "", nil
	}
	running, err := RunningWorkloads(ctx, reader, in.After, kube.Type.RunsContinuously)
	for _, workload := range running {
		if release := owner.HelmRelease(workload); release != "" {
			return release, nil
		}
	}
	return "", err
}

// listEach lists each kind in each namespace concurrently. With an error, it returns the objects that it could read.
func listEach(ctx context.Context, r Reader, kinds []schema.GroupKind, namespaces []string) ([]*kube.Object, error) {
	lists := make([][]*kube.Object, len(kinds)*len(namespaces))
	errs := make([]error, len(lists))
	var group sync.WaitGroup
	for i := range lists {
		group.Go(func() { lists[i], errs[i] = r.ListIn(ctx, kinds[i%len(kinds)], namespaces[i/len(kinds)]) })
	}
	group.Wait()
	return slices.Concat(lists...), cmp.Or(errs...)
}

// resultDespite returns a check's findings, followed by one unchecked warning if err says that it could not read
// everything.
func resultDespite(err error, name Name, findings []Finding) Result {
	if err == nil {
		return Result{Findings: findings}
	}
	return Result{Findings: append(findings, Finding{
		ID: NewID(Unchecked, string(name)), Check: Unchecked, Severity: Warn,
		Message: fmt.Sprintf("the check %s could not run in full: %v", name, err),
		Fix: "run as a user who may read that; `opgrade manifests --reader` prints a role for everything but " +
			"Secrets, which need get in the operator's namespace",
	}.About())}
}

// changesInstallation reports whether an operator is installed both before and after the operation.
func (in Input) changesInstallation() bool {
	return in.Operation != Install && in.Operation != Uninstall
}

func sortedIDs(ids []kube.ID) []kube.ID {
	return slices.Compact(slices.SortedFunc(slices.Values(ids), kube.ID.Compare))
}
