package report_test

import (
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/instances/ruletest"
	"opgrade.dev/opgrade/internal/report"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestAPassedRuleTestTakesOneLine(t *testing.T) {
	for format, want := range map[report.Format]string{
		report.FormatText:     "ok   a\nok   b\n",
		report.FormatMarkdown: " a\n- ok",
	} {
		var out strings.Builder
		results := ruletest.Results{{Name: "a", Passed: true}, {Name: "b", Passed: true}}
		expect.NoError(t, report.Printer{Out: &out, Format: format}.RuleTests(results))
		if !strings.Contains(out.String(), want) {
			t.Errorf("%s: got %q, want %q in it", format, out.String(), want)
		}
	}
}
