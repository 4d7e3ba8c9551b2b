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

// instanceJSON is the JSON output for one instance, shared by the list, migrate and adopt commands.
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
			Object: item.ID(), Owner: d.Owner, State: d.State, Strategy: d.Strategy,
			Version: d.Version, Verdict: d.Verdict, Reason: d.Reason,
			Outcome: item.Outcome, Message: item.Message, Warnings: item.Warnings, Diff: instanceDiff(item),
		}
		for _, step := range item.Steps {
			row.Steps = append(row.Steps, step.String())
		}
		instances = append(instances, row)
	}
	return map[string]any{"instances": instances}
}

// Instances prints each instance's owner, state, strategy and version, and why it is or is not up to date.
func (p Printer) Instances(items migrate.Items) error {
	var rows [][]string
	for _, item := range items {
		d := item.Decision
		rows = append(rows, []string{
			cmp.Or(item.ID().Namespace, "-"), item.ID().Name, cmp.Or(d.Owner, "-"), cmp.Or(string(d.State), "invalid"),
			cmp.Or(string(d.Strategy), "invalid"), cmp.Or(d.Version, "-"),
			strings.TrimSuffix(string(d.Verdict)+": "+item.Message, ": "),
		})
	}
	header := []string{"Namespace", "Name", "Owner", "State", "Strategy", "Version", "Status"}
	return p.Table(instancesJSON(items), header, rows)
}

// InstancePlan prints a planned migration or adoption: the diffs of at most diffs instances, and then a summary.
func (p Printer) InstancePlan(heading, verb string, items migrate.Items, diffs int) error {
	if p.Format == FormatJSON {
		return p.JSON(instancesJSON(items))
	}
	out := p.renderer()
	out.Title(heading)
	out.Line("")
	shown := 0
	for _, item := range items {
		if item.Outcome == migrate.Pending && shown < diffs {
			shown++
			out.Diff(instanceDiff(item))
		}
	}
	if hidden := items.Count(migrate.Pending) - shown; hidden > 0 {
		out.Line(fmt.Sprintf("%s not shown; pass --diffs %d for all.", text.Count(hidden, "more diff"), hidden+shown))
		out.Line("")
	}
	addInstanceSummary(out, verb, items)
	return p.print(out)
}

// InstanceResult prints the outcome of a migration or an adoption.
func (p Printer) InstanceResult(verb string, items migrate.Items) error {
	if p.Format == FormatJSON {
		return p.JSON(instancesJSON(items))
	}
	out := p.renderer()
	addInstanceSummary(out, verb, items)
	return p.print(out)
}

// FileDiffs prints what a migration changes in files.
func (p Printer) FileDiffs(files []migrate.File) error {
	out := p.renderer()
	for _, file := range files {
		before, after := file.Masked()
		out.Diff(unified(file.Name, before, after))
	}
	return p.print(out)
}

// addInstanceSummary lists each distinct message once with the instances that it applies to, and then counts
// the instances by outcome.
func addInstanceSummary(out Renderer, verb string, items migrate.Items) {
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
		out.Item(cause, names(touched[cause], len(touched[cause])))
	}
	if causes != nil {
		out.Line("")
	}
	var counts []string
	words := map[migrate.Outcome]string{
		migrate.Pending: "to " + verb,
		migrate.Written: strings.TrimSuffix(verb, "e") + "ed",
	}
	for _, outcome := range []migrate.Outcome{migrate.Written, migrate.Pending, migrate.Unchanged, migrate.Skipped, migrate.Failed} {
		if n := items.Count(outcome); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, cmp.Or(words[outcome], string(outcome))))
		}
	}
	out.Line(strings.TrimSuffix(text.Count(len(items), "instance")+": "+strings.Join(counts, ", "), ": ") + ".")
}

func instanceDiff(item migrate.Item) string {
	if item.After == nil {
		return ""
	}
	return unified(item.ID().String(), instanceYAML(item.Before), instanceYAML(item.After))
}

// instanceYAML returns an instance as YAML for a diff. It omits the metadata that the API server maintains and
// kubectl's last-applied annotation, which would crowd out the lines around a change.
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
	// The YAML encoder writes a multi-line string as one quoted line if any of its lines ends in a space or a carriage
	// return. Removing those characters keeps embedded configuration files readable in the diff.
	encoded, _ := json.Marshal(fields) // The fields came from JSON, so encoding cannot fail.
	text, _ := yaml.JSONToYAML(lineEnd.ReplaceAll(encoded, []byte("$1\\n")))
	return string(text)
}

// lineEnd matches spaces and carriage returns before a newline in a JSON string, unless the backslash is itself
// escaped.
var lineEnd = regexp.MustCompile(`([^\\])(?: |\\r)+\\n`)

// unified returns a unified diff, without the library's first line, which only repeats the name.
func unified(name, before, after string) string {
	name = text.Printable(name)
	_, body, _ := strings.Cut(string(diff.Diff(name, []byte(before), name, []byte(after))), "\n")
	return body
}
