package plan

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
)

// Contested decides what to do about a create whose object has appeared since the plan was made. It returns c itself
// if the create may go ahead, and an update for a Namespace that must be shared. It fails if another installation or
// tool manages the object.
func (c *Change) Contested(found *kube.Object) (*Change, error) {
	if c.mustShare(found) {
		shared := *c
		shared.share(found)
		return &shared, nil
	}
	if other := c.newOwner(nil, found); other != "" {
		return nil, c.Overtaken("was created by " + other)
	}
	return c, nil
}

// mustShare reports whether fresh is a Namespace that another installation has taken since the plan was made.
func (c *Change) mustShare(fresh *kube.Object) bool {
	other := kube.InstallationOf(fresh)
	return c.Object.Type() == kube.Namespace && other != "" && other != c.input.Installation &&
		(c.Live == nil || other != kube.InstallationOf(c.Live))
}

// newOwner returns the name of the installation or tool that has taken over an object since the plan was made, or "".
// planned is the object as the plan saw it, which is nil for a create, and fresh is the object as it is now.
func (c *Change) newOwner(planned, fresh *kube.Object) string {
	installation := kube.InstallationOf(fresh)
	if installation != "" && (planned == nil || installation != kube.InstallationOf(planned)) {
		if installation == c.input.Installation {
			return "" // This run has written the object, and the server's answer was lost.
		}
		return "the installation " + installation
	}
	other, owned := c.toolOf(fresh)
	if owned && planned != nil {
		before, _ := c.toolOf(planned)
		owned = other.Tool != before.Tool || other.Name != before.Name
	}
	if !owned {
		return ""
	}
	return other.Tool
}

// toolOf returns the tool other than opgrade that manages live.
func (c *Change) toolOf(live *kube.Object) (owner.Owner, bool) {
	other, owned := owner.Of(live, c.input.New, nil)
	return other, owned && (other.Tool != owner.OLM || !c.partOfOLM)
}

// installsOLM reports whether the release is OLM itself. OLM labels some of its own objects as it labels those of an
// operator, and these labels must not count as another owner's.
func (d *Draft) installsOLM() bool {
	return d.newCRDs[schema.ParseGroupKind(string(kube.CSV))] != nil
}
