package merge

import (
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"opgrade.dev/opgrade/internal/kube"
)

// Origin says how a live value got there, as far as its field managers tell.
type Origin int

const (
	// Edited is a value that a person or a controller set, or whose managers reveal nothing.
	Edited Origin = iota
	// Applied is a value that only opgrade owns.
	Applied
	// Deployed is a value that is owned by a tool which applies whole manifests, such as Helm or kubectl apply.
	Deployed
	// Restored is a value that came with a copy of the object. Who set it in the original is unknown.
	Restored
)

// origin classifies the live value at n.
func (m *merger) origin(n node) Origin {
	holders := m.owners.of(n.managed)
	restored := func(o fieldOwner) bool { return o.Subresource == "" && slices.Contains(m.restorers, o.Manager) }
	switch {
	case n.live.value == nil:
		return Edited
	case !m.owners.tracked() && kube.InstallationOf(m.Live) != "":
		return Restored // opgrade's own apply would have left an entry.
	case len(holders) == 0, slices.ContainsFunc(holders, func(o fieldOwner) bool { return !o.installs() && !restored(o) }):
		return Edited
	case holders.onlyOurs():
		return Applied
	case slices.ContainsFunc(holders, restored):
		return Restored
	}
	return Deployed
}

// restorers returns the managers that created the object from a copy. Such a manager owns the installation's label,
// which otherwise only opgrade sets. Velero is also recognised by name, for objects that never had the label.
func (all fieldOwners) restorers() []string {
	label := fieldpath.MakePathOrDie("metadata", "labels", kube.InstallationLabel)
	var names []string
	for _, o := range all {
		if o.Manager != kube.Manager && o.fields.Has(label) || strings.HasPrefix(o.Manager, "velero") {
			names = append(names, o.Manager)
		}
	}
	return names
}

// isKnownEdit reports whether a revision has recorded an edit at, above or below n.
func (m *merger) isKnownEdit(n node) bool {
	return slices.ContainsFunc(m.KnownEdits, func(path string) bool {
		return within(path, n.path) || within(n.path, path)
	})
}

// retagged reports whether the live value has an image whose tag or digest differs from those that the base and the
// unfinished revisions have there.
func (n node) retagged() bool {
	shipped := imagesIn(n.place, n.base)
	for _, attempt := range n.attempts {
		shipped = append(shipped, imagesIn(n.place, attempt)...)
	}
	return len(shipped) > 0 && slices.ContainsFunc(imagesIn(n.place, n.live), func(image string) bool {
		return !slices.ContainsFunc(shipped, func(other string) bool { return mayBeSameBuild(image, other) })
	})
}

// mayBeSameBuild reports whether two images can be the same. It ignores what admission webhooks commonly do to an
// image, which is to move it to a mirror or to resolve its tag to a digest.
func mayBeSameBuild(a, b string) bool {
	_, digestA, _ := strings.Cut(a, "@")
	_, digestB, _ := strings.Cut(b, "@")
	differ := func(x, y string) bool { return x != "" && y != "" && x != y }
	return !differ(digestA, digestB) && !differ(kube.ImageTag(a), kube.ImageTag(b))
}
