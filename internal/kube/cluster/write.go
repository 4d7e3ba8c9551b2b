package cluster

import (
	"context"
	"encoding/json"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"opgrade.dev/opgrade/internal/kube"
)

// Answer is the server's response to a write.
type Answer struct {
	// Metadata is the object's metadata after the write. The rest of the object is not requested, because a CRD can be
	// a megabyte in size.
	Metadata metav1.ObjectMeta `json:"metadata"`
	Warnings []string          `json:"-"`
}

// Writer writes objects as its client's field manager. Unknown fields are refused. It retries as Retry does.
type Writer struct {
	rest    rest.Interface
	manager string
	dryRun  bool
	// validation is the request's fieldValidation.
	validation string
}

// Write returns a Writer whose writes take effect.
func (c *Client) Write() Writer {
	return Writer{rest: c.REST, manager: c.Manager, validation: metav1.FieldValidationStrict}
}

// DryRun returns a Writer whose writes the server checks and then discards.
func (c *Client) DryRun() Writer {
	w := c.Write()
	w.dryRun = true
	return w
}

// Apply sends o as a server-side apply. If force is true, it takes over fields that other managers own. Otherwise such
// fields cause a conflict.
func (w Writer) Apply(ctx context.Context, at kube.Address, o *kube.Object, force bool) (Answer, error) {
	// An apply always refuses unknown fields. Any other setting only makes the server parse the body a second time to
	// look for repeated keys, which an encoded map cannot have. For a large CRD that is a third of the request's cost.
	w.validation = metav1.FieldValidationIgnore
	request := w.rest.Patch(types.ApplyPatchType).AbsPath(at.Collection(), at.Name)
	return w.send(ctx, request.Param("force", strconv.FormatBool(force)), o.Object)
}

// Create creates o.
func (w Writer) Create(ctx context.Context, at kube.Address, o *kube.Object) (Answer, error) {
	return w.send(ctx, w.rest.Post().AbsPath(at.Collection()).SetHeader("Content-Type", "application/json"), o.Object)
}

// Patch sends a JSON merge patch.
func (w Writer) Patch(ctx context.Context, at kube.Address, patch any) (Answer, error) {
	return w.send(ctx, w.rest.Patch(types.MergePatchType).AbsPath(at.Collection(), at.Name), patch)
}

// PatchStatus sends a JSON merge patch to the status subresource.
func (w Writer) PatchStatus(ctx context.Context, at kube.Address, patch any) (Answer, error) {
	return w.send(ctx, w.rest.Patch(types.MergePatchType).AbsPath(at.Collection(), at.Name, "status"), patch)
}

// Replace updates the live object to o. It fails with a conflict if o's resource version is out of date.
func (w Writer) Replace(ctx context.Context, at kube.Address, o *kube.Object) (Answer, error) {
	request := w.rest.Put().AbsPath(at.Collection(), at.Name).SetHeader("Content-Type", "application/json")
	return w.send(ctx, request, o.Object)
}

// Delete deletes an object if it meets the preconditions. Dependents are deleted in the background.
func (w Writer) Delete(ctx context.Context, at kube.Address, only metav1.Preconditions) error {
	options := metav1.DeleteOptions{Preconditions: &only, PropagationPolicy: new(metav1.DeletePropagationBackground)}
	if w.dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	body, err := json.Marshal(options)
	if err != nil {
		return err
	}
	request := w.rest.Delete().AbsPath(at.Collection(), at.Name).SetHeader("Content-Type", "application/json")
	if w.dryRun {
		request.Param("dryRun", metav1.DryRunAll) // For audit logs and proxies; the server reads the body.
	}
	return withDenialAsForbidden(Retry(ctx, func() error { return request.Body(body).Do(ctx).Error() }))
}

func (w Writer) send(ctx context.Context, request *rest.Request, content any) (Answer, error) {
	body, err := json.Marshal(content)
	if err != nil {
		return Answer{}, err
	}
	if w.dryRun {
		request.Param("dryRun", metav1.DryRunAll)
	}
	request.Param("fieldManager", w.manager).Param("fieldValidation", w.validation).
		SetHeader("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json").Body(body)
	result, err := do(ctx, request)
	var answer Answer
	for _, warning := range result.Warnings() {
		answer.Warnings = append(answer.Warnings, warning.Text)
	}
	if err != nil {
		return answer, withDenialAsForbidden(err)
	}
	body, _ = result.Raw()
	return answer, json.Unmarshal(body, &answer)
}
