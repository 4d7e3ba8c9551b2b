package check

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/text"
)

// StorageMigration moves a CRD's instances off the versions that a release drops. The order is: apply Serving;
// wait until the server stores at Target; roll out the new operator; apply Retired; rewrite every instance and
// its managedFields until a pass changes nothing; trim status.storedVersions; apply the release's own CRD.
type StorageMigration struct {
	// Dropped lists the versions that the release drops and that instances are stored in or name in their
	// managedFields.
	Dropped []string
	// Target is the new storage version.
	Target string
	// Resource is the API through which the instances are rewritten. Its version is Target, unless Target is not
	// served.
	Resource schema.GroupVersionResource
	// Serving is the release's CRD with the dropped versions added back.
	Serving *kube.Object
	// Retired is like Serving, except that the dropped versions are not served.
	Retired *kube.Object
	// Early is true if the instances must also be rewritten before the new operator is rolled out, because only the
	// old operator's webhook is known to convert them. Serving and Retired then keep the live CRD's conversion
	// settings.
	Early bool
	// Instances is the number of instances at the time when the plan was made.
	Instances int
}

// retiredManagers finds managedFields that name a version which is dropped. After the drop, every
// server-side apply of such an instance fails: https://github.com/kubernetes/kubernetes/issues/111937.
func (t *instanceCheck) retiredManagers() []violation {
	var violations []violation
	for _, m := range t.live.managers {
		if t.before.Version(m.version) != nil && t.after.Version(m.version) == nil {
			violations = append(violations, violation{cause: cause{check: StoredVersion, variant: m.version}})
		}
	}
	return violations
}

// storedVersions reports the dropped versions that are still in use. It also returns the storage migration that fixes
// this, if one is possible and the caller can run it.
func (c *crdUpgrade) storedVersions(seen *violationSet) ([]Finding, *StorageMigration) {
	dropped := slices.DeleteFunc(slices.Clone(c.before.Stored), func(name string) bool {
		return c.after.Version(name) != nil
	})
	stored := len(dropped) > 0
	for _, g := range seen.of(StoredVersion) {
		dropped = append(dropped, g.variant)
	}
	if len(dropped) == 0 {
		return nil, nil
	}
	slices.Sort(dropped)
	dropped = slices.Compact(dropped)
	versions, target := strings.Join(dropped, " and "), c.after.Storage.Name

	f := Finding{
		ID: NewID(StoredVersion, c.before.Name(), strings.Join(dropped, "+")), Check: StoredVersion, Severity: Block,
	}.About(kube.IDOf(c.before.Object))
	f.Message = fmt.Sprintf("%s drops %s, which is still a stored version", c.before.Name(), versions)
	if !stored {
		f.Severity = Warn
		f.Message = fmt.Sprintf("%s drops %s, which the managedFields of its instances still name, "+
			"so that server-side apply would fail on them", c.before.Name(), versions)
	}
	if why, fix := c.whyStorageCannotMigrate(seen, versions); why != "" {
		f.Message, f.Fix = f.Message+"; "+why, fix
		return []Finding{f}, nil
	}
	if !c.in.CanMigrateStorage {
		command := "the CRDs with `opgrade apply --crds-only`"
		if owner.HelmRelease(c.before.Object) != "" { // That command would have to take the CRD away from Helm.
			command = "with `opgrade helm upgrade`"
		}
		f.Fix = fmt.Sprintf("upgrade %s, which migrates the instances to %s; "+
			"or install a release that serves %s and stores %s, rewrite every instance, "+
			"and take %s out of status.storedVersions", command, target, versions, target, versions)
		return []Finding{f}, nil
	}
	f.Severity = Info
	f.Message = fmt.Sprintf("%s drops %s, so storage is migrated to %s first", c.before.Name(), versions, target)
	if c.in.List != nil {
		f.Message += " (" + text.Count(seen.total, "instance") + ")"
	}
	f.Fix = "nothing; the migration is part of the plan"
	return []Finding{f}, c.storageMigration(dropped, seen.total)
}

// whyStorageCannotMigrate says why no tool could migrate the instances within this one upgrade, and what to do
// instead. Both results are empty if a migration is possible.
func (c *crdUpgrade) whyStorageCannotMigrate(seen *violationSet, versions string) (why, fix string) {
	target := c.after.Storage.Name
	stuck := slices.ContainsFunc(seen.of(InvalidInstance), func(g *group) bool {
		return g.anyWrite > 0 && g.variant != unusedVersion
	})
	switch {
	case seen.failure != nil:
		return "its instances cannot be read", "make the instances readable first"
	case c.after.Preferred() == nil || c.before.Preferred() == nil:
		return "no version is served to rewrite its instances through", "first install a release that serves " + target
	case c.in.List != nil && seen.total == 0:
		return "", ""
	case !c.direct && (!c.before.Webhook || c.before.Version(target) == nil):
		return fmt.Sprintf("no conversion webhook knows both %s and %s", versions, target),
			fmt.Sprintf("first install a release that serves both %s and %s, and converts between them", versions, target)
	case stuck:
		return "some instances cannot be rewritten, as " + target + " rejects them on any write",
			"correct the instances that invalid-instance names first"
	}
	return "", ""
}

func (c *crdUpgrade) storageMigration(dropped []string, instances int) *StorageMigration {
	early := c.before.Webhook && c.before.Version(c.after.Storage.Name) != nil
	return &StorageMigration{
		Dropped: dropped, Target: c.after.Storage.Name, Resource: c.after.Resource(c.after.Preferred().Name),
		Serving: c.transitional(true, early), Retired: c.transitional(false, early), Early: early, Instances: instances,
	}
}

// transitional returns the release's CRD with every dropped version added back, because the old operator may use any
// of them. served says whether they stay served, and liveConversion whether to keep the live CRD's conversion.
func (c *crdUpgrade) transitional(served, liveConversion bool) *kube.Object {
	crd := c.after.Object.DeepCopy()
	spec := kube.Map(crd.Object, "spec")
	for _, version := range kube.Versions(c.before.Object) {
		if c.after.Version(kube.Field[string](version, "name")) == nil {
			version = runtime.DeepCopyJSON(version)
			version["storage"], version["served"] = false, served && kube.Field[bool](version, "served")
			spec["versions"] = append(kube.Field[[]any](spec, "versions"), version)
		}
	}
	if liveConversion {
		spec["conversion"] = runtime.DeepCopyJSON(kube.Map(c.before.Object.Object, "spec", "conversion"))
	}
	return crd
}
