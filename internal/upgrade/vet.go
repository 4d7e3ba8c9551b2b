package upgrade

import (
	"context"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/release/plan"
)

// vet finds what would stop a course half-way.
func (c charting) vet(ctx context.Context, course plan.CRDMigration) error {
	// The server refuses the release's own CRD until the course is run, so it is the first write that it must judge.
	if opening := c.draft.Opening(course); opening != nil {
		run, err := c.trials().One(ctx, opening)
		if err != nil {
			return err
		}
		if own := c.DryRuns[course.CRD]; own.Refusal == "" || course.Storage != nil {
			c.DryRuns[course.CRD] = run
		}
	}
	if why := c.needsOperator(course); why != "" && c.request.NoWait && c.draft.Unsettled() {
		c.reject(course, "no-wait", "--no-wait cannot be used, because "+why, "leave out --no-wait")
	}
	return c.vetRights(ctx, course)
}

func (c charting) reject(course plan.CRDMigration, about, message, fix string) {
	c.Findings = append(c.Findings, check.Finding{
		ID: check.NewID(check.Rejected, course.CRD.Name, about), Check: check.Rejected, Severity: check.Block, Final: true,
		Count: 1, Objects: []kube.ID{course.CRD}, Message: message, Fix: fix,
	})
}

// needsOperator says why a course cannot go on until the new operator runs, if that is so.
func (c charting) needsOperator(course plan.CRDMigration) string {
	if course.Rewrite != nil && !course.Rewrite.Stopped {
		return "the instances of " + course.CRD.Name + " are rewritten only once the release's operator runs"
	}
	if s := course.Storage; s != nil && s.Instances > 0 {
		if kube.ConversionWebhook(s.Serving) != nil || c.draft.Admits(s.Resource.GroupResource()) {
			return "the storage migration of " + course.CRD.Name + " goes through a webhook of the new operator"
		}
	}
	return ""
}

func (c charting) vetRights(ctx context.Context, course plan.CRDMigration) error {
	if !c.request.WillApply {
		return nil
	}
	missing, err := c.Cluster.MissingPermissions(ctx, c.rightsFor(course)...)
	if missing != nil {
		c.reject(course, "rights", "you lack the rights to "+spell(missing)+", which rewriting the instances takes", "ask for them")
	}
	return err
}

func (c charting) rightsFor(course plan.CRDMigration) []cluster.Permission {
	plural, group, _ := strings.Cut(course.CRD.Name, ".")
	instances := kube.Address{ID: kube.ID{Group: group}, Resource: plural}
	rights := []cluster.Permission{{Verb: "patch", At: instances}}
	if course.Storage != nil {
		status := kube.CRDAddress(course.CRD.Name)
		status.Resource += "/status"
		rights = append(rights, cluster.Permission{Verb: "patch", At: status})
	}
	if course.Rewrite == nil {
		return rights
	}
	for _, id := range c.Stop {
		at, _ := c.apis.Locate(id, "")
		pods := kube.Address{ID: kube.ID{Namespace: id.Namespace}, Resource: "pods"}
		rights = append(rights, cluster.Permission{Verb: "patch", At: at}, cluster.Permission{Verb: "list", At: pods})
	}
	return append(rights, cluster.Permission{Verb: "update", At: instances})
}

// pinnedOperator warns of a kept image, which may be of the version that does not know the rewritten fields.
func (c charting) pinnedOperator() {
	for _, edit := range c.draft.Edits() {
		if edit.Image && edit.Outcome == merge.Kept && slices.Contains(c.Stop, edit.Object) {
			c.Findings = append(c.Findings, check.Finding{
				ID: check.NewID(check.Unchecked, edit.ID), Check: check.Unchecked, Severity: check.Warn, Path: edit.Path, Count: 1, Objects: []kube.ID{edit.Object},
				Message: "the operator starts again with an edited image; if that does not know the rewritten fields, it may erase them",
				Fix:     "make sure that it is of this release's version, or give the edit up with --take",
			})
		}
	}
}
