package report

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/instances/migrate"
	"opgrade.dev/opgrade/internal/inventory"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
)

// printResults prints a sample of the results other than a plan, with text that each format must escape.
func printResults(p Printer) error {
	const unsafe = "*a|b* \x1b[2J 100%"
	status := history.InstallationStatus{Edits: samplePlan().Edits, Warnings: []string{unsafe}}
	status.Installation = "op"
	widget := func(colour string) *kube.Object {
		return &kube.Object{Object: map[string]any{
			"kind": "Widget", "metadata": map[string]any{"name": "a"}, "spec": map[string]any{"colour": colour},
		}}
	}
	item := migrate.Item{Before: widget("red"), After: widget("```"), Outcome: migrate.Pending, Warnings: []string{unsafe}}
	waiting := approval.Waiting{Namespace: "ns", Package: "op", To: "2.0.0", Message: unsafe, Findings: samplePlan().Findings}
	return errors.Join(
		p.Status(status),
		p.Overview(inventory.Overview{Operators: []inventory.Operator{{Name: unsafe}}, Warnings: []string{unsafe}}),
		p.Pending(nil),
		p.Pending([]approval.Waiting{waiting}),
		p.InstancePlan(unsafe, "migrate", migrate.Items{item, item}, 1),
	)
}

func TestResultsGolden(t *testing.T) {
	t.Parallel()
	files := map[Format]string{FormatText: "testdata/results.txt", FormatMarkdown: "testdata/results.md"}
	for format, file := range files {
		var out strings.Builder
		if err := printResults(Printer{Out: &out, Format: format}); err != nil {
			t.Fatal(err)
		}
		if *update {
			_ = os.WriteFile(file, []byte(out.String()), 0o600) // If this write fails, so does the comparison below.
		}
		want, _ := os.ReadFile(file)
		if diff := cmp.Diff(string(want), out.String()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", file, diff)
		}
	}
}
