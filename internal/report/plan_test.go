package report

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/text"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func samplePlan() *plan.Plan {
	operator := kube.ID{Group: "apps", Kind: "Deployment", Namespace: "ns", Name: "operator"}
	const container = "spec.template.spec.containers[name=manager]"
	var widgets []kube.ID
	for name := range strings.FieldsSeq("a b c d e f") {
		widgets = append(widgets, kube.ID{Kind: "Widget", Namespace: "shop", Name: name})
	}
	return &plan.Plan{
		Installation: "op", Operation: plan.Upgrade, From: "1.0.0", To: "2.0.0", Context: "prod", Server: "https://cluster.example", Blocked: true, Digest: "0123",
		Changes: []*plan.Change{
			{Action: plan.Update, Object: kube.CRDAddress("widgets.example.com").ID, Schema: []string{"spec.colour is removed"}},
			{Action: plan.Recreate, Object: operator, Reason: "spec.selector cannot be changed in place", Fields: []plan.Field{
				{Path: "spec.selector.matchLabels.tier", To: "control"},
				{Path: container + ".args[--level]", From: []any{"--level", "info"}, To: []any{"--level=warn"}},
				{Path: container + ".image", From: "registry.example.com/widget/operator:1.0.0", To: "registry.example.com/widget/operator:2.0.0"},
				{Path: container + ".resources", From: map[string]any{"limits": map[string]any{"cpu": int64(1)}}},
			}},
			{Action: plan.Update, Object: kube.ID{Kind: "ConfigMap", Namespace: "ns", Name: "settings"}, Fields: []plan.Field{
				{Path: "data.file", From: "same\nold\n", To: "same\n```\x1b[2J\n"},
			}},
			{Action: plan.Retain, Object: kube.ID{Kind: "Namespace", Name: "old"}, Reason: "deleting it would delete everything in it"},
		},
		Edits: []plan.Edit{
			{ID: operator.String() + ":" + container + ".args[--debug]", Path: container + ".args[--debug]", Outcome: merge.Kept, Live: []any{"--debug"}, Managers: []string{"kubectl-edit"}},
			{ID: operator.String() + ":spec.replicas", Path: "spec.replicas", Outcome: merge.Conflict, Base: 1, Live: 3, New: 2},
		},
		Findings: []check.Finding{
			{ID: "conflict:" + operator.String() + ":spec.replicas", Check: check.Conflict, Severity: check.Block, Final: true, Path: "spec.replicas", Count: 1, Objects: []kube.ID{operator}, Message: "both changed it"},
			{ID: "data-loss:widgets:spec.parts[].id", Check: check.DataLoss, Severity: check.Block, Count: 70, Objects: widgets, Message: "<b>@everyone</b> [loses](http://example.com) *it*", Fix: "move the values"},
		},
		Hooks: []kube.ID{{Kind: "Job", Name: "hook"}},
		Steps: []plan.Step{{Kind: plan.StepWrite}},
	}
}

func TestPlanGolden(t *testing.T) {
	t.Parallel()
	for format, file := range map[Format]string{FormatText: "testdata/plan.txt", FormatMarkdown: "testdata/plan.md"} {
		var out strings.Builder
		if err := (Printer{Out: &out, Format: format}).Plan(samplePlan()); err != nil {
			t.Fatal(err)
		}
		if *update {
			_ = os.WriteFile(file, []byte(out.String()), 0o600) // The comparison below fails if this did.
		}
		want, _ := os.ReadFile(file)
		if diff := cmp.Diff(string(want), out.String()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", file, diff)
		}
	}
}

func hostileWords() []string {
	return []string{"", "plain", "a b", "it's", "$(exit 1)", "`exit 1`", "a[b=c]*", "\\n", "line\nbreak", "\x1b[2J'", "\u009b\u202e", "é!~"}
}

func TestShellGivesTheWordBack(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("other systems have no bash, or one too old for Unicode escapes")
	}
	for _, word := range hostileWords() {
		cmd := exec.CommandContext(t.Context(), "bash", "-c", "printf %s "+text.Shell(word))
		cmd.Env = []string{"LC_ALL=C.UTF-8"}
		if got, err := cmd.Output(); err != nil || string(got) != word || text.Printable(text.Shell(word)) != text.Shell(word) {
			t.Errorf("%s gave %q, want %q: %v", text.Shell(word), got, word, err)
		}
	}
}

func TestJSONIsPrintableAndWhole(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	var got []string
	if err := (Printer{Out: &out}).JSON(hostileWords()); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(out.String()), &got); err != nil || !cmp.Equal(got, hostileWords()) || strings.ContainsAny(out.String(), "\x1b\u009b\u202e") {
		t.Errorf("%q: %v", out.String(), err)
	}
}
