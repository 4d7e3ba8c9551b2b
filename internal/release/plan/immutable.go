package plan

import (
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
)

// immutableChanges returns the fields that the change sets and the server will not let change.
// Knowing them without a dry run gives the same plan under read-only rights.
func immutableChanges(c *Change) []string {
	var fields []string
	switch c.Object.Type() {
	case kube.Deployment, kube.DaemonSet, kube.ReplicaSet:
		fields = []string{"spec.selector"}
	case kube.StatefulSet:
		fields = []string{"spec.selector", "spec.serviceName", "spec.volumeClaimTemplates", "spec.podManagementPolicy"}
	case kube.Job:
		fields = []string{"spec.selector", "spec.template", "spec.completionMode"}
	case kube.RoleBinding, kube.ClusterRoleBinding:
		fields = []string{"roleRef"}
	case kube.Service:
		if kube.Field[string](c.Result.Current.Object, "spec", "clusterIP") != "" &&
			kube.Field[string](c.Result.Merged.Object, "spec", "type") != "ExternalName" {
			fields = []string{"spec.clusterIP"}
		}
	case kube.Secret, kube.ConfigMap:
		fields = []string{"type"}
		if kube.Field[bool](c.Live.Object, "immutable") {
			fields = append(fields, "data", "binaryData", "immutable")
		}
	case "PriorityClass.scheduling.k8s.io":
		fields = []string{"value", "preemptionPolicy"}
	case "StorageClass.storage.k8s.io":
		fields = []string{"provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"}
	}
	return slices.DeleteFunc(fields, func(path string) bool { return !c.Result.Changes(path) })
}

// RecreateFor turns an update into a recreate if the server refused it for immutable fields alone, and
// reports whether it did. Never so for what holds data, nor for a custom resource, whose deletion
// tells its operator to tear something down.
func (c *Change) RecreateFor(refusal error) bool {
	var status *apierrors.StatusError
	if c.Action != Update || c.Object.Type().HoldsData() || !kube.BuiltIn(c.Object.Group) ||
		!errors.As(refusal, &status) || !apierrors.IsInvalid(refusal) || status.ErrStatus.Details == nil {
		return false
	}
	var fields []string
	for _, cause := range status.ErrStatus.Details.Causes {
		// The API has no cause type for this, and words it in several ways.
		wordings := []string{"immutable", "cannot change", "may not change", "may not be changed", "updates to statefulset spec"}
		if !slices.ContainsFunc(wordings, func(words string) bool { return strings.Contains(cause.Message, words) }) {
			return false
		}
		fields = append(fields, cause.Field)
	}
	if len(fields) > 0 {
		c.recreate(slices.Compact(fields))
	}
	return len(fields) > 0
}

func (c *Change) recreate(fields []string) {
	c.Action, c.immutable = Recreate, fields
	c.Reason = strings.Join(fields, ", ") + " cannot be changed in place"
}

func (d *Draft) recreateFindings(reviewed bool) []check.Finding {
	var findings []check.Finding
	for _, c := range d.Changes {
		if c.Action == Recreate {
			findings = append(findings, recreateFinding(c, reviewed))
		}
	}
	return findings
}

// recreateFinding blocks a recreate that only the dry run found if the plan is to match a reviewed digest.
// The digest is the same for an update, which is what a reviewer without the permission to write has seen.
func recreateFinding(c *Change, reviewed bool) check.Finding {
	f := check.Finding{
		ID: check.NewID(check.Recreate, c.Object.String()), Check: check.Recreate, Severity: check.Warn,
		Path: c.immutable[0], Count: 1, Objects: []kube.ID{c.Object},
		Message: c.Reason + ", so the object is deleted and created again, with its edits",
	}
	if reviewed && len(immutableChanges(c)) == 0 {
		f.Severity = check.Block
		f.Message += "; only a dry run shows this, so the plan that was reviewed may have shown an update"
		f.Fix = "make sure that the reviewer agrees to the recreate"
	}
	if c.Object.Type() == kube.StatefulSet {
		f.Severity = check.Block
		f.Message += "; all its pods stop at once, and existing volume claims keep their old settings"
		f.Fix = "make sure that its data is safe and that it can be down"
	}
	return f
}
