// Package history stores an installation's revisions, its backups and its lock.
package history

import (
	"slices"
	"time"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/types"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
)

// Status is how far a revision got.
type Status string

// The statuses. A pending revision is being applied, or its run was cut off.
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
	// CSV names the bundle. It tells the rebuilds of one version apart, and older revisions lack it.
	CSV string `json:"csv,omitempty"`
	// Digest is the release's.
	Digest string `json:"digest"`
	// Restores is the revision that a rollback returns to.
	Restores int `json:"restores,omitempty"`
	// Cause is set if a policy made the revision.
	Cause Cause `json:"cause,omitzero"`
	// Rewrites says that the revision migrates or restores instances, and so has a Journal.
	Rewrites bool `json:"rewrites,omitempty"`
	// Error says why a revision failed.
	Error string `json:"error,omitempty"`

	// Admitted has a fingerprint of each value that admission changed as the revision was written. It is nil if unknown.
	Admitted []string `json:"-"`
	// Images are the container images of the revision's objects. Older revisions lack them.
	Images []string `json:"-"`

	// unreadable is set if the record is damaged, or of a later format.
	unreadable error
}

// Cause is what a policy acted on. With it, the controller knows what it has tried, also after a restart.
type Cause struct {
	// Policy identifies one generation of one policy.
	Policy string `json:"policy"`
	CSV    string `json:"csv"`
	// Channel and Bundle are digests of the catalog's upgrade graph, and of the bundle as it was published.
	Channel string `json:"channel"`
	Bundle  string `json:"bundle"`
}

// Content is what a revision keeps besides its summary.
type Content struct {
	// Objects are the release as it was shipped.
	Objects []*kube.Object `json:"objects"`
	// Namespace is where objects that named none went.
	Namespace string       `json:"namespace,omitempty"`
	Mirrors   kube.Mirrors `json:"mirrors,omitempty"`
	// WatchNamespaces are the targets that a bundle was given.
	WatchNamespaces []string `json:"watchNamespaces,omitempty"`
	// Config is the subscription.config of a policy that a bundle was rendered with.
	Config *olm.SubscriptionConfig `json:"config,omitempty"`
	// Edits are the edits that the plan knew of, and Doubts the places where Objects are a guess.
	Edits         []plan.Mark `json:"edits,omitempty"`
	GuessedFields []plan.Mark `json:"doubts,omitempty"`
	// Agreed is where someone had made this revision's change before it.
	Agreed []plan.Mark `json:"agreed,omitempty"`
	// Mismatched says that the plan found the cluster to hold another release than the base.
	Mismatched bool `json:"mismatched,omitempty"`
	// Preexisting are the objects that were there before an upgrade began to ship them.
	Preexisting []kube.ID `json:"preexisting,omitempty"`
	// Retained are objects of earlier releases that were dropped but not deleted.
	Retained []*kube.Object `json:"retained,omitempty"`
	// Saved are the live objects that the plan recreates, so that their edits outlast a kill in between.
	Saved []*kube.Object `json:"saved,omitempty"`
	// Behind has the version of each instance that records none, and that a migration has left behind. It is "" if unknown.
	Behind map[types.UID]string `json:"behind,omitempty"`
	// Transitional are the forms that the plan gives CRDs on their way to the release's.
	Transitional []*kube.Object `json:"transitional,omitempty"`
}

// Log is an installation's revisions, oldest first.
type Log []Revision

// Last returns the newest revision, or the zero one.
func (l Log) Last() Revision {
	if len(l) == 0 {
		return Revision{}
	}
	return l[len(l)-1]
}

// Current returns the base, which is the last succeeded revision, and the attempts after it.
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

// Surplus returns the oldest revisions past Keep. It spares the base, and any attempt since that is the
// last to have tried its release or has saved instances, as only that says what it may have written.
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
