package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
)

// NewVersion returns the API version to which the migration converts the instances of a kind, or "" if there is none.
func (m Migration) NewVersion(kind Kind) string {
	version := ""
	if rules := m.Rules.For(kind.GroupKind()); rules != nil {
		for _, conversion := range rules.Conversions("", m.Target.Version) {
			if to := conversion.Of(kind.GroupKind().WithVersion(version)); to.GroupKind() == kind.GroupKind() {
				version = to.Version
			}
		}
	}
	return version
}

// StoredAs returns the CRD's storage version, and whether instances may still be stored at another. The version is
// empty if the user may not read the CRD.
func (k Kind) StoredAs() (version string, others bool) {
	if k.definition == nil {
		return "", false
	}
	return k.definition.Storage.Name, len(k.definition.Stored) > 1
}

// withHiddenValues returns an instance with the values that only an older stored version shows. Without a conversion
// webhook, the API server leaves out of each answer the fields that the requested version lacks. Those are the fields
// that a conversion has to move, and a write at the new version would erase them.
func (s Selection) withHiddenValues(ctx context.Context, o *kube.Object) (*kube.Object, error) {
	if s.Kind.mirror == mirrorIfPossible { // Find was not allowed to read the CRD.
		return nil, errors.New("converting it could erase values that only an older API version shows, and you may " +
			"not read the CRD that lists those versions; ask for permission to get customresourcedefinitions")
	}
	definition := s.Kind.definition
	if definition == nil || definition.Webhook {
		return o, nil
	}
	current := definition.Version(s.Kind.Version)
	for _, older := range definition.Versions {
		if older == current || !definition.Stores(older.Name) || !crd.Compare(older, current).Erases {
			continue
		}
		if !older.Served {
			return nil, errors.New("it may be stored as " + older.Name + ", which is not served, so its old fields " +
				"cannot be read; serve that version again until the migration is done")
		}
		through := s
		through.Kind.Version = older.Name
		old, err := through.get(ctx, through.addressOf(o))
		if err != nil {
			return nil, err
		}
		o = o.DeepCopy()
		for _, path := range current.Erased(old.Object, older) {
			value, _ := path.Lookup(old.Object)
			parent, _ := path[:len(path)-1].Lookup(o.Object)
			if fields, ok := parent.(map[string]any); ok && !path.InStatus() && !older.IsDefault(path, value) {
				fields[path[len(path)-1].Key] = value
			}
		}
	}
	return o, nil
}

// RefuseNewKind returns an error if the rules would convert one of the planned live instances to another group or kind.
func (m Migration) RefuseNewKind(items Items) error {
	i := slices.IndexFunc(items, func(item Item) bool { return item.newKind })
	if i < 0 {
		return nil
	}
	first := items[i]
	steps := m.Origin.ConvertByExport(first.ID().GroupKind(), first.Decision.Version, m.Target.Version)
	return fmt.Errorf("%s: %s.\nNothing was written. To convert the instances:\n%s",
		first.ID(), first.Message, strings.Join(steps, "\n"))
}
