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

	"github.com/pmezard/go-difflib/difflib"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/migration"
	"opgrade.dev/opgrade/migration/internal/yamltext"
)

// Run runs a subtest that calls [Verify] for each of the [Cases] in dir.
func Run(t *testing.T, rules migration.Set, dir string) {
	t.Helper()
	names, err := Cases(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			if err := Verify(rules, dir, name); err != nil {
				t.Error(err)
			}
		})
	}
}

// Cases returns the NAME of each NAME.before.yaml in dir. It fails if there is none.
func Cases(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".before.yaml"); ok {
			names = append(names, name)
		}
	}
	if names == nil {
		return nil, fmt.Errorf("%s has no file named NAME.before.yaml", dir)
	}
	return names, nil
}

// Verify migrates the instance in dir's NAME.before.yaml, and compares the result with one of:
//
//   - NAME.after.yaml, the instance as it should be after the migration;
//   - NAME.error.txt, a part of the error with which the migration should fail.
//
// The instance is migrated by its own upgrade strategy, from the version that it records to the one in the after file.
// Without the first version it starts before the first step, and without the second it goes through the last.
// [migration.VersionAnnotation] and [migration.DefaultsAnnotation] are only compared if the after file has them. If
// there is a NAME.warnings.txt, each line is a part of one warning, in order.
//
// Verify also migrates the result over the same versions again, which must change nothing: an old file in Git can
// bring back an old version at any time.
func Verify(set migration.Set, dir, name string) error {
	stem := filepath.Join(dir, name)
	before, start, err := readInstance(stem + ".before.yaml")
	if err != nil {
		return err
	}
	if kind := before.GroupVersionKind().GroupKind(); set.For(kind) == nil {
		return fmt.Errorf("%s.before.yaml: there are no rules for %s", stem, kind)
	}
	from := cmp.Or(start.Version, "0.0.0")
	if want, err := readText(stem + ".error.txt"); err == nil {
		const pastEveryStep = "999999999.0.0"
		_, err := set.Migrate(before, from, pastEveryStep, start.Strategy)
		return verifyError(strings.TrimSpace(want), err)
	}
	want, end, err := readInstance(stem + ".after.yaml")
	if err != nil {
		return err
	}
	to := cmp.Or(end.Version, set.LastVersion(), from)
	first, err := set.Migrate(before, from, to, start.Strategy)
	if err != nil {
		return err
	}
	var again error
	// An instance that was converted to another kind is out of reach of the steps that converted it.
	if kind := first.Object.GroupVersionKind().GroupKind(); set.For(kind) == set.For(before.GroupVersionKind().GroupKind()) {
		second, err := set.Migrate(first.Object, from, to, start.Strategy)
		if err != nil {
			return fmt.Errorf("second run: %w", err)
		}
		again = differ("a second run changes the instance (-first +second)", first.Object, second.Object)
	}
	return cmp.Or(verifyResult(want, first.Object), again, verifyWarnings(stem, first.Warnings))
}

func verifyError(part string, got error) error {
	if got == nil {
		return fmt.Errorf("the migration succeeded, want an error with %q", part)
	} else if !strings.Contains(got.Error(), part) {
		return fmt.Errorf("want an error with %q, got: %w", part, got)
	}
	return nil
}

func verifyResult(want, got *unstructured.Unstructured) error {
	annotations := want.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	for _, key := range []string{migration.VersionAnnotation, migration.DefaultsAnnotation} {
		if value, recorded := got.GetAnnotations()[key]; recorded && annotations[key] == "" {
			annotations[key] = value
		}
	}
	want.SetAnnotations(annotations)
	return differ("the migrated instance differs (-want +got)", want, got)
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

// differ returns an error with a diff of two instances as YAML, or nil if they are equal.
func differ(what string, a, b *unstructured.Unstructured) error {
	first, firstErr := yaml.Marshal(a.Object)
	second, secondErr := yaml.Marshal(b.Object)
	diff, err := difflib.GetUnifiedDiffString(difflib.UnifiedDiff{
		A: difflib.SplitLines(string(first)), B: difflib.SplitLines(string(second)), Context: 3,
	})
	if err := cmp.Or(firstErr, secondErr, err); err != nil || diff == "" {
		return err
	}
	return fmt.Errorf("%s:\n%s", what, strings.TrimRight(diff, " \n"))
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
	if decision.Reason == migration.ReasonInvalidVersion || decision.Reason == migration.ReasonInvalidSetting {
		return nil, decision, fmt.Errorf("%s: %s", path, decision.Message)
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
