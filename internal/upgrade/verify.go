package upgrade

import (
	"context"
	"maps"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/instances/schedule"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/release/dryrun"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/release/plan"
)

// verification is the result of the Verify stage.
type verification struct {
	// dryRuns are those of the evaluation, with the dry run of each transitional CRD in place of the final CRD's.
	dryRuns  map[kube.ID]plan.DryRun
	findings []check.Finding
	// hookFindings count only if the plan runs the chart's hooks.
	hookFindings []check.Finding
}

// verify is the Verify stage of planning. It looks for anything that would stop the schedule halfway: a transitional
// CRD or a hook that the server refuses, a missing permission, or --no-wait where the new operator has to run.
func (u *Upgrader) verify(ctx context.Context, t target, draft *plan.Draft, e evaluation, s schedule.Schedule) (verification, error) {
	v := verification{dryRuns: maps.Clone(e.dryRuns)}
	for _, transitional := range s.Steps.TransitionalCRDs {
		run, err := dryrun.New(u.backend(t.request).writer(), draft, t.request.WillApply).One(ctx, transitional)
		if err != nil {
			return verification{}, err
		}
		// If the server refused the final CRD, the plan keeps that refusal. A storage migration is the exception,
		// because the server always refuses to drop a stored version until that migration has run.
		if id := transitional.Object; v.dryRuns[id].Refusal == "" || s.For(id).Storage != nil {
			v.dryRuns[id] = run
		}
	}
	for _, m := range s.Migrations {
		if why := m.WhyOperatorMustRun(draft); why != "" && t.request.NoWait && draft.Unsettled() {
			message := "--no-wait cannot be used, because " + why
			v.findings = append(v.findings, rejectMigration(m, "no-wait", message, "leave out --no-wait"))
		}
		if !t.request.WillApply {
			continue
		}
		missing, err := u.Cluster.MissingPermissions(ctx, permissionsFor(m, s.Stop, t.apis)...)
		if err != nil {
			return verification{}, err
		}
		if missing != nil {
			message := "you lack the permissions to " + joinPermissions(missing) + ", which rewriting the instances takes"
			v.findings = append(v.findings, rejectMigration(m, "rights", message, "ask for them"))
		}
	}
	v.findings = append(v.findings, editedOperatorImages(draft, s.Stop)...)
	if t.helm == nil || t.helm.resumes { // The hooks of an interrupted revision were checked before it began.
		return v, nil
	}
	var err error
	v.hookFindings, err = t.helm.hooks.Check(ctx, u.backend(t.request).writer(), draft, t.request.WillApply)
	return v, err
}

// rejectMigration returns a block that cannot be accepted. The subject becomes the last part of its ID.
func rejectMigration(m schedule.CRDMigration, subject, message, fix string) check.Finding {
	return check.Finding{
		ID: check.NewID(check.Rejected, m.CRD.Name, subject), Check: check.Rejected, Severity: check.Block, Final: true,
		Count: 1, Objects: []kube.ID{m.CRD}, Message: message, Fix: fix,
	}
}

// permissionsFor lists what the user needs to rewrite the instances of one CRD and to stop the given workloads.
func permissionsFor(m schedule.CRDMigration, stop []kube.ID, apis kube.APIs) []cluster.Permission {
	plural, group, _ := strings.Cut(m.CRD.Name, ".")
	instances := kube.Address{ID: kube.ID{Group: group}, Resource: plural}
	needed := []cluster.Permission{{Verb: "patch", At: instances}}
	if m.Storage != nil {
		status := kube.CRDAddress(m.CRD.Name)
		status.Resource += "/status"
		needed = append(needed, cluster.Permission{Verb: "patch", At: status})
	}
	if m.Rewrite == nil {
		return needed
	}
	for _, id := range stop {
		at, _ := apis.Locate(id, "")
		pods := kube.Address{ID: kube.ID{Namespace: id.Namespace}, Resource: "pods"}
		needed = append(needed, cluster.Permission{Verb: "patch", At: at}, cluster.Permission{Verb: "list", At: pods})
	}
	return append(needed, cluster.Permission{Verb: "update", At: instances})
}

// editedOperatorImages warns about each stopped workload that keeps an edited image, because that image may be of a
// version that does not know the rewritten fields.
func editedOperatorImages(draft *plan.Draft, stop []kube.ID) []check.Finding {
	var findings []check.Finding
	for _, edit := range draft.Edits() {
		if edit.Image && edit.Outcome == merge.Kept && slices.Contains(stop, edit.Object) {
			findings = append(findings, check.Finding{
				ID: check.NewID(check.Unchecked, edit.ID), Check: check.Unchecked, Severity: check.Warn,
				Path: edit.Path, Count: 1, Objects: []kube.ID{edit.Object},
				Message: "the operator starts again with an edited image; " +
					"if that does not know the rewritten fields, it may erase them",
				Fix: "make sure that it is of this release's version, or give the edit up with --take",
			})
		}
	}
	return findings
}
