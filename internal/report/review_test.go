package report

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/review"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

// reviewOf returns a review of several units, each with one finding. Only that of the last unit blocks.
func reviewOf(units int, message, file string) *review.Result {
	result := &review.Result{
		Against: "main", MergeBase: strings.Repeat("a", 40), Blocked: true, Clusters: []review.Cluster{{Path: "prod"}},
	}
	widget := kube.ID{Kind: "Widget", Namespace: "shop", Name: "left"}
	for i := range units {
		f := check.Finding{
			ID: fmt.Sprint("data-loss:", i), Check: check.DataLoss, Severity: check.Warn, Message: message,
			Details: []string{message}, Locations: []kube.Location{{Object: widget, File: "apps/w.yaml", Line: 7}},
		}.About(widget)
		if i == units-1 {
			f.Severity = check.Block
		}
		u := review.Unit{
			Name: fmt.Sprint("HelmRelease ops/op-", i), Status: review.Changed, From: "1.0.0", To: "2.0.0",
			Position: review.Position{File: file, Line: 12}, Compared: true, Findings: []check.Finding{f},
			Changes: []*plan.Change{{
				Action: plan.Update, Object: widget, Fields: []plan.Field{{Path: "spec.note", From: "old", To: message}},
			}},
		}
		result.Clusters[0].Units = append(result.Clusters[0].Units, u)
		result.Findings = append(result.Findings, review.Finding{Finding: f, Cluster: "prod", Unit: u.Name, Position: u.Position})
	}
	return result
}

func printReview(t *testing.T, format Format, result *review.Result) string {
	t.Helper()
	var out strings.Builder
	expect.NoError(t, Printer{Out: &out, Format: format}.Review(result))
	return out.String()
}

func TestEveryFormatOfAReviewLocatesTheBumpAndTheInstance(t *testing.T) {
	result := reviewOf(1, "100% is lost", "infra/a,b c.yaml")
	for format, parts := range map[Format][]string{
		FormatText:     {"Blocked.", "op-0 1.0.0 → 2.0.0", "infra/a,b c.yaml:12", "apps/w.yaml:7", "--accept data-loss:0"},
		FormatMarkdown: {"## Blocked.", "infra/a,b c.yaml:12", "apps/w.yaml:7", "<details>", "--accept data-loss:0"},
		FormatHTML:     {"Blocked.", "infra/a,b c.yaml:12", "apps/w.yaml:7"},
		FormatJSON:     {`"blocked": true`, `"file": "infra/a,b c.yaml"`, `"line": 12`, `"line": 7`},
		FormatSARIF:    {`"level": "error"`, `"uri": "infra/a,b%20c.yaml"`, `"startLine": 12`, `"startLine": 7`},
		FormatGitLab:   {`"severity": "blocker"`, `"path": "infra/a,b c.yaml"`, `"begin": 12`, `"begin": 7`},
		FormatGitHub: {
			"::error file=infra/a%2Cb c.yaml,line=12,title=opgrade data-loss::100%25 is lost%0A",
			"\n::error file=apps/w.yaml,line=7,",
		},
	} {
		out := printReview(t, format, result)
		for _, part := range parts {
			if !strings.Contains(out, part) {
				t.Errorf("%s lacks %q:\n%s", format, part, out)
			}
		}
	}
}

func TestAReviewWithoutFindingsHasEmptyLists(t *testing.T) {
	expect.Equal(t, printReview(t, FormatGitLab, &review.Result{}), "[]\n")
	if out := printReview(t, FormatSARIF, &review.Result{}); strings.Contains(out, "null") {
		t.Errorf("SARIF has a null:\n%s", out)
	}
}

func TestAReviewKeepsUntrustedTextAsText(t *testing.T) {
	const hostile = "::stop-commands::x ##[error]y ##vso[task.z] \n::add-mask::a\n/merge\n</details><img src=x> \x1b[2J"
	result := reviewOf(1, hostile, hostile)
	for _, name := range ReviewFormats() {
		out := printReview(t, Format(name), result)
		for line := range strings.Lines(out) {
			line = strings.TrimSpace(line)
			isCommand := strings.HasPrefix(line, "::") || strings.Contains(line, "##[") || strings.Contains(line, "##vso[")
			isOwn := name == "github" && strings.HasPrefix(line, "::error file=")
			if isCommand && !isOwn || strings.HasPrefix(line, "/merge") || strings.Contains(line, "\x1b") {
				t.Errorf("%s has the line %q", name, line)
			}
		}
	}
	var decoded review.Result
	expect.NoError(t, json.Unmarshal([]byte(printReview(t, FormatJSON, result)), &decoded))
	expect.Equal(t, decoded.Findings[0].Message, hostile)
}

func TestALongReviewFitsInOneCommentWithItsBlock(t *testing.T) {
	out := printReview(t, FormatMarkdown, reviewOf(300, strings.Repeat("@é", 2000), "a.yaml"))
	if len(out) > 65_000 {
		t.Errorf("the comment has %d bytes", len(out))
	}
	for _, part := range []string{"op-299", "**block**", "--accept data-loss:299", "shortened to fit"} {
		if !strings.Contains(out, part) {
			t.Errorf("the comment lacks %q", part)
		}
	}
	expect.Equal(t, strings.Count(out, "<details>"), strings.Count(out, "</details>"))
}

func TestAReviewStartsWithTheBumpAndClaimsNoVersionThatItDidNotRender(t *testing.T) {
	warning := []check.Finding{{Check: check.Unchecked, Severity: check.Warn}}
	out := printReview(t, FormatText, &review.Result{Clusters: []review.Cluster{{Units: []review.Unit{
		{Name: "affected", Status: review.Unchanged, Findings: warning},
		{Name: "parent", Status: review.Changed, Compared: true},
		{Name: "bumped", Status: review.Changed, Compared: true, From: "1.0.0", To: "2.0.0"},
		{Name: "broken", Status: review.Changed, From: "1.0.0", Findings: warning},
	}}}})
	for _, title := range []string{"broken 1.0.0 → unknown (", "bumped 1.0.0 → 2.0.0 (", "parent (", "affected ("} {
		var found bool
		if _, out, found = strings.Cut(out, title); !found {
			t.Fatalf("%q is missing or out of order", title)
		}
	}
}
