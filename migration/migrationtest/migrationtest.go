// Package migrationtest tests a set of migration rules against before and after files.
package migrationtest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"opgrade.dev/opgrade/migration"
	"opgrade.dev/opgrade/migration/internal/yamltext"
)

// Run makes a subtest of each NAME.before.yaml in dir. Beside it is one of:
//
//   - NAME.after.yaml, the instance as it should be after the migration;
//   - NAME.error.txt, a part of the error with which the migration should fail.
//
// The instance is migrated by its own upgrade strategy, from its own version to the one in the after
// file, or through every step if it should fail. The annotation opgrade.dev/defaults is only compared
// if the after file has it. If there is a NAME.warnings.txt, each line is a part of one warning, in order.
//
// Run also migrates the result over the same versions again, which must change nothing: an old file in
// Git can bring back an old version at any time.
func Run(t *testing.T, rules *migration.Rules, dir string) {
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
				if err := verify(rules, filepath.Join(dir, name)); err != nil {
					t.Error(err)
				}
			})
		}
	}
	if !found {
		t.Fatalf("%s has no file named NAME.before.yaml", dir)
	}
}

func verify(rules *migration.Rules, stem string) error {
	before, from, err := read(stem + ".before.yaml")
	if err != nil {
		return err
	}
	if want, err := os.ReadFile(stem + ".error.txt"); err == nil {
		const pastEveryStep = "999999999.0.0"
		_, err := rules.Migrate(before, from.Version, pastEveryStep, from.Strategy)
		if part := strings.TrimSpace(string(want)); err == nil || !strings.Contains(err.Error(), part) {
			return fmt.Errorf("the error is %q, want one with %q", fmt.Sprint(err), part)
		}
		return nil
	}
	want, to, err := read(stem + ".after.yaml")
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
	const record = "opgrade.dev/defaults"
	if want.GetAnnotations()[record] == "" {
		unstructured.RemoveNestedField(first.Object.Object, "metadata", "annotations", record)
	}
	return cmp.Or(differ("the migrated instance differs (-want +got)", want, first.Object), again, verifyWarnings(stem, first.Warnings))
}

func verifyWarnings(stem string, got []string) error {
	text, err := os.ReadFile(stem + ".warnings.txt")
	if os.IsNotExist(err) {
		return nil
	} else if err != nil {
		return err
	}
	want := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	same := len(got) == len(want)
	for i := 0; same && i < len(want); i++ {
		same = strings.Contains(got[i], want[i])
	}
	if !same {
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

// read returns the instance in a file, and its version and strategy.
func read(path string) (*unstructured.Unstructured, migration.Decision, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, migration.Decision{}, err
	}
	document, err := yamltext.Parse(string(text))
	if err != nil {
		return nil, migration.Decision{}, fmt.Errorf("%s: %w", path, err)
	}
	o := &unstructured.Unstructured{Object: document.Data}
	decision := migration.Decide(o, migration.Target{Version: "0.0.0", AnyOwner: true})
	if decision.Version == "" {
		return nil, decision, fmt.Errorf("%s: give the instance a version in the annotation %s", path, migration.VersionAnnotation)
	}
	return o, decision, nil
}
