package plan

import (
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
)

// immutableChanges returns the immutable fields that an update would change. They are listed here, and not only found
// by the dry run, so that a user with read-only permissions gets the same plan.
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

// RecreateFor turns an update into a recreate if the API server refused the update only because of immutable fields.
// It reports whether it did. An object that holds data is never recreated. Neither is a custom resource, because
// deleting one tells its operator to tear down what it manages.
func (c *Change) RecreateFor(refusal error) bool {
	var status *apierrors.StatusError
	if c.Action != Update || c.Object.Type().HoldsData() || !kube.BuiltIn(c.Object.Group) ||
		!errors.As(refusal, &status) || !apierrors.IsInvalid(refusal) || status.ErrStatus.Details == nil {
		return false
	}
	var fields []string
	for _, cause := range status.ErrStatus.Details.Causes {
		// The API has no cause type for an immutable field, and its messages vary.
		wordings := []string{
			"immutable", "cannot change", "may not change", "may not be changed", "updates to statefulset spec",
		}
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

// recreateFinding returns the warning for a recreate. The finding blocks for a StatefulSet. It also blocks if the plan
// must match a reviewed digest and only the dry run revealed the recreate: a reviewer with read-only permissions saw
// an update, and both have the same digest.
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
