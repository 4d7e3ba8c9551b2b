package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/instances/migrate"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/text"
	"opgrade.dev/opgrade/migration"
)

// instanceJSON is one instance, in a list or in a run.
type instanceJSON struct {
	Object   kube.ID            `json:"object"`
	Owner    string             `json:"owner,omitempty"`
	State    migration.State    `json:"state,omitempty"`
	Strategy migration.Strategy `json:"strategy,omitempty"`
	Version  string             `json:"version,omitempty"`
	Verdict  migration.Verdict  `json:"verdict,omitempty"`
	Reason   migration.Reason   `json:"reason,omitempty"`
	Outcome  migrate.Outcome    `json:"outcome,omitempty"`
	Message  string             `json:"message,omitempty"`
	Steps    []string           `json:"steps,omitempty"`
	Warnings []string           `json:"warnings,omitempty"`
	Diff     string             `json:"diff,omitempty"`
}

func instancesJSON(items migrate.Items) any {
	instances := []instanceJSON{}
	for _, item := range items {
		d := item.Decision
		row := instanceJSON{
			Object: item.ID(), Owner: d.Owner, State: d.State, Strategy: d.Strategy, Version: d.Version, Verdict: d.Verdict, Reason: d.Reason,
			Outcome: item.Outcome, Message: item.Message, Warnings: item.Warnings, Diff: instanceDiff(item),
		}
		for _, step := range item.Steps {
			row.Steps = append(row.Steps, step.String())
		}
		instances = append(instances, row)
	}
	return map[string]any{"instances": instances}
}

// Instances prints where each instance stands.
func (p Printer) Instances(items migrate.Items) error {
	var rows [][]string
	for _, item := range items {
		d := item.Decision
		rows = append(rows, []string{
			cmp.Or(item.ID().Namespace, "-"), item.ID().Name, cmp.Or(d.Owner, "-"), cmp.Or(string(d.State), "invalid"),
			cmp.Or(string(d.Strategy), "invalid"), cmp.Or(d.Version, "-"), strings.TrimSuffix(string(d.Verdict)+": "+item.Message, ": "),
		})
	}
	return p.Table(instancesJSON(items), []string{"Namespace", "Name", "Owner", "State", "Strategy", "Version", "Status"}, rows)
}

// InstancePlan prints the first diffs of a migration or an adoption, and then its summary.
func (p Printer) InstancePlan(heading, verb string, items migrate.Items, diffs int) error {
	if p.Format == FormatJSON {
		return p.JSON(instancesJSON(items))
	}
	out := p.page()
	out.title(heading)
	out.line("")
	shown := 0
	for _, item := range items {
		if item.Outcome == migrate.Pending && shown < diffs {
			shown++
			out.diff(instanceDiff(item))
		}
	}
	if hidden := items.Count(migrate.Pending) - shown; hidden > 0 {
		out.line("%s not shown; pass --diffs %d for all.\n", text.Count(hidden, "more diff"), hidden+shown)
	}
	out.instanceSummary(verb, items)
	return p.print(out)
}

// InstanceResult prints what has become of the instances.
func (p Printer) InstanceResult(verb string, items migrate.Items) error {
	if p.Format == FormatJSON {
		return p.JSON(instancesJSON(items))
	}
	out := p.page()
	out.instanceSummary(verb, items)
	return p.print(out)
}

// FileDiffs prints what a migration changes in files.
func (p Printer) FileDiffs(files []migrate.File) error {
	out := p.page()
	for _, file := range files {
		before, after := file.Masked()
		out.diff(unified(file.Name, before, after))
	}
	return p.print(out)
}

func (p *page) diff(s string) {
	if s == "" {
		return
	}
	if p.markdown {
		p.line("%sdiff", fence(s, 3))
	}
	for line := range strings.Lines(s) {
		switch line = text.Printable(strings.TrimRight(line, "\r\n")); {
		case p.markdown:
		case strings.HasPrefix(line, "-"):
			line = red(line)
		case strings.HasPrefix(line, "+"):
			line = green(line)
		}
		p.line("%s", line)
	}
	if p.markdown {
		p.line("%s", fence(s, 3))
	}
	p.line("")
}

// instanceSummary gives each cause once, with the instances that it touches, and then the counts.
func (p *page) instanceSummary(verb string, items migrate.Items) {
	var causes []string
	touched := map[string][]kube.ID{}
	note := func(cause string, id kube.ID) {
		if touched[cause] == nil {
			causes = append(causes, cause)
		}
		touched[cause] = append(touched[cause], id)
	}
	for _, item := range items {
		if item.Message != "" {
			note(string(item.Outcome)+": "+item.Message, item.ID())
		}
		for _, warning := range item.Warnings {
			note("warning: "+warning, item.ID())
		}
	}
	for _, cause := range causes {
		if objects := names(touched[cause], len(touched[cause])); p.markdown {
			p.line("- %s (%s)", Markdown(cause), Markdown(objects))
		} else {
			p.line("%s\n  %s", text.Printable(cause), faint(text.Printable(objects)))
		}
	}
	if causes != nil {
		p.line("")
	}
	var counts []string
	words := map[migrate.Outcome]string{migrate.Pending: "to " + verb, migrate.Written: strings.TrimSuffix(verb, "e") + "ed"}
	for _, outcome := range []migrate.Outcome{migrate.Written, migrate.Pending, migrate.Unchanged, migrate.Skipped, migrate.Failed} {
		if n := items.Count(outcome); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, cmp.Or(words[outcome], string(outcome))))
		}
	}
	p.line("%s.", strings.TrimSuffix(text.Count(len(items), "instance")+": "+strings.Join(counts, ", "), ": "))
}

func instanceDiff(item migrate.Item) string {
	if item.After == nil {
		return ""
	}
	return unified(item.ID().String(), instanceYAML(item.Before), instanceYAML(item.After))
}

// instanceYAML leaves out what only the server cares about, which would crowd the lines around a change.
func instanceYAML(o *kube.Object) string {
	fields, metadata := maps.Clone(o.Object), maps.Clone(kube.Map(o.Object, "metadata"))
	maps.DeleteFunc(metadata, func(key string, _ any) bool { return key != "labels" && key != "annotations" && key != "name" })
	if annotations := o.GetAnnotations(); annotations != nil {
		delete(annotations, corev1.LastAppliedConfigAnnotation)
		metadata["annotations"] = annotations
		if len(annotations) == 0 {
			delete(metadata, "annotations")
		}
	}
	fields["metadata"] = metadata
	// A space or CR at the end of a line would fold a whole embedded configuration into one quoted string.
	encoded, _ := json.Marshal(fields) // What was decoded from JSON encodes again.
	text, _ := yaml.JSONToYAML(lineEnd.ReplaceAll(encoded, []byte("$1\\n")))
	return string(text)
}

// lineEnd matches spaces and CRs before a line break in JSON, where the backslash is not itself escaped.
var lineEnd = regexp.MustCompile(`([^\\])(?: |\\r)+\\n`)

func unified(name, before, after string) string {
	_, text, _ := strings.Cut(string(diff.Diff(text.Printable(name), []byte(before), text.Printable(name), []byte(after))), "\n") // The first line only repeats the name.
	return text
}
