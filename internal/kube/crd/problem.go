package crd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"opgrade.dev/opgrade/internal/kube"
)

// Problem is one reason why the API server would reject an instance.
type Problem struct {
	// Path is the location of the invalid value. It is empty if the problem concerns the whole instance.
	Path Path
	// Reason names the violated constraint. It never quotes the instance's value, which may be secret.
	Reason string
	// AnyWrite is true if the server rejects even an update that leaves the value unchanged.
	AnyWrite bool
	// StatusWrite is true if an update that leaves the value unchanged is rejected only on the status subresource.
	StatusWrite bool
}

// OutOfRange reports whether the problem is a number that is too large for its format. Kubernetes 1.34 accepts such a
// number, but later versions may not.
func (p Problem) OutOfRange() bool {
	return p.Reason == "must be of type integer with format int32" ||
		p.Reason == "must be of type number with format float"
}

// String gives the path and the reason.
func (p Problem) String() string {
	if len(p.Path) == 0 {
		return p.Reason
	}
	return p.Path.String() + ": " + p.Reason
}

// Refusals returns the unknown fields and invalid values for which the server would reject creating o with strict field
// validation. It replaces a dry run while the CRD is not yet in the cluster.
func (d *Definition) Refusals(ctx context.Context, o *kube.Object) []Problem {
	name := o.GroupVersionKind().Version
	if !d.Serves(name) {
		reason := fmt.Sprintf("%s does not serve version %s", d.Name(), name)
		return []Problem{{Path: Path{{Key: "apiVersion"}}, Reason: reason}}
	}
	version := d.Version(name)
	var problems []Problem
	for _, path := range version.Erased(o.Object, version) {
		if path[len(path)-1].Kind == Unknown { // The other paths are nulls, which the server drops silently.
			problems = append(problems, Problem{Path: path, Reason: "unknown field"})
		}
	}
	decoded := version.Decoded(o.Object)
	delete(decoded, "status")
	if compiled := version.validators(); compiled.err == nil {
		problems = append(problems, version.explain(compiled.create(ctx, decoded), decoded)...)
	}
	slices.SortFunc(problems, func(a, b Problem) int { return cmp.Compare(a.String(), b.String()) })
	return problems
}

// explain converts the server's validation errors to Problems.
func (v *Version) explain(errs field.ErrorList, instance map[string]any) []Problem {
	var problems []Problem
	for _, err := range errs {
		path, reason := describe(err)
		problems = append(problems, Problem{Path: parsePath(path, instance, v.schema), Reason: reason})
	}
	return problems
}

// describe extracts the path and the reason from a validation error, without the parts that can quote a value.
func describe(err *field.Error) (path, reason string) {
	path, reason = err.Field, err.Detail
	if path == "<nil>" {
		path = ""
		// Errors about anyOf, oneOf, allOf, not and number formats carry their path in the text.
		quoted, bad := strconv.QuotedPrefix(reason)
		if bad == nil && strings.HasPrefix(reason[len(quoted):], " must ") {
			path, _ = strconv.Unquote(quoted)
			return strings.TrimPrefix(path, "."), reason[len(quoted)+1:]
		}
		if format, ok := strings.CutPrefix(reason, "Checked value "); ok {
			reason, path, _ = strings.Cut(format, " in ")
			return path, reason
		}
	}
	if _, rule, ok := strings.Cut(reason, " evaluating rule: "); ok {
		return path, "cannot evaluate rule: " + rule
	}
	if _, constraint, ok := strings.Cut(reason, " in body "); ok {
		reason = constraint
	}
	if err.Type == field.ErrorTypeTypeInvalid {
		reason, _, _ = strings.Cut(reason, ": ")
	}
	return path, cmp.Or(reason, strings.ToLower(err.Type.String()))
}
