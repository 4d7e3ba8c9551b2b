package fields

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

// entries reads managers such as "helm v1 a,b": a name, a version, and the fields that it owns.
func entries(managers ...string) []metav1.ManagedFieldsEntry {
	var all []metav1.ManagedFieldsEntry
	for _, text := range managers {
		words := strings.Fields(text)
		entry := metav1.ManagedFieldsEntry{Manager: words[0], APIVersion: "example.com/" + words[1], Operation: metav1.ManagedFieldsOperationApply}
		if entry.Manager == kube.Manager {
			entry.Operation = metav1.ManagedFieldsOperationUpdate
		}
		fields := fieldpath.NewSet()
		for name := range strings.SplitSeq(words[2], ",") {
			fields.Insert(fieldpath.MakePathOrDie(name))
		}
		set(&entry, fields)
		all = append(all, entry)
	}
	return all
}

func TestMoveVersions(t *testing.T) {
	t.Parallel()
	for _, row := range []struct{ live, want []string }{
		{[]string{"helm v1 a", "script v2 b"}, nil},
		{[]string{"helm v1alpha1 a", "script v2 b"}, []string{"helm v1 a", "script v2 b"}},
		{[]string{"helm v1alpha1 a", "helm v1 b"}, []string{"helm v1 a,b"}},
	} {
		moved := MoveVersions(entries(row.live...), schema.GroupVersion{Group: "example.com", Version: "v1"}, []string{"v1", "v2"})
		expect.Equal(t, moved, entries(row.want...))
	}
}

func TestHandBack(t *testing.T) {
	t.Parallel()
	for _, row := range []struct{ live, former, want []string }{
		{[]string{"helm v1 a"}, []string{"helm v1 a,b"}, nil},
		{[]string{"opgrade v1 c"}, []string{"helm v1 a"}, nil},
		{[]string{"helm v1 a", "opgrade v1 b,c"}, []string{"helm v1 a,b"}, []string{"helm v1 a,b", "opgrade v1 c"}},
		{[]string{"opgrade v1 b,c"}, []string{"helm v1alpha1 b"}, []string{"opgrade v1 c", "helm v1 b"}},
	} {
		expect.Equal(t, HandBack(entries(row.live...), entries(row.former...), "example.com/v1"), entries(row.want...))
	}
}
