package bundle

import (
	"slices"

	"opgrade.dev/opgrade/internal/kube"
)

// OLM gives roles and webhook configurations generated names, so two bundles may ask for the same one. opgrade uses
// the plain name where it can, which keeps it the same in every version, and a longer one where the plain one is taken.

// choose returns the objects under their plain names, or else the same objects under their longer names. An
// installation that has the longer names keeps them.
func (r *renderer) choose(plain, longer []*kube.Object) ([]*kube.Object, error) {
	if slices.ContainsFunc(longer, r.installed) {
		return longer, nil
	}
	if r.Taken == nil {
		return plain, nil
	}
	for _, o := range plain {
		if taken, err := r.Taken(kube.IDOf(o), r.pkg); taken || err != nil {
			return longer, err
		}
	}
	return plain, nil
}

func (r *renderer) installed(o *kube.Object) bool { return r.Installed[kube.IDOf(o)] != nil }

// operator returns the part of the CSV's name that is the same in every version.
func (c *csv) operator() string {
	name, _ := SplitName(c.Metadata.Name)
	return name
}
