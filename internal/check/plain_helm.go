package check

import (
	"context"
	"fmt"
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/text"
)

// These checks apply only to an upgrade that Helm itself performs. Package predict makes their findings.
const (
	DroppedValue Name = "dropped-value"
	StaleCRD     Name = "stale-crd"
)

// checkData reports the data that the upgrade erases from instances, and the data that Helm deletes with its objects.
func checkData(ctx context.Context, in Input, reader Reader) (Result, error) {
	result, err := checkInstances(ctx, in, reader)
	for _, id := range in.Pruned {
		if in.Applier == ByOtherTool && id.Type().HoldsData() {
			result.Findings = append(result.Findings, deletedByHelm(ctx, in, reader, id))
		}
	}
	return result, err
}

// DeletedByHelm returns the block for a CRD, a Namespace or a volume that has left a chart's templates. Helm deletes
// such an object even if it has only moved to crds/.
func DeletedByHelm(id kube.ID) Finding {
	content := "everything in it"
	if id.Type() == kube.CRD {
		content = "every instance"
	}
	return Finding{
		ID: NewID(DataLoss, id.String()), Check: DataLoss, Severity: Block,
		Message: fmt.Sprintf("`helm upgrade` would delete %s with %s: the new chart's templates do not have it",
			id, content),
		Fix: "upgrade with `opgrade helm upgrade`, which keeps it, " +
			"or first annotate it with helm.sh/resource-policy=keep",
	}.About(id)
}

// deletedByHelm is DeletedByHelm with what the cluster says about the content. It only warns if nothing is lost.
func deletedByHelm(ctx context.Context, in Input, reader Reader, id kube.ID) Finding {
	f := DeletedByHelm(id)
	live, err := reader.Get(ctx, id)
	var instances Finding
	if live != nil && id.Type() == kube.CRD {
		instances, err = remainingInstances(ctx, in, reader, live)
	}
	switch {
	case err != nil:
		f.Details = []string{"its content could not be read: " + err.Error()}
	case live == nil:
	case id.Type() == kube.CRD && instances.Count == 0:
		f.Severity, f.Details = Warn, []string{"it has no instances outside the release"}
	case id.Type() == kube.CRD:
		f = f.About(slices.Concat(f.Objects, instances.Objects)...)
		f.Count = instances.Count + 1
		f.Details = []string{"it has " + text.Count(instances.Count, kube.DefinedKind(live).Kind+" instance")}
	case kube.Field[string](live.Object, "spec", "persistentVolumeReclaimPolicy") == "Retain":
		f.Severity, f.Details = Warn, []string{"its reclaim policy is Retain, so the storage behind it stays"}
	}
	return f
}
