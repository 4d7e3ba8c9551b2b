package upgrade

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/text"
)

// deletedInstances counts the instances that go with the CRDs which the plan deletes, and has them saved.
func (c charting) deletedInstances(ctx context.Context) {
	for _, change := range c.draft.Changes {
		if change.Action != plan.Delete || change.Object.Type() != kube.CRD {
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
			f.Objects = append(f.Objects, kube.IDOf(o))
		}
	}
	f.Message = fmt.Sprintf("deleting %s deletes %s", definition.Name(), text.Count(f.Count, definition.Kind.Kind+" instance"))
	f.Fix = "leave out --delete-crds to keep them"
	return f, nil
}

// isDeletionOfCRD picks out the finding that doomed makes. No other data-loss ID names nothing but a CRD.
func isDeletionOfCRD(f check.Finding) bool {
	return f.Check == check.DataLoss && strings.Count(f.ID, ":") == 1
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
