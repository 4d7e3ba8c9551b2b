package upgrade

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/crd"
	"opgrade.dev/opgrade/internal/cluster"
	"opgrade.dev/opgrade/internal/history"
	"opgrade.dev/opgrade/internal/merge"
	"opgrade.dev/opgrade/internal/plan"
	"opgrade.dev/opgrade/internal/release"
	"opgrade.dev/opgrade/internal/report"
)

// vet finds what would stop a course half-way.
func (c charting) vet(ctx context.Context, course plan.Course) error {
	// The server refuses the release's own CRD until the course is run, so it is the first write that it must judge.
	if opening := c.draft.Opening(course); opening != nil {
		run, err := trial{planning: c.planning, change: opening}.run(ctx)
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

func (c charting) reject(course plan.Course, about, message, fix string) {
	c.Findings = append(c.Findings, check.Finding{
		ID: check.NewID(check.Rejected, course.CRD.Name, about), Check: check.Rejected, Severity: check.Block, Final: true,
		Count: 1, Objects: []release.ID{course.CRD}, Message: message, Fix: fix,
	})
}

// needsOperator says why a course cannot go on until the new operator runs, if that is so.
func (c charting) needsOperator(course plan.Course) string {
	if course.Rewrite != nil && !course.Rewrite.Stopped {
		return "the instances of " + course.CRD.Name + " are rewritten only once the release's operator runs"
	}
	if s := course.Storage; s != nil && s.Instances > 0 {
		if release.Map(s.Serving.Object, "spec", "conversion", "webhook") != nil || c.draft.Admits(s.Resource.GroupResource()) {
			return "the storage migration of " + course.CRD.Name + " goes through a webhook of the new operator"
		}
	}
	return ""
}

func (c charting) vetRights(ctx context.Context, course plan.Course) error {
	if !c.request.WillApply {
		return nil
	}
	missing, err := c.Cluster.Lacks(ctx, c.rightsFor(course)...)
	if missing != nil {
		c.reject(course, "rights", "you lack the rights to "+spell(missing)+", which rewriting the instances takes", "ask for them")
	}
	return err
}

func spell(rights []cluster.Right) string {
	var words []string
	for _, right := range rights {
		words = append(words, right.String())
	}
	return strings.Join(slices.Compact(words), ", ")
}

func (c charting) rightsFor(course plan.Course) []cluster.Right {
	plural, group, _ := strings.Cut(course.CRD.Name, ".")
	instances := release.Address{ID: release.ID{Group: group}, Resource: plural}
	rights := []cluster.Right{{Verb: "patch", At: instances}}
	if course.Storage != nil {
		status := release.CRDAddress(course.CRD.Name)
		status.Resource += "/status"
		rights = append(rights, cluster.Right{Verb: "patch", At: status})
	}
	if course.Rewrite == nil {
		return rights
	}
	for _, id := range c.Stop {
		at, _ := c.apis.Locate(id, "")
		pods := release.Address{ID: release.ID{Namespace: id.Namespace}, Resource: "pods"}
		rights = append(rights, cluster.Right{Verb: "patch", At: at}, cluster.Right{Verb: "list", At: pods})
	}
	return append(rights, cluster.Right{Verb: "update", At: instances})
}

// pinnedOperator warns of a kept image, which may be of the version that does not know the rewritten fields.
func (c charting) pinnedOperator() {
	for _, edit := range c.draft.Edits() {
		if edit.Image && edit.Outcome == merge.Kept && slices.Contains(c.Stop, edit.Object) {
			c.Findings = append(c.Findings, check.Finding{
				ID: check.NewID(check.Unchecked, edit.ID), Check: check.Unchecked, Severity: check.Warn, Path: edit.Path, Count: 1, Objects: []release.ID{edit.Object},
				Message: "the operator starts again with an edited image; if that does not know the rewritten fields, it may erase them",
				Fix:     "make sure that it is of this release's version, or give the edit up with --take",
			})
		}
	}
}

// deletedInstances counts the instances that go with the CRDs which the plan deletes, and has them saved.
func (c charting) deletedInstances(ctx context.Context) {
	for _, change := range c.draft.Changes {
		if change.Action != plan.Delete || change.Object.Type() != release.CRD {
			continue
		}
		definition, err := crd.Parse(change.Live)
		var f check.Finding
		if err == nil {
			f, err = c.doomed(ctx, definition)
		}
		if err != nil {
			c.Findings = append(c.Findings, check.Unreadable(change.Object, err))
		} else if f.Count > 0 {
			c.Findings, c.backups = append(c.Findings, f), append(c.backups, history.Selection{Resources: servedResources(definition)})
		}
	}
}

func (c charting) doomed(ctx context.Context, definition *crd.Definition) (check.Finding, error) {
	f := check.Finding{ID: check.NewID(check.DataLoss, definition.Name()), Check: check.DataLoss, Severity: check.Warn}
	if definition.Preferred() == nil {
		return f, fmt.Errorf("%s serves no version", definition.Name())
	}
	for o, err := range c.Cluster.Objects(ctx, definition.Resource(definition.Preferred().Name)) {
		if err != nil {
			return f, err
		}
		if f.Count++; f.Count <= check.MaxObjects {
			f.Objects = append(f.Objects, release.IDOf(o))
		}
	}
	f.Message = fmt.Sprintf("deleting %s deletes %s", definition.Name(), report.Count(f.Count, definition.Kind.Kind+" instance"))
	f.Fix = "leave out --delete-crds to keep them"
	return f, nil
}

// servedResources puts the preferred version first. A webhook carries every value into that one.
func servedResources(definition *crd.Definition) []schema.GroupVersionResource {
	resources := []schema.GroupVersionResource{definition.Resource(definition.Preferred().Name)}
	for _, version := range definition.Versions {
		if version.Served && version != definition.Preferred() && !definition.Webhook {
			resources = append(resources, definition.Resource(version.Name))
		}
	}
	return resources
}
