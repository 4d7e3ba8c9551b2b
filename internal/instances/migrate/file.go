package migrate

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding"

	"opgrade.dev/opgrade/internal/source/manifest"
)

// File is a file of manifests, and the migration of the instances in it.
type File struct {
	Name string
	// Before is the file's text as it was read.
	Before string
	// After is the migrated text. It differs from Before only in the lines that the migration changes.
	After string
	// Items are the instances that there are rules for.
	Items Items

	stored                    []byte
	encoding                  encoding.Encoding
	maskedBefore, maskedAfter string
}

// Masked returns Before and After without the content of Secrets, which a diff could otherwise show as context lines.
func (f File) Masked() (before, after string) { return f.maskedBefore, f.maskedAfter }

// PlanFiles works out the migration of the instances in files, folders, URLs and "-". It writes nothing.
// It fails if there is no instance that the rules are for.
func (m Migration) PlanFiles(ctx context.Context, stdin io.Reader, refs ...string) ([]File, error) {
	paths, err := expandFolders(refs)
	if err != nil {
		return nil, err
	}
	var files []File
	for _, path := range paths {
		stored, err := manifest.Reader{Stdin: stdin}.File(ctx, path)
		if err != nil {
			return nil, err
		}
		file, err := m.planFile(stored.Name, stored.Data)
		if err != nil {
			return nil, err
		}
		if len(file.Items) > 0 {
			files = append(files, file)
		}
	}
	if files == nil {
		names := make([]string, len(refs))
		for i, ref := range refs {
			names[i] = manifest.Name(ref)
		}
		return nil, fmt.Errorf("%s: no %s here, which is what the rules are for; check apiVersion and kind, letter case included",
			strings.Join(names, ", "), kindsOf(m.Rules))
	}
	return files, nil
}

// expandFolders replaces each folder with its files, and removes duplicates. It does not build a kustomization,
// because the files to change are the ones in Git.
func expandFolders(refs []string) ([]string, error) {
	var paths []string
	for _, ref := range refs {
		ref = manifest.Path(ref)
		found := []string{ref}
		if info, err := os.Stat(ref); err == nil && info.IsDir() {
			if found, err = manifest.List(ref); err != nil {
				return nil, err
			}
		}
		paths = append(paths, found...)
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(paths, func(path string) bool {
		again := seen[path]
		seen[path] = true
		return again
	}), nil
}

func (m Migration) planFile(name string, stored []byte) (File, error) {
	file := File{Name: name, stored: stored, encoding: encodingOf(stored)}
	text, err := file.encoding.NewDecoder().Bytes(stored)
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", name, err)
	}
	parts, err := split(name, text)
	if err != nil {
		return File{}, err
	}
	var after, maskedBefore, maskedAfter strings.Builder
	for _, part := range parts {
		edited, items := part.text, Items(nil)
		if part.document != nil {
			if edited, items, err = m.planDocument(*part.document, part.text); err != nil {
				return File{}, err
			}
		}
		file.Items = append(file.Items, items...)
		after.WriteString(edited)
		maskedBefore.WriteString(masked(part.text, len(items) > 0))
		maskedAfter.WriteString(masked(edited, len(items) > 0))
	}
	file.Before, file.After = string(text), after.String()
	file.maskedBefore, file.maskedAfter = maskedBefore.String(), maskedAfter.String()
	return file, nil
}

// part is the text of one document. If document is nil, it is the markers and comments between two documents.
type part struct {
	text     string
	document *manifest.Document
}

var documentMarker = regexp.MustCompile(`^\x{FEFF}?(---|\.\.\.)([\s#]|$)`)

// split cuts a file into parts whose concatenation is the file again, byte for byte.
func split(name string, text []byte) ([]part, error) {
	var documents []manifest.Document
	for document, err := range manifest.Documents(name, bytes.NewReader(text)) {
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	var parts []part
	lines, copied := strings.SplitAfter(string(text), "\n"), 0
	for i, document := range documents {
		start, stop := max(copied, document.Line-1), len(lines)
		if i+1 < len(documents) {
			stop = max(start, documents[i+1].Line-1)
		}
		if end := slices.IndexFunc(lines[min(start+1, stop):stop], documentMarker.MatchString); end >= 0 {
			stop = start + 1 + end
		}
		parts = append(parts, part{text: strings.Join(lines[copied:start], "")}, part{strings.Join(lines[start:stop], ""), &document})
		copied = stop
	}
	return append(parts, part{text: strings.Join(lines[copied:], "")}), nil
}
