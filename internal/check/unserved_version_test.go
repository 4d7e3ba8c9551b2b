package check_test

import (
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
)

func TestUnservedVersion(t *testing.T) {
	release := func(versions ...string) []string { return []string{definitionOf("Kiln", "a.example.com", versions...)} }
	both := release("{name: v1beta1, served: true}")
	kilns := []string{named("a.example.com/v1", "Kiln", "new", ""), named("a.example.com/v1beta1", "Kiln", "old", "")}
	exported := strings.Replace(kilns[1], "metadata: {", "metadata: {uid: abc, ", 1)
	blocked := []string{"block unserved-version:kilns.a.example.com:v1beta1 old"}
	verify(t, check.UnservedVersion, []scenario{
		{name: "no longer served", offline: true, before: both, after: release("{name: v1beta1}"), others: kilns, want: blocked},
		{name: "dropped", offline: true, before: both, after: release(), others: kilns, want: blocked},
		{name: "still served", offline: true, before: both, after: both, others: kilns},
		{name: "moved already", offline: true, before: both, after: release(), others: kilns[:1]},
		{name: "exported from a cluster", offline: true, before: both, after: release(), others: []string{exported}},
	})
}
