package chart_test

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/chart"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestValuesFilesAsEditorsSaveThem(t *testing.T) {
	const plain = "---\nname: café\nscript: |\n  a\n  b\n---\nsize: 2"
	windows := strings.ReplaceAll(plain, "\n", "\r\n")
	utf16 := func(order unicode.Endianness) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(windows)
		expect.NoError(t, err)
		return encoded
	}
	want := chart.Values{"name": "café", "script": "a\nb\n", "size": 2.0}
	for _, tc := range []struct {
		name, content string
		want          chart.Values
	}{
		{name: "plain", content: plain, want: want},
		{name: "CRLF", content: windows, want: want},
		{name: "byte-order mark", content: "\uFEFF" + plain, want: want},
		{name: "UTF-16LE", content: utf16(unicode.LittleEndian), want: want},
		{name: "UTF-16BE", content: utf16(unicode.BigEndian), want: want},
		{name: "empty", want: chart.Values{}},
		{name: "only comments", content: "# size: 2\n", want: chart.Values{}},
		{name: "helm get values without values", content: "null\n", want: chart.Values{}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got, err := chart.ValueFlags{Files: []string{"-"}}.Merge(t.Context(), strings.NewReader(tc.content))
			expect.NoError(t, err)
			expect.Equal(t, got, tc.want)
		})
	}
}

func TestBadValuesAreNamedButNotQuoted(t *testing.T) {
	dir := files{
		"alias.yaml": "a: *" + secret, "list.yaml": "- " + secret, "tab.yaml": "a:\n\tb: " + secret,
		"latin1.yaml": "a: caf\xe9",
	}.folder(t)
	file := func(name string) []string { return []string{filepath.Join(dir, name)} }
	for _, tc := range []struct {
		flags chart.ValueFlags
		want  string
	}{
		{flags: chart.ValueFlags{Files: file("alias.yaml")}, want: "quote a value that starts with *"},
		{flags: chart.ValueFlags{Files: file("list.yaml")}, want: "list.yaml: not a values file"},
		{flags: chart.ValueFlags{Files: file("tab.yaml")}, want: "a tab as indentation"},
		{flags: chart.ValueFlags{Files: file("latin1.yaml")}, want: "save the values as UTF-8"},
		{flags: chart.ValueFlags{Files: file("none.yaml")}, want: "none.yaml: no such file"},
		{flags: chart.ValueFlags{Files: []string{"-", "-"}}, want: "only once"},
		{flags: chart.ValueFlags{Set: []string{"a=1", "password=x," + secret}}, want: "--set number 2 (password)"},
		{flags: chart.ValueFlags{Set: []string{secret}}, want: "--set number 1 is malformed"},
		{flags: chart.ValueFlags{SetJSON: []string{`{"a":"` + secret + `=`}}, want: "--set-json number 1 is"},
		{flags: chart.ValueFlags{SetFile: []string{"a=" + file("none")[0]}}, want: "no such file"},
	} {
		_, err := tc.flags.Merge(t.Context(), strings.NewReader(""))
		expectErrorWithoutSecret(t, err, tc.want)
	}
}

func TestModesCombineValuesAsHelmDoes(t *testing.T) {
	template := configMap("a", `a: "{{ .Values.tag }} {{ .Values.size }} {{ .Values.mode }}"`)
	old := files{"values.yaml": "{tag: v1, size: 1, mode: a}", "templates/a.yaml": template}
	next := files{"values.yaml": "{tag: v2, size: 1, mode: a}", "templates/a.yaml": template}
	added, dropped := []string{"mode"}, []string{"size"}
	for _, tc := range []struct {
		name, given, want string
		mode              chart.Mode
		changes           chart.ValueChanges
	}{
		{name: "no flag and no values", mode: chart.HelmDefault, want: "v2 3 a"},
		{
			name: "no flag", mode: chart.HelmDefault, given: "mode: b", want: "v2 1 b",
			changes: chart.ValueChanges{Added: added, Dropped: dropped},
		},
		{name: "reuse", mode: chart.Reuse, given: "mode: b", want: "v1 3 b", changes: chart.ValueChanges{Added: added}},
		{name: "reset then reuse", given: "mode: b", want: "v2 3 b", changes: chart.ValueChanges{Added: added}},
		{name: "a new value wins", given: "size: 4", want: "v2 4 a", changes: chart.ValueChanges{Changed: dropped}},
		{name: "null drops a value", given: "size: null", want: "v2 1 a", changes: chart.ValueChanges{Dropped: dropped}},
		{name: "reset", mode: chart.Reset, want: "v2 1 a", changes: chart.ValueChanges{Dropped: dropped}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			output := next.upgrade(t, old, "size: 3", tc.given, tc.mode)
			expect.Equal(t, kube.Field[string](output.Objects[0].Object, "data", "a"), tc.want)
			expect.Equal(t, output.ValueChanges(), tc.changes)
		})
	}
}

func TestUnreadValues(t *testing.T) {
	old := files{"values.yaml": "{account: {name: op, annotations: {}}, legacy: 1, labels: {}, debug: false}"}
	next := files{
		"values.yaml": "{account: {operator: {name: op, annotations: {}}}, labels: {}}",
		"templates/a.yaml": configMap("{{ .Values.account.operator.name }}",
			`a: "{{ .Values.legacy | default 1 }} {{ randAlpha 9 }}"`),
	}
	renamed := chart.UnreadValue{Path: "account.name", Similar: []string{"account.operator.name"}}
	for _, tc := range []struct {
		name, values string
		want         []chart.UnreadValue
	}{
		{name: "renamed, though it equals the default", values: "account: {name: op}", want: []chart.UnreadValue{renamed}},
		{name: "still read without a default", values: "legacy: 1"},
		{name: "free-form map", values: "labels: {team: a}"},
		{name: "never known", values: "unrelated: 1"},
		{
			name: "read and unread together", values: "{legacy: 2, debug: true, account: {annotations: {role: a}}}",
			want: []chart.UnreadValue{
				{Path: "account.annotations", Similar: []string{"account.operator.annotations"}}, {Path: "debug"},
			},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			expect.Equal(t, next.upgrade(t, old, tc.values, "", chart.ResetThenReuse).UnreadValues(t.Context()), tc.want)
		})
	}
}

func TestPlanNotes(t *testing.T) {
	const readme = "# Widget\n## Upgrading\nBack up first.\n```\n# a comment\n```\n%s## Values\nMany.\n"
	old := files{"README.md": strings.Replace(readme, "%s", "", 1)}
	next := files{
		"README.md": strings.Replace(readme, "%s", "### To 2.0\nRename size.\n", 1),
		"Chart.yaml": chartYAML("widget", "2.0.0") + `deprecated: true
annotations:
  artifacthub.io/changes: |
    - Faster start
    - {kind: removed, description: The value size}
`,
	}
	output := next.upgrade(t, old, "a: {x.y: "+secret+"}", "a: {x.y: other}", chart.ResetThenReuse)
	expect.Equal(t, output.PlanNotes(), []string{
		`Values that you change: a.x\.y.`,
		"The chart widget is deprecated.",
		"Chart 2.0.0, removed: The value size",
		"Chart 2.0.0, changed: Faster start",
		"From the advice on upgrading in the chart's README, which `helm show readme` prints: " +
			"### To 2.0 Rename size.",
	})
	expect.Equal(t, next.upgrade(t, next, "", "", chart.Reset).PlanNotes(), []string{"The chart widget is deprecated."})
}
