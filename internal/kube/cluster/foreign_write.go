package cluster

import (
	"context"
	"net/http"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"

	"opgrade.dev/opgrade/internal/kube"
)

// ForeignWrite is a request exactly as another tool would send it.
type ForeignWrite struct {
	Manager string
	// Method is POST, PUT or PATCH.
	Method string
	// PatchType is set if the method is PATCH.
	PatchType types.PatchType
	Body      []byte
	// Force makes a server-side apply take over the fields that other managers own.
	Force bool
	// Strict makes the server refuse unknown fields. Otherwise it drops them with a warning.
	Strict bool
}

// DryRunForeign sends another tool's write as a dry run. It returns the object that the server would store, and the
// server's warnings.
func (c *Client) DryRunForeign(ctx context.Context, at kube.Address, w ForeignWrite) (*kube.Object, []string, error) {
	path, contentType := []string{at.Collection(), at.Name}, "application/json"
	switch w.Method {
	case http.MethodPost:
		path = path[:1]
	case http.MethodPatch:
		contentType = string(w.PatchType)
	}
	request := c.REST.Verb(w.Method).AbsPath(path...).Body(w.Body).
		Param("dryRun", metav1.DryRunAll).Param("fieldManager", w.Manager).
		SetHeader("Content-Type", contentType).SetHeader("Accept", "application/json")
	if w.PatchType == types.ApplyPatchType {
		request.Param("force", strconv.FormatBool(w.Force))
	}
	if w.Strict {
		request.Param("fieldValidation", metav1.FieldValidationStrict)
	}
	result, err := do(ctx, request)
	if err != nil {
		return nil, nil, withDenialAsForbidden(err)
	}
	var warnings []string
	for _, warning := range result.Warnings() {
		warnings = append(warnings, warning.Text)
	}
	stored := &kube.Object{}
	body, _ := result.Raw()
	return stored, warnings, json.Unmarshal(body, &stored.Object)
}
