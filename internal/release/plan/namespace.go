package plan

import (
	"fmt"
	"maps"
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/merge"
)

// sharesNamespace reports whether live is a Namespace that has the label of another installation. The Namespace still
// counts as shared after that installation is uninstalled, because it keeps that installation's values.
func (d *Draft) sharesNamespace(live *kube.Object) bool {
	owner := kube.InstallationOf(live)
	if kube.TypeOf(live) != kube.Namespace || owner == "" || owner == d.in.Installation {
		return false
	}
	return slices.Contains(d.in.Others, owner) || d.in.Past.Applied && d.base[kube.IDOf(live)] != nil
}

// draftShared plans a Namespace or service account that another installation created first. Sharing it blocks neither.
func (d *Draft) draftShared(c *Change) {
	c.input.Base = d.base[c.Object]
	c.share(c.Live)
	d.After = append(d.After, c.Result.Merged)
	for _, edit := range c.Result.Edits {
		if edit.New != nil {
			d.notes = append(d.notes, fmt.Sprintf(
				"%s is shared with the installation %s, so its %s stays as it is, although the release has another value.",
				c.Object, kube.InstallationOf(c.Live), edit.Path))
		}
	}
	if len(c.Result.Diffs) > 0 {
		d.Changes = append(d.Changes, c)
	}
}

// share turns c into an update of an object that continues to belong to another installation. The update sets the
// labels and annotations that nobody else has set. It removes none, because the other installation may need them.
func (c *Change) share(live *kube.Object) {
	shipped := c.input.New.DeepCopy()
	delete(kube.Map(shipped.Object, "metadata", "labels"), kube.InstallationLabel)
	base := &kube.Object{}
	base.SetGroupVersionKind(shipped.GroupVersionKind())
	base.SetNamespace(shipped.GetNamespace())
	base.SetName(shipped.GetName())
	if c.input.Base != nil {
		base.SetLabels(withKeysOf(shipped.GetLabels(), c.input.Base.GetLabels()))
		base.SetAnnotations(withKeysOf(shipped.GetAnnotations(), c.input.Base.GetAnnotations()))
	}
	c.Action, c.Live, c.Shared = Update, live, true
	c.Result = merge.Merge(merge.Input{Base: base, Live: live, New: shipped, Installation: kube.InstallationOf(live)})
	c.Result.Managers = nil
}

// withKeysOf deletes the entries of values whose key is not in keys, and returns values.
func withKeysOf(keys, values map[string]string) map[string]string {
	maps.DeleteFunc(values, func(key, _ string) bool {
		_, found := keys[key]
		return !found
	})
	return values
}
