package apply

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/release/plan"
)

// noObject is a resource version that no stored object has, since etcd gives its first write the revision 2.
// The server compares an apply's resource version only if the object exists, so an apply with this one can only create.
const noObject = "1"

// create writes an object that did not exist when the plan was made. All installations share one field manager, so
// the server would report no conflict between two of them. The resource version lets only the first one succeed.
func (r Runner) create(ctx context.Context, title string, c *plan.Change) error {
	version := noObject
	return cluster.RetryOnConflict(ctx, func() error {
		body := kube.WithOwnMetadata(c.Body())
		body.SetResourceVersion(version)
		err := r.RetryUntilServed(ctx, title, maybeOldSchema(c), func() error { return r.sendNew(ctx, c, body) })
		if !apierrors.IsConflict(err) {
			return err
		}
		found, readErr := r.Cluster.Get(ctx, c.At)
		if readErr != nil {
			return readErr
		}
		if found == nil { // The object is gone again, or the conflict was about a quota.
			version = noObject
			return err
		}
		next, lost := c.Contested(found)
		switch {
		case lost != nil:
			return lost
		case next.Shared:
			return r.write(ctx, title, next)
		case apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict):
			return c.Overtaken("was created by someone else")
		}
		version = found.GetResourceVersion()
		return err
	})
}

// sendNew sends the request that creates an object. The body is used for server-side apply.
func (r Runner) sendNew(ctx context.Context, c *plan.Change, body *kube.Object) (err error) {
	var answer cluster.Answer
	if c.Method() == merge.NoApply {
		answer, err = r.createWithoutApply(ctx, c)
	} else {
		// The apply is not forced, so an object that someone has created meanwhile keeps its values.
		answer, err = r.Cluster.Write().Apply(ctx, c.At, body, false)
	}
	if err == nil && c.Object.Type() == kube.Job {
		r.jobs.set(c.Object, jobEntry{existedAt: answer.Metadata.ResourceVersion})
	}
	return err
}
