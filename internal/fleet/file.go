package fleet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding"

	"opgrade.dev/opgrade/internal/release"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/migration"
)

// File is a file of manifests, and the migration of the instances in it.
type File struct {
	Name string
	// Before and After are its text. They differ only in the lines that the migration changes.
	Before, After string
	// Items are the instances that there are rules for.
	Items Items

	stored   []byte
	encoding encoding.Encoding
	// masks pairs the text of each Secret with what is shown in its place.
	masks []string
}

// Masked returns Before and After without their Secrets, which a diff would show as the lines around a change.
func (f File) Masked() (before, after string) {
	masker := strings.NewReplacer(f.masks...)
	return masker.Replace(f.Before), masker.Replace(f.After)
}

// PlanFiles works out the migration of the instances in files, folders, URLs and "-". It writes nothing.
// It fails if there is no instance that the rules are for.
func (m Migration) PlanFiles(ctx context.Context, stdin io.Reader, refs ...string) ([]File, error) {
	var files []File
	for _, ref := range refs {
		found, err := readFiles(ctx, stdin, ref)
		if err != nil {
			return nil, err
		}
		for _, f := range found {
			file, err := m.planFile(f.Name, f.Data)
			if err != nil {
				return nil, err
			}
			if len(file.Items) > 0 && !slices.ContainsFunc(files, func(seen File) bool { return seen.Name == file.Name }) {
				files = append(files, file)
			}
		}
	}
	if files == nil {
		names := make([]string, len(refs))
		for i, ref := range refs {
			names[i] = source.Name(ref)
		}
		return nil, fmt.Errorf("%s: no %s here, which is what the rules are for", strings.Join(names, ", "), kindsOf(m.Rules))
	}
	return files, nil
}

func readFiles(ctx context.Context, stdin io.Reader, ref string) ([]source.File, error) {
	if ref == "-" {
		data, err := io.ReadAll(source.NewBudget(source.MaxSize).Reader(stdin))
		if err != nil {
			return nil, fmt.Errorf("standard input: %w", err)
		}
		return []source.File{{Name: "standard input", Data: data}}, nil
	}
	if info, err := os.Stat(ref); err == nil && info.IsDir() {
		return source.ReadFolder(ctx, ref)
	}
	data, err := read(ctx, ref)
	return []source.File{{Name: source.Name(ref), Data: data}}, err
}

func (m Migration) planFile(name string, stored []byte) (File, error) {
	file := File{Name: name, stored: stored, encoding: encodingOf(stored)}
	text, err := file.encoding.NewDecoder().Bytes(stored)
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", name, err)
	}
	var documents []source.Document
	for document, err := range source.Documents(name, bytes.NewReader(text)) {
		if err != nil {
			return File{}, err
		}
		documents = append(documents, document)
	}
	file.Before = string(text)
	lines := strings.SplitAfter(file.Before, "\n")
	var after strings.Builder
	copied := 0
	for i, document := range documents {
		start, stop := max(copied, document.Line-1), len(lines)
		if i+1 < len(documents) {
			stop = max(start, documents[i+1].Line-1)
		}
		if end := slices.IndexFunc(lines[min(start+1, stop):stop], documentMarker.MatchString); end >= 0 {
			stop = start + 1 + end
		}
		edited, items, err := m.planDocument(document, strings.Join(lines[start:stop], ""))
		if err != nil {
			return File{}, err
		}
		if len(items) == 0 && secretKind.MatchString(edited) {
			file.masks = append(file.masks, edited, strings.Repeat("# (a Secret)\n", stop-start))
		}
		after.WriteString(strings.Join(lines[copied:start], "") + edited)
		file.Items, copied = append(file.Items, items...), stop
	}
	file.After = after.String() + strings.Join(lines[copied:], "")
	return file, nil
}

var (
	documentMarker = regexp.MustCompile(`^\x{FEFF}?(---|\.\.\.)([\s#]|$)`)
	secretKind     = regexp.MustCompile(`\bkind["']?\s*:\s*["']?Secret\b`)
)

// planDocument returns text with the migration of the document's instances in it.
func (m Migration) planDocument(document source.Document, text string) (string, Items, error) {
	value, err := document.Value()
	if err != nil {
		return "", nil, err
	}
	fields, _ := value.(map[string]any)
	_, items := m.planObject(fields)
	for i, item := range items {
		if item.Outcome == Failed && item.Decision.Reason != migration.ReasonNoVersion { // That one tends to be true of them all.
			items[i].Message = fmt.Sprintf("%s: %s", document, item.Message)
		}
	}
	if items.Count(Pending) == 0 {
		return text, items, nil
	}
	body := strings.TrimPrefix(text, "\uFEFF") // Files that were joined bring their byte-order marks along.
	edited, err := migration.EditYAML(body, func(data map[string]any) error {
		if len(data) == 0 {
			return errors.New("it shares its line with another document")
		}
		migrated, again := m.planObject(maps.Clone(data)) // Unlike fields, data has keys such as y and on as they were typed.
		clear(data)
		maps.Copy(data, migrated)
		if again.Count(Pending) != items.Count(Pending) {
			return errors.New("its migration depends on a key such as y or on, which Kubernetes reads as true; put quotes round it")
		}
		return nil
	})
	if err != nil {
		for i, item := range items {
			if item.Outcome == Pending {
				items[i] = item.with(Failed, fmt.Sprintf("%s: %v", document, err))
			}
		}
		return text, items, nil
	}
	return text[:len(text)-len(body)] + edited, items, nil
}

// planObject returns an instance, or a list with instances in it, as it is after the migration.
func (m Migration) planObject(fields map[string]any) (map[string]any, Items) {
	o := &release.Object{Object: fields}
	if m.Rules.For(release.IDOf(o).GroupKind()) != nil {
		item := m.Plan(o)
		if reason := item.Decision.Reason; reason == migration.ReasonNoVersion || reason == migration.ReasonInvalidVersion || reason == migration.ReasonInvalidSetting {
			item.Outcome = Failed // On a cluster these are someone else's to mend; in a file they are the caller's.
		}
		if item.Outcome != Pending {
			return fields, Items{item}
		}
		if statusVersion(o) != "" {
			setStatusVersion(item.After, m.Target.Version)
		}
		return item.After.Object, Items{item}
	}
	if !o.IsList() || !strings.HasSuffix(o.GetKind(), "List") {
		return fields, nil
	}
	var items Items
	members := slices.Clone(release.Field[[]any](fields, "items"))
	for i, member := range members {
		if member, ok := member.(map[string]any); ok {
			migrated, found := m.planObject(member)
			members[i], items = migrated, append(items, found...)
		}
	}
	list := maps.Clone(fields)
	list["items"] = members
	return list, items
}
