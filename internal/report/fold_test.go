package report

import (
	"fmt"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/release/plan"
)

const (
	imagePath    = "spec.template.spec.containers[name=manager].image"
	omissionLine = "--full shows everything"
)

func printed(t *testing.T, printer Printer, p *plan.Plan) string {
	t.Helper()
	var out strings.Builder
	printer.Out = &out
	if err := printer.Plan(p); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func deployment(name string) kube.ID {
	return kube.ID{Group: "apps", Kind: "Deployment", Namespace: "ns", Name: name}
}

func numberedCRD(i int) kube.ID { return kube.CRDAddress(fmt.Sprintf("kind%ds.example.com", i)).ID }

func numbered[T any](count int, item func(i int) T) []T {
	items := make([]T, count)
	for i := range items {
		items[i] = item(i)
	}
	return items
}

func schemaWarning(i int, what string) check.Finding {
	return check.Finding{
		Check: check.SchemaChange, Severity: check.Warn, Message: fmt.Sprintf("Kind%d: %s", i, what), Fix: "look",
	}.About(numberedCRD(i))
}

func versionLabel() plan.Field {
	return plan.Field{Path: `metadata.labels["app.kubernetes.io/version"]`, From: "1.0", To: "2.0"}
}

func TestFolding(t *testing.T) {
	t.Parallel()
	relabelled := func(i int) *plan.Change {
		return &plan.Change{Action: plan.Update, Object: numberedCRD(i), Fields: []plan.Field{versionLabel()}}
	}
	for _, tc := range []struct {
		name     string
		changes  []*plan.Change
		findings []check.Finding
		// once lists the text that must appear exactly once, in this order.
		once   []string
		absent []string
		// full lists the text that --full must show.
		full []string
	}{
		{
			name: "a repeated change is said once, after the images",
			changes: append(numbered(30, relabelled), &plan.Change{
				Action: plan.Update, Object: deployment("op"),
				Fields: []plan.Field{versionLabel(), {Path: imagePath, From: "op:1", To: "op:2"}},
			}),
			once: []string{"op:1 → op:2", "31 objects", "1.0 → 2.0", omissionLine},
			full: []string{"kind29s.example.com"},
		},
		{
			name:    "nothing is said to be left out if all objects are named",
			changes: numbered(1, relabelled),
			once:    []string{"kind0s.example.com", "1.0 → 2.0"},
			absent:  []string{omissionLine},
		},
		{
			name: "hidden values are not taken to be the same",
			changes: numbered(2, func(i int) *plan.Change {
				return &plan.Change{
					Action: plan.Update, Object: kube.ID{Kind: "Secret", Namespace: "ns", Name: fmt.Sprint("s", i)},
					Fields: []plan.Field{{Path: "data.key", From: kube.Hidden, To: kube.Hidden}},
				}
			}),
			once: []string{"update   Secret/ns/s0", "update   Secret/ns/s1"},
		},
		{
			name: "warnings with one cause are grouped, and others are not",
			findings: []check.Finding{
				schemaWarning(0, "spec.a is removed"), schemaWarning(1, "spec.b is removed"),
				schemaWarning(2, "spec.a is removed"),
			},
			once: []string{"Kind0, Kind2: spec.a is removed", "Kind1: spec.b is removed", "Fix: look"},
			full: []string{"Kind2: spec.a is removed"},
		},
		{
			name: "kinds without instances get one line",
			findings: numbered(4, func(i int) check.Finding {
				f := schemaWarning(i, fmt.Sprintf("spec.f%d is removed", i))
				f.NoInstances = i > 0
				return f
			}),
			changes: numbered(4, func(i int) *plan.Change {
				return &plan.Change{Action: plan.Update, Object: numberedCRD(i), Schema: []string{fmt.Sprint("change ", i)}}
			}),
			once: []string{
				"spec.f0 is removed", "3 warnings about 3 kinds with no instances: Kind1, Kind2, Kind3", "change 0",
				"3 objects", omissionLine,
			},
			absent: []string{"spec.f1", "change 1"},
			full:   []string{"spec.f3 is removed", "change 3"},
		},
		{
			name: "a role shows permissions instead of rules",
			changes: []*plan.Change{{
				Action: plan.Update, Object: kube.ID{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole", Name: "op"},
				Fields: []plan.Field{{Path: "rules[get secrets]", To: "rule"}},
				Permissions: &plan.Permissions{
					Gained: []plan.Permission{{Verbs: []string{"get"}, Resources: []string{"secrets"}, Sensitive: true}},
					Lost:   []plan.Permission{{Verbs: []string{"get", "list"}, Resources: []string{"endpoints"}}},
				},
			}},
			once:   []string{"+ gains get on secrets (sensitive)", "- loses get, list on endpoints"},
			absent: []string{"rules["},
			full:   []string{"rules[get secrets]"},
		},
		{
			name: "a renamed workload is one workload",
			changes: []*plan.Change{
				{
					Action: plan.Create, Object: deployment("op-v2"), Replaces: new(deployment("op-v1")),
					Fields: []plan.Field{{Path: imagePath, From: "op:1", To: "op:2"}},
				},
				{Action: plan.Delete, Object: deployment("op-v1"), ReplacedBy: new(deployment("op-v2"))},
			},
			once:   []string{"1 to rename", "rename   Deployment/ns/op-v2", "Deployment/ns/op-v1", "op:1 → op:2"},
			absent: []string{"to create", "to delete"},
		},
		{
			name: "a new container shows its image, however long its arguments are",
			changes: []*plan.Change{{Action: plan.Update, Object: deployment("op"), Fields: []plan.Field{{
				Path: "spec.template.spec.containers[name=proxy]",
				To:   map[string]any{"args": []any{strings.Repeat("x", 200)}, "image": "proxy:3"},
			}}}},
			once: []string{"containers[name=proxy]: image proxy:3", omissionLine},
			full: []string{"args: [xxx"},
		},
		{
			name: "a long value is cut",
			changes: []*plan.Change{{
				Action: plan.Update, Object: deployment("op"),
				Fields: []plan.Field{{Path: "spec.note", To: strings.Repeat("x", 200) + "end"}},
			}},
			once:   []string{"x…", omissionLine},
			absent: []string{"xend"},
			full:   []string{"xend"},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			p := &plan.Plan{Operation: plan.Upgrade, Changes: tc.changes, Findings: tc.findings}
			got, last := printed(t, Printer{}, p), 0
			for _, want := range tc.once {
				if strings.Count(got, want) != 1 || strings.Index(got, want) < last {
					t.Errorf("want %q once and in order in:\n%s", want, got)
				}
				last = strings.Index(got, want)
			}
			for _, unwanted := range tc.absent {
				if strings.Contains(got, unwanted) {
					t.Errorf("did not want %q in:\n%s", unwanted, got)
				}
			}
			full := printed(t, Printer{Full: true}, p)
			for _, want := range tc.full {
				if !strings.Contains(full, want) || strings.Contains(full, omissionLine) {
					t.Errorf("want %q and no omission in the full plan:\n%s", want, full)
				}
			}
		})
	}
}

// hugePlan returns a plan with hundreds of different warnings and changes.
func hugePlan() *plan.Plan {
	p := &plan.Plan{Operation: plan.Upgrade}
	for i := range 200 {
		removed := fmt.Sprintf("spec.field%d is removed", i)
		p.Findings = append(p.Findings, schemaWarning(i, removed))
		p.Changes = append(p.Changes, &plan.Change{Action: plan.Update, Object: numberedCRD(i), Schema: []string{removed}})
	}
	fields := numbered(100, func(i int) plan.Field { return plan.Field{Path: fmt.Sprint("spec.f", i), To: "new"} })
	p.Changes = append(p.Changes, &plan.Change{
		Action: plan.Update, Object: deployment("op"),
		Fields: append(fields, plan.Field{Path: imagePath, From: "op:1", To: "op:2"}),
	})
	return p
}

func TestAHugePlanFitsOnOneScreen(t *testing.T) {
	t.Parallel()
	p := hugePlan()
	p.Findings[150].Message, p.Findings[150].Fix = "Kind150: version v1 is no longer served", "move"
	for _, format := range []Format{FormatText, FormatMarkdown} {
		got := printed(t, Printer{Format: format}, p)
		lines := strings.Split(strings.TrimSpace(got), "\n")
		if len(lines) > 40 || !strings.Contains(strings.Join(lines[:10], "\n"), "no longer served") ||
			!strings.Contains(got, "op:1 → op:2") || !strings.Contains(got, omissionLine) {
			t.Errorf("want 40 lines at most, with the unusual warning first, the image and the omission:\n%s", got)
		}
		for _, line := range lines {
			if len(line) > 130 {
				t.Errorf("a line has %d bytes: %s", len(line), line)
			}
		}
	}
}

func TestFoldingHidesNoBlockDeletionOrConflict(t *testing.T) {
	t.Parallel()
	p := hugePlan()
	p.Blocked = true
	var wanted []string
	for i := range 50 {
		block := schemaWarning(i, "spec.same is removed")
		block.ID, block.Severity, block.NoInstances = fmt.Sprint("schema-change:", i), check.Block, true
		block.Details = numbered(20, func(n int) string { return fmt.Sprintf("detail %d of %d.", n, i) })
		accepted := schemaWarning(i, "spec.accepted is removed")
		accepted.Accepted = true
		p.Findings = append([]check.Finding{block, accepted}, p.Findings...)
		edit := plan.Edit{ID: fmt.Sprintf("Deployment/ns/d%d:spec.replicas", i), Outcome: merge.Conflict, Live: 3}
		p.Edits = append(p.Edits, edit)
		wanted = append(wanted, block.Message, block.Details[19], accepted.Message, edit.ID)
		for _, kind := range []string{"PersistentVolumeClaim", "Secret"} {
			id := kube.ID{Kind: kind, Namespace: "ns", Name: fmt.Sprintf("data-%d-a", i)}
			p.Changes, wanted = append(p.Changes, &plan.Change{Action: plan.Delete, Object: id}), append(wanted, id.String())
		}
	}
	for _, format := range []Format{FormatText, FormatMarkdown} {
		got := printed(t, Printer{Format: format}, p)
		for _, want := range wanted {
			if !strings.Contains(got, want) {
				t.Fatalf("the %s plan lacks %q", format, want)
			}
		}
		if !strings.HasSuffix(strings.TrimRight(got, "`\n"), "--accept schema-change") {
			t.Errorf("the %s plan does not end with its flags: %s", format, got[len(got)-200:])
		}
	}
}

func TestVerdict(t *testing.T) {
	t.Parallel()
	unchecked := []check.Finding{{Check: check.Unchecked, Severity: check.Warn}}
	for _, tc := range []struct {
		name string
		plan plan.Plan
		want string
	}{
		{name: "a clean check", plan: plan.Plan{Operation: plan.Check, Server: "s"}, want: "Nothing blocks\n"},
		{name: "a clean plan", plan: plan.Plan{Server: "s"}, want: "No changes\nNothing blocks.\n"},
		{name: "no cluster", want: "No changes\nNothing blocks in these files; no cluster was checked.\n"},
		{
			name: "something unchecked", plan: plan.Plan{Operation: plan.Check, Server: "s", Findings: unchecked},
			want: "1 warning\nCan go ahead, but read the findings first.\n",
		},
	} {
		_, got, _ := strings.Cut(printed(t, Printer{}, &tc.plan), "\n")
		if got, _, _ = strings.Cut(got, "\nFindings"); got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}
