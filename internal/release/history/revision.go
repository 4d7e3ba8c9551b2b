// Package history stores an installation's revisions in Secrets, and its lock in a Lease.
// Start reading at Store, which reads and writes revisions, and at State, which is what a plan needs of them.
package history

import (
	"slices"
	"time"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/types"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/overlay"
)

// Status is how far a revision got.
type Status string

// These are the statuses. A pending revision is being applied, or its run was interrupted.
const (
	Pending   Status = "pending"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
)

// Revision is one recorded apply of an installation. Its objects are in its Content.
type Revision struct {
	Installation string         `json:"installation"`
	Number       int            `json:"revision"`
	Status       Status         `json:"status"`
	Operation    plan.Operation `json:"operation"`
	Version      string         `json:"version,omitempty"`
	Source       string         `json:"source,omitempty"`
	Time         time.Time      `json:"time"`
	// Package is set if the release was a bundle.
	Package string `json:"package,omitempty"`
	// CSV is the name of the bundle's ClusterServiceVersion, which distinguishes rebuilds of one version. Older
	// revisions lack it.
	CSV string `json:"csv,omitempty"`
	// Origin says where to look for newer versions. Older revisions lack it.
	Origin source.Origin `json:"origin,omitzero"`
	// Requires is what the bundle needs of other operators. Older revisions lack it.
	Requires *source.Dependencies `json:"requires,omitempty"`
	// Digest is the digest of the release.
	Digest string `json:"digest"`
	// Restores is the revision that a rollback returns to.
	Restores int `json:"restores,omitempty"`
	// Cause is set if a policy made the revision.
	Cause Cause `json:"cause,omitzero"`
	// Rewrites reports that the revision migrates or restores instances, and so has saved copies of them.
	Rewrites bool `json:"rewrites,omitempty"`
	// Error says why a revision failed.
	Error string `json:"error,omitempty"`

	// Admitted has hashes of the edited images and of the values that admission control changed, as plan.Admitted
	// computed them just after the revision was applied. It is nil if they are unknown.
	Admitted []string `json:"-"`
	// Images are the container images of the revision's objects. Older revisions lack them.
	Images []string `json:"-"`

	// unreadable is set if the stored revision is damaged, or has a newer format than this program reads.
	unreadable error
}

// Cause records what a policy acted on. The controller uses it to know what it has already tried, even after a
// restart.
type Cause struct {
	// Policy identifies one generation of one policy.
	Policy string `json:"policy"`
	CSV    string `json:"csv"`
	// Channel is a digest of the catalog's upgrade graph.
	Channel string `json:"channel"`
	// Bundle is a digest of the bundle as it was published.
	Bundle string `json:"bundle"`
	// Fields names those of registry, patches and skip that the policy set, separated by spaces.
	Fields string `json:"fields,omitempty"`
}

// Content is what a revision keeps besides its summary.
type Content struct {
	// Objects are the release as it was shipped.
	Objects []*kube.Object `json:"objects"`
	// Namespace is the namespace that was given to the objects that named none.
	Namespace string       `json:"namespace,omitempty"`
	Mirrors   kube.Mirrors `json:"mirrors,omitempty"`
	// WatchNamespaces are the target namespaces that a bundle was rendered with.
	WatchNamespaces []string `json:"watchNamespaces,omitempty"`
	// Config is the subscription.config of a policy that a bundle was rendered with.
	Config *olm.SubscriptionConfig `json:"config,omitempty"`
	// Overlay is the user's patches and skips, which Objects already reflect.
	Overlay overlay.Overlay `json:"overlay,omitzero"`
	// Edits lists the edits that the plan kept.
	Edits []plan.Mark `json:"edits,omitempty"`
	// GuessedFields lists the fields of Objects whose values had to be inferred.
	GuessedFields []plan.Mark `json:"doubts,omitempty"`
	// Agreed lists the fields that already had their new value before this revision was applied.
	Agreed []plan.Mark `json:"agreed,omitempty"`
	// Mismatched reports that the plan found another release than the base in the cluster.
	Mismatched bool `json:"mismatched,omitempty"`
	// Preexisting lists the objects that existed in the cluster before a release first shipped them.
	Preexisting []kube.ID `json:"preexisting,omitempty"`
	// Retained are objects of earlier releases that were dropped but not deleted.
	Retained []*kube.Object `json:"retained,omitempty"`
	// Saved are copies of the live objects that the plan recreates. They preserve the edits if the run is killed
	// between the delete and the create.
	Saved []*kube.Object `json:"saved,omitempty"`
	// Behind holds the version of each instance that a migration skipped and that does not record its own version. The
	// version is "" if it is unknown.
	Behind map[types.UID]string `json:"behind,omitempty"`
	// Transitional are the temporary CRDs that the plan installs while it migrates their instances.
	Transitional []*kube.Object `json:"transitional,omitempty"`
	// Retires is the namespace and name of the Helm release that the revision adopts.
	Retires string `json:"retires,omitempty"`
}

// Log is an installation's revisions, oldest first.
type Log []Revision

// Last returns the newest revision, or a zero Revision if there is none.
func (l Log) Last() Revision {
	if len(l) == 0 {
		return Revision{}
	}
	return l[len(l)-1]
}

// Current returns the base, which is the last succeeded revision, and the pending and failed revisions after it.
func (l Log) Current() (base *Revision, attempts Log) {
	for i, r := range slices.Backward(l) {
		if r.Status == Succeeded {
			return &l[i], l[i+1:]
		}
	}
	return nil, l
}

// Same reports whether no revision has been added or finished between two readings.
func (l Log) Same(other Log) bool {
	a, b := l.Last(), other.Last()
	return a.Number == b.Number && a.Status == b.Status && a.Time.Equal(b.Time)
}

// Keep is how many revisions are kept.
const Keep = 10

// Surplus returns the oldest revisions to delete so that Keep remain. The last succeeded revision is never among them.
// Neither is a later unfinished revision that has saved instances or is the last one that tried to apply its release,
// because only that revision says what may have been written.
func (l Log) Surplus() Log {
	base, _ := l.Current()
	var surplus Log
	for i, r := range l {
		repeated := slices.ContainsFunc(l[i+1:], func(later Revision) bool { return later.Digest == r.Digest })
		needless := base != nil && r.Number < base.Number || r.Status != Succeeded && repeated && !r.Rewrites
		if needless && len(l)-len(surplus) > Keep {
			surplus = append(surplus, r)
		}
	}
	return surplus
}
