package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/health"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/release/merge"
)

// label returns the value of the installation's label, or "" for a Helm release, whose objects get none.
func (d *Draft) label() string {
	if d.in.Helm != nil {
		return ""
	}
	return d.in.Installation
}

// labelled returns an object as it is created.
func (d *Draft) labelled(o *kube.Object) *kube.Object {
	if d.in.Helm != nil {
		return o
	}
	return merge.Labelled(o, d.in.Installation)
}

// owns reports whether a live object belongs to the installation. The objects in a chart's crds/ folder carry no
// marks, so they belong to a Helm release if it has shipped them and nobody else has marked them.
func (d *Draft) owns(live *kube.Object) bool {
	if d.in.Helm == nil {
		return kube.InstallationOf(live) == d.in.Installation
	}
	if !unmarked(live) {
		return d.in.Helm.HasHelmMarks(live)
	}
	shipped := d.shippedBefore(kube.IDOf(live))
	return shipped != nil && unmarked(shipped) && kube.InstallationOf(live) == ""
}

func unmarked(o *kube.Object) bool { return owner.HelmRelease(o) == "" }

// shippedBefore returns an object as an earlier revision shipped it, or nil.
func (d *Draft) shippedBefore(id kube.ID) *kube.Object {
	shipped := cmp.Or(d.base[id], d.in.Past.Retained[id])
	for _, attempt := range d.in.Past.Attempts {
		shipped = cmp.Or(shipped, attempt[id])
	}
	return shipped
}

func isHelmMark(path string) bool {
	return strings.HasPrefix(path, "metadata.") &&
		slices.ContainsFunc(owner.HelmMarks(), func(key string) bool { return strings.HasSuffix(path, `["`+key+`"]`) })
}

// ownerBesidesHelm returns the tool, installation or other Helm release that manages an object of a Helm release. It
// leaves Flux and OLM v1 to drivenByOthers.
func (d *Draft) ownerBesidesHelm(live, shipped *kube.Object) (owner.Owner, bool) {
	if _, driven := owner.HelmDriver(live); driven {
		return owner.Owner{}, false
	}
	if name := kube.InstallationOf(live); name != "" {
		return owner.Owner{Tool: kube.Manager, Name: name}, true
	}
	if other, marked := owner.HelmReleaseOf(live); marked && !d.in.Helm.HasHelmMarks(live) {
		other.Marks = owner.HelmMarks()
		return other, true
	}
	if shipped = d.in.Helm.WithHelmMarks(shipped); d.owns(live) {
		return d.returnedOwner(live, shipped)
	}
	return owner.Of(live, shipped, nil)
}

// helmFindings runs the checks that apply only to a Helm release.
func (d *Draft) helmFindings() []check.Finding {
	if d.in.Helm == nil {
		return nil
	}
	if driven := d.drivenByOthers(); driven != nil {
		return driven
	}
	return slices.Concat(d.notInRelease(), d.editsThatHelmUndoes())
}

// drivenByOthers blocks the upgrade of a release that a controller upgrades, because it would undo the upgrade.
func (d *Draft) drivenByOthers() []check.Finding {
	var driver owner.Owner
	var objects []kube.ID
	for _, id := range slices.SortedFunc(maps.Keys(d.in.Live), kube.ID.Compare) {
		live := d.in.Live[id]
		ships := slices.ContainsFunc(d.After, func(o *kube.Object) bool { return !unmarked(o) && kube.IDOf(o) == id })
		if found, driven := owner.HelmDriver(live); driven && (ships || d.in.Helm.HasHelmMarks(live)) {
			driver, objects = found, append(objects, id)
		}
	}
	if objects == nil {
		return nil
	}
	f := check.ManagedBy(driver, objects, false)
	f.Message += ", which would undo this upgrade"
	f.Fix = fmt.Sprintf("change the chart's version or the values in the HelmRelease %s/%s; "+
		"if Flux no longer runs it, remove the labels helm.toolkit.fluxcd.io/* from these objects",
		driver.Namespace, driver.Name)
	if driver.Tool == owner.OLMv1 {
		f.Fix = "change spec.source.catalog.version in the ClusterExtension " + driver.Name
	}
	return []check.Finding{f}
}

// notInRelease blocks the takeover of objects that nothing manages, as Helm does, because `helm uninstall` would
// then delete them. An upgrade takes CRDs over regardless, since those from a chart's crds/ folder have no marks.
func (d *Draft) notInRelease() []check.Finding {
	foreign := slices.Concat(slices.Collect(maps.Values(d.foreign))...)
	var objects []kube.ID
	for _, o := range d.in.Release.Objects {
		id, live := kube.IDOf(o), d.in.Live[kube.IDOf(o)]
		if live != nil && unmarked(live) && !unmarked(o) && d.shippedBefore(id) == nil &&
			(id.Type() != kube.CRD || d.base == nil) && !slices.Contains(foreign, id) {
			objects = append(objects, id)
		}
	}
	if objects == nil || d.in.Adopt {
		return nil
	}
	return []check.Finding{check.Finding{
		ID: check.NewID(check.ForeignOwner, "unmarked"), Check: check.ForeignOwner, Severity: check.Block, Final: true,
		Message: "these objects exist, and are not part of the Helm release " + d.in.Helm.Name,
		Fix:     "pass --take-ownership to add them to the release, after which `helm uninstall` deletes them",
	}.About(objects...)}
}

// editsThatHelmUndoes warns of the kept edits that the next plain `helm upgrade` would revert or fail on. Helm leaves
// an added field alone, unless it is in a list that is written as a whole, or in an object that the plan creates anew.
func (d *Draft) editsThatHelmUndoes() []check.Finding {
	f := check.Finding{
		ID: check.NewID(check.HelmEdit), Check: check.HelmEdit, Severity: check.Warn,
		Message: "these edits are kept now, but a plain `helm upgrade` or `helm rollback` would undo them or fail on them",
		Fix:     "move them into the chart's values, or always upgrade with `opgrade helm upgrade`",
	}
	templated := kube.Index(d.in.Release.Only(func(o *kube.Object) bool { return !unmarked(o) }).Objects)
	var objects []kube.ID
	for _, edit := range d.edits {
		helmOwns := edit.New != nil || edit.enclosed || edit.carried || d.changeOf(edit.Object, Recreate) != nil
		if edit.Outcome == merge.Kept && templated[edit.Object] != nil && helmOwns {
			objects, f.Details = append(objects, edit.Object), append(f.Details, "edited: "+edit.ID)
		}
	}
	if objects == nil {
		return nil
	}
	return []check.Finding{f.About(slices.Compact(objects)...)}
}

// splitDefinitions returns the steps that must precede a chart's first hooks, and the writes of Namespaces and CRDs
// that remain. A hook may need the release's namespace and the CRDs in crds/, so those come first, unless the update
// of a CRD has to wait for a migration.
func (d *Draft) splitDefinitions(e Evidence) (beforeHooks []Step, remaining []*Change) {
	var early []*Change
	var crds []Target
	migrates := len(e.Schedule.First)+len(e.Schedule.TransitionalCRDs) > 0
	for _, c := range d.definitions(e.Schedule) {
		if len(e.PreHooks) == 0 || !unmarked(c.Shipped()) || c.Action != Create && migrates {
			remaining = append(remaining, c)
			continue
		}
		if early = append(early, c); c.Object.Type() == kube.CRD {
			crds = append(crds, Target{At: c.At, Health: health.Of})
		}
	}
	return slices.Concat(WriteStep("Apply crds/", early), vital(WaitStep("Wait for crds/", crds))), remaining
}
