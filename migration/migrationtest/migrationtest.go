// Package migrationtest tests migration rules against files that hold an instance before and after the migration. Start
// with [Run].
package migrationtest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"opgrade.dev/opgrade/migration"
	"opgrade.dev/opgrade/migration/internal/yamltext"
)

// Run runs a subtest that calls [Verify] for each NAME.before.yaml in dir.
func Run(t *testing.T, rules migration.Set, dir string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	var found bool
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".before.yaml"); ok {
			found = true
			t.Run(name, func(t *testing.T) {
				if err := Verify(rules, dir, name); err != nil {
					t.Error(err)
				}
			})
		}
	}
	if !found {
		t.Fatalf("%s has no file named NAME.before.yaml", dir)
	}
}

// Verify migrates the instance in dir's NAME.before.yaml, and compares the result with one of:
//
//   - NAME.after.yaml, the instance as it should be after the migration;
//   - NAME.error.txt, a part of the error with which the migration should fail.
//
// The instance is migrated by its own upgrade strategy, from its own version to the one in the after
// file, or through every step if it should fail. [migration.DefaultsAnnotation] is only compared
// if the after file has it. If there is a NAME.warnings.txt, each line is a part of one warning, in order.
//
// Verify also migrates the result over the same versions again, which must change nothing: an old file in
// Git can bring back an old version at any time.
func Verify(set migration.Set, dir, name string) error {
	stem := filepath.Join(dir, name)
	before, from, err := readInstance(stem + ".before.yaml")
	if err != nil {
		return err
	}
	rules := set.For(before.GroupVersionKind().GroupKind())
	if rules == nil {
		return fmt.Errorf("%s.before.yaml: there are no rules for %s", stem, before.GroupVersionKind().GroupKind())
	}
	if want, err := readText(stem + ".error.txt"); err == nil {
		const pastEveryStep = "999999999.0.0"
		_, err := rules.Migrate(before, from.Version, pastEveryStep, from.Strategy)
		if part := strings.TrimSpace(want); err == nil {
			return fmt.Errorf("the migration succeeded, want an error with %q", part)
		} else if !strings.Contains(err.Error(), part) {
			return fmt.Errorf("want an error with %q, got: %w", part, err)
		}
		return nil
	}
	want, to, err := readInstance(stem + ".after.yaml")
	if err != nil {
		return err
	}
	first, err := rules.Migrate(before, from.Version, to.Version, from.Strategy)
	if err != nil {
		return err
	}
	second, err := rules.Migrate(first.Object, from.Version, to.Version, from.Strategy)
	if err != nil {
		return fmt.Errorf("second run: %w", err)
	}
	again := differ("a second run changes the instance (-first +second)", first.Object, second.Object)
	if want.GetAnnotations()[migration.DefaultsAnnotation] == "" {
		unstructured.RemoveNestedField(first.Object.Object, "metadata", "annotations", migration.DefaultsAnnotation)
	}
	return cmp.Or(differ("the migrated instance differs (-want +got)", want, first.Object),
		again, verifyWarnings(stem, first.Warnings))
}

func verifyWarnings(stem string, got []string) error {
	text, err := readText(stem + ".warnings.txt")
	if os.IsNotExist(err) {
		return nil
	} else if err != nil {
		return err
	}
	want := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	if !slices.EqualFunc(got, want, strings.Contains) {
		return fmt.Errorf("the warnings are %q, want %q", got, want)
	}
	return nil
}

func differ(what string, a, b *unstructured.Unstructured) error {
	if diff := gocmp.Diff(a.Object, b.Object); diff != "" {
		return fmt.Errorf("%s:\n%s", what, diff)
	}
	return nil
}

// readInstance returns the instance in a file, and its version and strategy.
func readInstance(path string) (*unstructured.Unstructured, migration.Decision, error) {
	text, err := readText(path)
	if err != nil {
		return nil, migration.Decision{}, err
	}
	document, err := yamltext.Parse(text)
	if err != nil {
		return nil, migration.Decision{}, fmt.Errorf("%s: %w", path, err)
	}
	o := &unstructured.Unstructured{Object: document.Data}
	decision := migration.Decide(o, migration.Target{Version: "0.0.0", AnyOwner: true})
	if decision.Version == "" {
		return nil, decision, fmt.Errorf("%s: give the instance a version in the annotation %s",
			path, migration.VersionAnnotation)
	}
	return o, decision, nil
}

func readText(path string) (string, error) {
	stored, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(stored))
	return text, err
}
