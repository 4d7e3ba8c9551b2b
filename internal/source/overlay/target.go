package overlay

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
)

// Target selects objects of a release. An empty Group or Namespace matches any.
type Target struct {
	Group string `json:"group,omitempty"`
	// Kind is compared without regard to case.
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	// Name may hold the wildcard *. An empty Name matches every object of the kind.
	Name string `json:"name,omitempty"`
}

// ParseTarget parses KIND/NAME or KIND/NAMESPACE/NAME, which is how a plan names objects. KIND may end in .GROUP.
func ParseTarget(text string) (Target, error) {
	parts := strings.Split(text, "/")
	if len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") || strings.ContainsAny(text, ", ") {
		return Target{}, fmt.Errorf("%q does not name an object; write KIND/NAME, as in ServiceMonitor/metrics", text)
	}
	t := Target{Name: parts[len(parts)-1]}
	t.Kind, t.Group, _ = strings.Cut(parts[0], ".")
	if len(parts) == 3 {
		t.Namespace = parts[1]
	}
	return t, nil
}

// String returns the target in the form that ParseTarget reads.
func (t Target) String() string {
	id := kube.ID{Group: t.Group, Kind: t.Kind, Namespace: t.Namespace, Name: t.Name}
	if id.Name == "" {
		id.Name = "*"
	}
	id.Kind = string(id.Type())
	return id.String()
}

// Selects reports whether the target matches an object. An object that names no namespace yet matches any.
func (t Target) Selects(o *kube.Object) bool {
	id := kube.IDOf(o)
	named, _ := path.Match(t.Name, id.Name) // A malformed pattern matches nothing, which Apply reports.
	return strings.EqualFold(t.Kind, id.Kind) && (named || t.Name == "") &&
		(t.Group == "" || t.Group == id.Group) &&
		(t.Namespace == "" || id.Namespace == "" || t.Namespace == id.Namespace)
}
