package check_test

import (
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestOwnersFindingCountsAllAndListsTheFirst(t *testing.T) {
	t.Parallel()
	f := check.ManagedBy(owner.Owner{Tool: "Helm"}, make([]kube.ID, check.MaxObjects+1), false)
	expect.Equal(t, []int{f.Count, len(f.Objects)}, []int{check.MaxObjects + 1, check.MaxObjects})
}

func TestAdviceForOLMv1NamesTheClusterExtension(t *testing.T) {
	t.Parallel()
	f := check.ManagedBy(owner.Owner{Tool: "OLM v1", Name: "widget"}, make([]kube.ID, 1), false)
	expect.Equal(t, f.Message, "managed by OLM v1 as the ClusterExtension widget")
	if !strings.Contains(f.Fix, "--cascade=orphan") || strings.Contains(f.Fix, "Helm") {
		t.Errorf("the fix is %q", f.Fix)
	}
}
