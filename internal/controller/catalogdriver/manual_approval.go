package catalogdriver

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
)

// These annotations on a policy store a Grant.
const (
	csvAnnotation      = "opgrade.dev/approved-csv"
	digestAnnotation   = "opgrade.dev/approved-digest"
	acceptedAnnotation = "opgrade.dev/approved-findings"
)

// Grant is a person's approval of one plan.
type Grant struct {
	CSV, Digest string
	// Accepted holds the IDs of the blocks that the person accepted.
	Accepted []string
}

func grantOf(o *kube.Object) Grant {
	annotations := o.GetAnnotations()
	grant := Grant{CSV: annotations[csvAnnotation], Digest: annotations[digestAnnotation]}
	// If the annotation cannot be parsed, no findings are accepted.
	_ = json.Unmarshal([]byte(annotations[acceptedAnnotation]), &grant.Accepted)
	return grant
}

// Approve records a person's approval in the policy's annotations. The controller then applies the plan if it still
// has the approved digest.
func Approve(ctx context.Context, client *cluster.Client, p *policy.Policy, grant Grant) error {
	if earlier := grantOf(p.Object); earlier.Digest == grant.Digest {
		grant.Accepted = slices.Concat(earlier.Accepted, grant.Accepted)
	}
	annotations := map[string]any{csvAnnotation: grant.CSV, digestAnnotation: grant.Digest, acceptedAnnotation: nil}
	if len(grant.Accepted) > 0 {
		accepted, _ := json.Marshal(grant.Accepted) // Encoding strings cannot fail.
		annotations[acceptedAnnotation] = string(accepted)
	}
	at := kube.Address{ID: kube.IDOf(p.Object), Version: p.Key.Group.Kind().Version, Resource: v1alpha1.Resource}
	patch := map[string]any{"metadata": map[string]any{"uid": p.Object.GetUID(), "annotations": annotations}}
	if _, err := client.Write().Patch(ctx, at, patch); err != nil {
		return fmt.Errorf("annotating %s: %w", at.ID, err)
	}
	return nil
}
