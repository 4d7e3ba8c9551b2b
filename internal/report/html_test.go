package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/release/plan"
)

func printedPage(t *testing.T, print func(Printer) error) string {
	t.Helper()
	var out strings.Builder
	if err := print(Printer{Out: &out, Format: FormatHTML}); err != nil {
		t.Fatal(err)
	}
	if n := strings.Count(out.String(), "<!DOCTYPE html>"); n != 1 {
		t.Fatalf("the output has %d pages", n)
	}
	return out.String()
}

func pageOf(t *testing.T, shown *plan.Plan) string {
	t.Helper()
	return printedPage(t, func(p Printer) error { return p.Plan(shown) })
}

func wantOnPage(t *testing.T, page string, texts ...string) {
	t.Helper()
	for _, s := range texts {
		if !strings.Contains(page, s) {
			t.Errorf("the page lacks %q", s)
		}
	}
}

func TestThePageNamesTheComparedSources(t *testing.T) {
	for _, test := range []struct{ ref, want string }{
		{ref: "widget/<1.2>", want: "widget/&lt;1.2&gt;"},
		{ref: "-", want: "standard input"},
		{ref: "https://me:secret@example.com/op.yaml?token=secret", want: "https://example.com/op.yaml"},
		{ref: "oci://example.com/op@sha256:ab", want: "oci://example.com/op@sha256:ab"},
	} {
		page := printedPage(t, func(p Printer) error {
			p.Sources = Sources{Old: "old", New: test.ref}
			return p.Plan(&plan.Plan{Operation: plan.Upgrade})
		})
		wantOnPage(t, page, "(old → "+test.want+")</title>", "<code>old → "+test.want+"</code>")
	}
}

// planSaying returns a plan that has s wherever a release or a cluster can put text.
func planSaying(s string) *plan.Plan {
	id := kube.ID{Kind: s, Namespace: s, Name: s}
	return &plan.Plan{
		Installation: s, Operation: plan.Upgrade, From: s, To: "2" + s, Context: s, Server: s, Blocked: true,
		Changes: []*plan.Change{
			{Action: plan.Create, Object: id, Replaces: &id, Reason: s, Schema: []string{s}, Fields: []plan.Field{
				{Path: "containers[name=" + s + "]." + s, From: "a " + s + " old", To: "a " + s + " new"},
				{Path: s, From: "a\n" + s + "\nb -", To: "a\n" + s + "\nb " + s},
			}},
		},
		Edits: []plan.Edit{{ID: s, Outcome: merge.Kept, Live: s, Managers: []string{s}}},
		Findings: []check.Finding{{
			ID: "data-loss:x", Check: check.DataLoss, Severity: check.Block, Count: 2, Objects: []kube.ID{id},
			Message: s, Details: []string{s}, Fix: s,
		}},
		Notes: []string{s}, Hooks: []kube.ID{id}, Adopted: []kube.ID{id},
		Steps: []plan.Step{{Kind: plan.StepWrite, Title: s}},
	}
}

func TestPageEscapesHiddenCharacters(t *testing.T) {
	t.Parallel()
	const hidden = "\u202e\u200b\x1b\x00\r\u2066"
	shown := planSaying("<x>" + hidden)
	shown.Findings[0].ID += "<x>" + hidden
	shown.Changes[0].Fields = append(shown.Changes[0].Fields, plan.Field{Path: "map", To: map[string]any{hidden: hidden}})
	if page := pageOf(t, shown); strings.ContainsAny(page, hidden) || strings.Contains(page, "<x>") {
		t.Errorf("the page has markup or hidden characters of the plan:\n%q", page)
	}
}

func TestPageHasEverything(t *testing.T) {
	t.Parallel()
	shown, long := samplePlan(), strings.Repeat("x", 1000)
	want := []string{long, "--keep Deployment/ns/operator:spec.replicas", "kubectl-edit", "Job/hook", "0123"}
	for i := range 100 {
		field, message, detail := fmt.Sprintf("field%d.", i), fmt.Sprintf("warning%d.", i), fmt.Sprintf("detail%d.", i)
		shown.Changes[1].Fields = append(shown.Changes[1].Fields, plan.Field{Path: field, To: long})
		shown.Findings = append(shown.Findings, check.Finding{Check: check.SchemaChange, Severity: check.Warn, Message: message})
		shown.Findings[2].Details = append(shown.Findings[2].Details, detail)
		want = append(want, field, message, detail)
	}
	wantOnPage(t, pageOf(t, shown), want...)
}

