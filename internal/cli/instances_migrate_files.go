package cli

import (
	"context"
	"errors"
	"io"
	"strings"

	"opgrade.dev/opgrade/internal/instances/migrate"
	"opgrade.dev/opgrade/internal/report"
)

// migrateFiles runs instances migrate -f, which works on manifests instead of a cluster.
func (a *app) migrateFiles(ctx context.Context, o migrateOptions, m migrate.Migration) error {
	files, err := m.PlanFiles(ctx, a.In, o.files...)
	if err != nil {
		return err
	}
	var items migrate.Items
	for _, file := range files {
		if o.save {
			file.Write()
		}
		items = append(items, file.Items...)
	}
	suggestFlags(items)
	summary := report.Printer{Out: a.ErrOut, Format: report.FormatText}
	switch {
	case o.format == report.FormatText || o.format == report.FormatMarkdown:
		summary = a.printer(o.format)
		err = summary.FileDiffs(files)
	case items.Count(migrate.Failed) == len(items):
		// Print no objects, so that the next command in a pipe does not mistake them for migrated ones.
	case o.format == formatYAML:
		_, err = io.WriteString(a.Out, joinFiles(files))
	default:
		err = a.printer(o.format).JSON(migratedObjects(items))
	}
	if err := errors.Join(err, summary.InstanceResult(o.verb, items)); err != nil {
		return err
	}
	if o.format == report.FormatText && items.Count(migrate.Pending) > 0 {
		a.say("Nothing was written; pass --write to save this.")
	}
	return instanceFailures(items)
}

// migratedObjects returns a single instance by itself and several as a List, as kubectl does.
func migratedObjects(items migrate.Items) any {
	objects := make([]any, len(items))
	for i, item := range items {
		if objects[i] = item.Before.Object; item.Outcome == migrate.Pending || item.Outcome == migrate.Written {
			objects[i] = item.After.Object
		}
	}
	if len(objects) == 1 {
		return objects[0]
	}
	return map[string]any{"apiVersion": "v1", "kind": "List", "items": objects}
}

func joinFiles(files []migrate.File) string {
	texts := make([]string, len(files))
	for i, file := range files {
		texts[i] = strings.TrimSuffix(strings.TrimPrefix(file.After, "\uFEFF"), "\n") + "\n"
	}
	return strings.Join(texts, "---\n")
}
