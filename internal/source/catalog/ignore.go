package catalog

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"

	"github.com/fluxcd/pkg/sourceignore/gitignore"

	"opgrade.dev/opgrade/internal/source/manifest"
)

const (
	// ignoreFile names the files of its folder that are no part of the catalog, in the syntax of .gitignore.
	ignoreFile    = ".indexignore"
	maxIgnoreSize = 1 << 20
	// peekSize is how much of a file is searched for a schema.
	peekSize = 64 << 10
)

// ignoreRules holds the patterns of each folder's ignoreFile. Paths are separated by slashes, and are relative to the
// same folder.
type ignoreRules map[string][]gitignore.Pattern

func (r ignoreRules) read(folder string, content io.Reader) error {
	text, err := io.ReadAll(manifest.NewBudget(maxIgnoreSize).Reader(content))
	if err != nil {
		return fmt.Errorf("%s: %w", path.Join(folder, ignoreFile), err)
	}
	var domain []string
	if folder != "." {
		domain = strings.Split(folder, "/")
	}
	r[folder] = nil
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\uFEFF")) {
		if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "#") {
			r[folder] = append(r[folder], gitignore.ParsePattern(line, domain))
		}
	}
	return nil
}

// ignore reports whether a file is left out. The last matching pattern of the nearest folder decides.
func (r ignoreRules) ignore(file string) bool {
	var patterns []gitignore.Pattern
	elements := strings.Split(file, "/")
	for i := range elements {
		patterns = append(patterns, r[path.Join(".", path.Join(elements[:i]...))]...)
	}
	return gitignore.NewMatcher(patterns).Match(elements, false)
}

var schemaField = regexp.MustCompile(`(?m)(^|[{,])\s*["']?schema["']?\s*:`)

// withSchema returns the content of a file whose name does not say that it is YAML or JSON, or nil if it has no
// schema field. opm fails on such a file unless it is ignored, but a README beside a catalog does no harm.
func withSchema(content io.Reader) io.Reader {
	buffered := bufio.NewReaderSize(content, peekSize)
	start, err := buffered.Peek(peekSize)
	// A long first document may have its schema at the end, because opm sorts the fields of YAML by name.
	isLongData := err == nil && dataStart.Match(start)
	if !schemaField.Match(start) && !isLongData && (err == nil || errors.Is(err, io.EOF)) {
		return nil
	}
	return buffered
}

var dataStart = regexp.MustCompile(`^\s*(\{|---|[a-zA-Z]+:\s)`)