func TestPageShowsARenamedWorkloadOnce(t *testing.T) {
	t.Parallel()
	old := kube.ID{Group: "apps", Kind: "Deployment", Name: "operator-v1"}
	next := kube.ID{Group: "apps", Kind: "Deployment", Name: "operator-v2"}
	page := pageOf(t, &plan.Plan{Operation: plan.Upgrade, Changes: []*plan.Change{
		{Action: plan.Create, Object: next, Replaces: &old, Fields: []plan.Field{{Path: "spec.replicas", From: 1, To: 2}}},
		{Action: plan.Delete, Object: old, ReplacedBy: &next},
	}})
	wantOnPage(t, page, "<bdi>operator-v1</bdi> → <bdi>operator-v2</bdi>", "<del>1</del><ins>2</ins>")
	if n := strings.Count(page, `class="change"`); n != 1 {
		t.Errorf("the page has %d changes, want 1", n)
	}
}

func TestPageShowsPermissionsGainedAndLost(t *testing.T) {
	t.Parallel()
	wantOnPage(t, pageOf(t, &plan.Plan{Operation: plan.Upgrade, Changes: []*plan.Change{{
		Action: plan.Update, Object: kube.ID{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole", Name: "operator"},
		Permissions: &plan.Permissions{
			Gained: []plan.Permission{{Verbs: []string{"get"}, Resources: []string{"secrets"}, Sensitive: true}},
			Lost:   []plan.Permission{{Verbs: []string{"list"}, Resources: []string{"pods"}}},
		},
	}}}), "gains sensitive permissions", "gains get on secrets", "loses list on pods")
}

func TestPageOfPendingUpgrades(t *testing.T) {
	t.Parallel()
	wantOnPage(t, printedPage(t, func(p Printer) error { return p.Pending(nil) }), "No upgrade waits for approval.")
	wantOnPage(t, printedPage(t, func(p Printer) error {
		return p.Pending([]approval.Waiting{
			{Namespace: "a", Package: "cog", From: "cog.v1", To: "cog.v2", Blocked: true, Findings: samplePlan().Findings},
			{Namespace: "b", Package: "belt", To: "belt.v1", Policy: "nightly", Message: "It waits for a window."},
		})
	}), "a/cog cog.v1 → cog.v2", "Blocked.", "both changed it", "b/belt belt.v1", "nightly", "It waits for a window.")
}

func TestOnlyPlansTakeHTML(t *testing.T) {
	t.Parallel()
	var format Format
	if err := format.Set("html"); err == nil {
		t.Error("a command without plans takes html")
	}
	if err := (PlanFormat{&format}).Set("HTML"); err != nil || format != FormatHTML {
		t.Errorf("the format is %q: %v", format, err)
	}
}

func TestCompare(t *testing.T) {
	t.Parallel()
	const many = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n"
	tests := []struct {
		name     string
		from, to any
		// want has one "old | new" for each row. "=" marks an unchanged row, and brackets the marked part of a line.
		want []string
	}{
		{name: "a tag", from: "op:v1.19.0", to: "op:v1.18.0", want: []string{"op:v1.[19].0 | op:v1.[18].0"}},
		{name: "a repeated word", from: "a a", to: "a a a", want: []string{"a [a] | a [a a]"}},
		{name: "an added map", to: map[string]any{"a": []any{"b"}}, want: []string{" | a:", " | - b"}},
		{name: "text becomes a number", from: "80", to: 80, want: []string{`"80" | 80`}},
		{name: "empty text is removed", from: "", want: []string{`"" | `}},
		{name: "a Secret's value", from: kube.Hidden, to: kube.Hidden, want: []string{"(hidden) | (hidden)"}},
		{name: "a last newline", from: "a\nb", to: "a\nb\n", want: []string{"=a", "=b", " | "}},
		{name: "moved lines", from: "a\nb\n", to: "b\na\n", want: []string{" | b", "=a", "b | "}},
		{
			name: "a long file", from: many + "x\n", to: many + "y\n",
			want: []string{"=1", "=2", "=3", "4 folded", "=8", "=9", "=10", "x | y"},
		},
	}
	side := func(l *markedLine) string {
		if l == nil {
			return ""
		}
		return strings.ReplaceAll(l.Before+"["+l.Marked+"]"+l.After, "[]", "")
	}
	for _, tt := range tests {
		var got []string
		for _, r := range compare(plan.Field{From: tt.from, To: tt.to}).Runs {
			if r.Folded {
				got = append(got, fmt.Sprint(len(r.Rows), " folded"))
				continue
			}
			for _, pair := range r.Rows {
				if r.Same {
					got = append(got, "="+side(pair.Old))
				} else {
					got = append(got, side(pair.Old)+" | "+side(pair.New))
				}
			}
		}
		if diff := cmp.Diff(tt.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tt.name, diff)
		}
	}
}
