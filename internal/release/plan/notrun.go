package plan

import (
	"slices"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
)

// notRun returns a finding for each check that the user named in --deny and that could not run in full.
func (d *Draft) notRun(e Evidence) []check.Finding {
	var findings []check.Finding
	// For most built-in kinds, only the dry run finds an immutable field that changes.
	if i := slices.IndexFunc(d.Changes, func(c *Change) bool {
		return c.Action == Update && kube.BuiltIn(c.Object.Group) && e.DryRuns[c.Object].Skipped != ""
	}); i >= 0 {
		findings = e.Overrides.NotRun("there was no dry run of "+d.Changes[i].Object.String(), check.Recreate)
	}
	after := kube.Index(d.After)
	if i := slices.IndexFunc(d.Changes, func(c *Change) bool {
		namespace := kube.NamespaceID(c.Object.Namespace)
		hasPods := after[c.Object] != nil && len(kube.PodTemplates(after[c.Object])) > 0
		// Only a plan against a cluster has dry runs of workloads.
		_, onCluster := e.DryRuns[c.Object]
		return hasPods && onCluster && after[namespace] == nil && d.in.Live[namespace] == nil
	}); i >= 0 {
		why := "the pod security level of namespace " + d.Changes[i].Object.Namespace + " could not be read"
		findings = append(findings, e.Overrides.NotRun(why, check.Rejected)...)
	}
	return findings
}
