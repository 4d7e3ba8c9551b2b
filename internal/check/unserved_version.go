package check

import (
	"context"
	"fmt"
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/text"
)

// UnservedVersion is the check for manifests in files whose API version the new release stops serving.
const UnservedVersion Name = "unserved-version"

func checkUnservedVersions(ctx context.Context, in Input, reader Reader) (Result, error) {
	if len(in.Locations) == 0 {
		return Result{}, nil
	}
	var findings []Finding
	before, after := kube.Definitions(in.Before), in.APIs.After(in.After)
	for _, definition := range in.After {
		kind := kube.DefinedKind(definition)
		if !kube.IsCRD(definition) || before[kind] == nil {
			continue
		}
		files, err := reader.List(ctx, kind)
		if err != nil {
			return Result{}, err
		}
		for _, version := range in.APIs.Kinds[kind].Versions {
			manifests := slices.DeleteFunc(slices.Clone(files), func(o *kube.Object) bool {
				// An object with a UID was exported from a cluster, at whichever version kubectl chose.
				return o.GroupVersionKind().Version != version || in.Locations[o] == nil || o.GetUID() != ""
			})
			if len(manifests) == 0 || after.Serves(kind.WithVersion(version)) {
				continue
			}
			f := Finding{
				ID: NewID(UnservedVersion, definition.GetName(), version), Check: UnservedVersion, Severity: Block,
				Fix: "remove the manifests, because the release serves no version of this kind",
			}.aboutFiles(in, manifests)
			f.Message = fmt.Sprintf("the release does not serve %s/%s, so %s can no longer be applied",
				kind.Group, version, text.Count(f.Count, kind.Kind+" manifest"))
			if served := after.Kinds[kind].Versions; len(served) > 0 {
				f.Fix = fmt.Sprintf("move the manifests to %s/%s, before the upgrade or together with it", kind.Group, served[0])
			}
			findings = append(findings, f)
		}
	}
	return Result{Findings: findings}, nil
}
