// Package ruletest runs migration rules on the before and after files of a folder, for authors who write no Go tests.
// It talks to no cluster. Start with Run.
package ruletest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/migration"
	"opgrade.dev/opgrade/migration/migrationtest"
)

// Result is the result of one case.
type Result struct {
	Name   string `json:"name"`
	Passed bool   `json:"passed"`
	// Message says why the case failed. It may have several lines.
	Message string `json:"message,omitempty"`
}

// Results are the results of all cases in a folder.
type Results []Result

// Failed returns how many cases failed.
func (results Results) Failed() int {
	failed := 0
	for _, result := range results {
		if !result.Passed {
			failed++
		}
	}
	return failed
}

// Run runs every case in dir. Unless release is nil, each migrated instance must also be valid under its CRD in release.
func Run(ctx context.Context, rules migration.Set, dir string, release []*kube.Object) (Results, error) {
	names, err := migrationtest.Cases(dir)
	if err := cmp.Or(refuseUnused(dir, names), err); err != nil {
		return nil, err
	}
	var results Results
	for _, name := range names {
		err := migrationtest.Verify(rules, dir, name)
		if err == nil && release != nil {
			// The case has passed, so its after file equals the migrated instance.
			err = validateFile(ctx, filepath.Join(dir, name+".after.yaml"), release)
		}
		result := Result{Name: name, Passed: err == nil}
		if err != nil {
			result.Message = err.Error()
		}
		results = append(results, result)
	}
	return results, nil
}

// refuseUnused returns an error for a before or after file that belongs to no case, because its author believes that
// it is tested.
func refuseUnused(dir string, cases []string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if strings.HasSuffix(path, ".before.yml") || strings.HasSuffix(path, ".before.json") {
			return fmt.Errorf("%s would not be run; rename it to NAME.before.yaml", path)
		}
		if name, _, ok := strings.Cut(entry.Name(), ".after.y"); ok && !slices.Contains(cases, name) {
			return fmt.Errorf("%s has no %s.before.yaml beside it", path, name)
		}
	}
	return err
}

func validateFile(ctx context.Context, path string, release []*kube.Object) error {
	file, err := manifest.Reader{}.File(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // The case expects an error, and has no result.
	} else if err != nil {
		return err
	}
	var problems []error
	for document, err := range manifest.Documents(file.Name, bytes.NewReader(file.Data)) {
		if err != nil {
			return err
		}
		value, err := document.Value()
		if fields, isObject := value.(map[string]any); isObject {
			err = validate(ctx, &kube.Object{Object: fields}, release)
		}
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

func validate(ctx context.Context, o *kube.Object, release []*kube.Object) error {
	kind := o.GroupVersionKind().GroupKind()
	found := kube.Definitions(release)[kind]
	if found == nil {
		return fmt.Errorf("--crd has no CRD for the result, which is a %s", kind)
	}
	definition, err := crd.Parse(found)
	if err != nil {
		return err
	}
	var problems []error
	for _, problem := range definition.Refusals(ctx, o) {
		problems = append(problems, fmt.Errorf("the result is invalid: %s", problem))
	}
	return errors.Join(problems...)
}
