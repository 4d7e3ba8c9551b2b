package upgrade

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/instances/backup"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/text"
)

// deletedInstances describes the instances that are deleted together with their CRDs.
type deletedInstances struct {
	findings []check.Finding
	backups  []backup.Selection
}

// countDeletedInstances counts the instances of each CRD that the draft deletes, and selects them for a backup.
func (u *Upgrader) countDeletedInstances(ctx context.Context, draft *plan.Draft) deletedInstances {
	var deleted deletedInstances
	for _, change := range draft.Changes {
		if change.Action != plan.Delete || change.Object.Type() != kube.CRD {
			continue
		}
		definition, err := crd.Parse(change.Live)
		var f check.Finding
		if err == nil {
			f, err = u.deletionFinding(ctx, definition)
		}
		if err != nil {
			deleted.findings = append(deleted.findings, check.Unreadable(change.Object, err))
		} else if f.Count > 0 {
			deleted.findings = append(deleted.findings, f)
			deleted.backups = append(deleted.backups, backup.Selection{Resources: servedResources(definition)})
		}
	}
	return deleted
}

// deletionFinding returns the warning that deleting a CRD deletes its instances. Its Count is zero if there are none.
func (u *Upgrader) deletionFinding(ctx context.Context, definition *crd.Definition) (check.Finding, error) {
	f := check.Finding{ID: check.NewID(check.DataLoss, definition.Name()), Check: check.DataLoss, Severity: check.Warn}
	if definition.Preferred() == nil {
		return f, fmt.Errorf("%s serves no version", definition.Name())
	}
	for o, err := range u.Cluster.Objects(ctx, definition.Resource(definition.Preferred().Name)) {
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

// isDeletionOfCRD reports whether f comes from deletionFinding. Every other data-loss ID has more parts than the CRD.
func isDeletionOfCRD(f check.Finding) bool {
	return f.Check == check.DataLoss && strings.Count(f.ID, ":") == 1
}

// servedResources returns the versions at which to back up a CRD's instances, with the preferred version first. With
// a conversion webhook that version is enough, because the webhook carries every value into it.
func servedResources(definition *crd.Definition) []schema.GroupVersionResource {
	resources := []schema.GroupVersionResource{definition.Resource(definition.Preferred().Name)}
	for _, version := range definition.Versions {
		if version.Served && version != definition.Preferred() && !definition.Webhook {
			resources = append(resources, definition.Resource(version.Name))
		}
	}
	return resources
}
