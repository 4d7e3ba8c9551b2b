// Package manual checks the manual's Markdown. The commands in the manual are run by test/e2e.
package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// prose returns a page without its fenced code, in which nothing is a link or a heading.
func prose(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return regexp.MustCompile("(?ms)^ *```.*?^ *```").ReplaceAllString(string(text), "")
}

// anchors returns the fragments that GitHub gives to a page's headings.
func anchors(page string) (all []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		all = append(all, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return all
}

func pages(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("no page matches %s: %v", pattern, err)
	}
	return paths
}

func TestLinksLeadSomewhere(t *testing.T) {
	// A link with a colon is a URL, and is not followed.
	link := regexp.MustCompile(`\]\(([^():#\s]*)(?:#([^()\s]+))?\)`)
	for _, path := range slices.Concat(pages(t, "../../*.md"), pages(t, "../../docs/*.md")) {
		for _, match := range link.FindAllStringSubmatch(prose(t, path), -1) {
			target, fragment := path, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if fragment != "" && !slices.Contains(anchors(prose(t, target)), fragment) {
				t.Errorf("%s: %s has no heading #%s", path, target, fragment)
			}
		}
	}
}

func TestIndexListsEveryPage(t *testing.T) {
	index := prose(t, "../../docs/README.md")
	for _, path := range pages(t, "../../docs/*.md") {
		if name := filepath.Base(path); name != "README.md" && !strings.Contains(index, "]("+name+")") {
			t.Errorf("docs/README.md does not list %s", name)
		}
	}
}
