package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/text"
)

// These checks apply only to an upgrade that Helm itself performs. Package predict makes their findings.
const (
	DroppedValue Name = "dropped-value"
	StaleCRD     Name = "stale-crd"
)

// checkData reports the data that the upgrade erases from instances, and the data that another tool prunes.
func checkData(ctx context.Context, in Input, reader Reader) (Result, error) {
	result, err := checkInstances(ctx, in, reader)
	for _, id := range in.Pruned {
		if in.Applier == ByOtherTool && id.Type().HoldsData() {
			result.Findings = append(result.Findings, DeletedWithData(ctx, in, reader, id))
		}
	}
	return result, err
}

// Pruner words the findings about objects that another tool deletes. The zero value stands for plain Helm.
type Pruner struct {
	// Name is the tool, as the subject of a sentence.
	Name string
	// Cause is a clause that says why the tool deletes an object.
	Cause string
	// KeepAnnotation is the KEY=VALUE that stops the tool from deleting an object.
	KeepAnnotation string
}

// DeletedWithData returns the block for a CRD, a Namespace or a volume that another tool deletes. It only warns if
// the reader shows that nothing is lost. Files cannot show that of a CRD, because a cluster may have other instances.
func DeletedWithData(ctx context.Context, in Input, reader Reader, id kube.ID) Finding {
	content := "everything in it"
	if id.Type() == kube.CRD {
		content = "every instance"
	}
	f := Finding{
		ID: NewID(DataLoss, id.String()), Check: DataLoss, Severity: Block,
		Message: fmt.Sprintf("%s would delete %s with %s: %s", cmp.Or(in.Pruner.Name, "`helm upgrade`"), id, content,
			cmp.Or(in.Pruner.Cause, "the new chart's templates do not have it")),
		Fix: "upgrade with `opgrade helm upgrade`, which keeps it, " +
			"or first annotate it with helm.sh/resource-policy=keep",
	}.About(id)
	if in.Pruner.KeepAnnotation != "" {
		f.Fix = "first annotate it with " + in.Pruner.KeepAnnotation + ", and let that change reach the cluster"
	}
	live, err := reader.Get(ctx, id)
	var instances Finding
	if live != nil && id.Type() == kube.CRD {
		instances, err = remainingInstances(ctx, in, reader, live)
	}
	switch {
	case err != nil:
		f.Details = []string{"its content could not be read: " + err.Error()}
	case live == nil, id.Type() == kube.CRD && instances.Count == 0 && in.Offline:
	case id.Type() == kube.CRD && instances.Count == 0:
		f.Severity, f.Details = Warn, []string{"it has no instances outside the release"}
	case id.Type() == kube.CRD:
		f = f.About(slices.Concat(f.Objects, instances.Objects)...)
		f.Count, f.Locations = instances.Count+1, instances.Locations
		f.Details = []string{"it has " + text.Count(instances.Count, kube.DefinedKind(live).Kind+" instance")}
	case kube.Field[string](live.Object, "spec", "persistentVolumeReclaimPolicy") == "Retain":
		f.Severity, f.Details = Warn, []string{"its reclaim policy is Retain, so the storage behind it stays"}
	}
	return f
}

// OnceApplied returns the findings with those about the given CRDs reduced to warnings. The CRDs are those in a chart's
// crds/ folder that the upgrade in question does not apply.
func OnceApplied(findings []Finding, unapplied []*kube.Object) []Finding {
	findings = slices.Clone(findings)
	for i, f := range findings {
		if f.Severity == Block && slices.ContainsFunc(unapplied, func(definition *kube.Object) bool {
			return strings.HasPrefix(f.ID+":", NewID(f.Check, definition.GetName(), ""))
		}) {
			findings[i].Severity = Warn
			findings[i].Details = append(slices.Clone(f.Details), "this applies once the CRD in crds/ is applied")
		}
	}
	return findings
}
