package check_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/kube"
)

func withWebhook(crds []*kube.Object) []*kube.Object {
	kube.Map(crds[0].Object, "spec")["conversion"] = map[string]any{"strategy": "Webhook"}
	return crds
}

func versionsOf(crd *kube.Object) string {
	var versions []string
	for _, v := range kube.Maps(crd.Object, "spec", "versions") {
		versions = append(versions, fmt.Sprintf("%s served=%t storage=%t", v["name"], v["served"], v["storage"]))
	}
	return strings.Join(versions, ", ")
}

func TestDroppingAStoredVersion(t *testing.T) {
	t.Parallel()
	alpha, v1 := crdVersion{Name: "v1alpha1", Spec: sizeOnly, Storage: true}, crdVersion{Spec: sizeOnly}
	stuck := crdVersion{Spec: sizeOnly + ", x-kubernetes-validations: [{rule: self.size > oldSelf.size}]"}
	stuckStatus := crdVersion{Spec: sizeOnly, Status: stuck.Spec}
	for name, test := range map[string]struct {
		before, after   []*kube.Object
		readOnly, none  bool
		migrates, early bool
		fix             string
	}{
		"without conversion":                      {before: widgetCRD(t, alpha), after: widgetCRD(t, v1), migrates: true},
		"when another tool will upgrade":          {before: widgetCRD(t, alpha), after: widgetCRD(t, v1), readOnly: true, fix: "status.storedVersions"},
		"through the old webhook":                 {before: withWebhook(widgetCRD(t, alpha, v1)), after: widgetCRD(t, v1), migrates: true, early: true},
		"past the release that converts":          {before: widgetCRD(t, alpha), after: withWebhook(widgetCRD(t, v1)), fix: "first install a release that serves both"},
		"with a status that stops every write":    {before: widgetCRD(t, alpha), after: widgetCRD(t, stuckStatus), fix: "correct the instances"},
		"with nothing to convert":                 {before: widgetCRD(t, alpha), after: withWebhook(widgetCRD(t, v1)), none: true, migrates: true},
		"with an instance that cannot be written": {before: widgetCRD(t, alpha), after: widgetCRD(t, stuck), fix: "correct the instances"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in := check.Instances{Before: test.before, After: test.after, CanMigrateStorage: !test.readOnly, List: listOf(widgets(t, "v1alpha1", "spec: {size: 1}, status: {size: 1}"), nil)}
			if test.none {
				in.List = listOf(nil, nil)
			}
			result, err := in.Check(t.Context())
			if err != nil || len(result.Impacts) != 1 {
				t.Fatalf("got %+v, %v", result, err)
			}
			migration := result.Impacts[0].Storage
			if check.Blocked(result.Findings) == test.migrates || (migration != nil) != test.migrates || !strings.Contains(fmt.Sprint(result.Findings), test.fix) {
				t.Fatalf("got %+v", result)
			}
			if migration == nil {
				return
			}
			want := []any{
				[]string{"v1alpha1"}, "v1", test.early, test.early || test.none,
				"v1 served=true storage=true, v1alpha1 served=true storage=false", "v1 served=true storage=true, v1alpha1 served=false storage=false",
			}
			got := []any{
				migration.Dropped, migration.Target, migration.Early, kube.Map(migration.Serving.Object, "spec", "conversion") != nil,
				versionsOf(migration.Serving), versionsOf(migration.Retired),
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func writtenBy(t *testing.T, entries string) []*kube.Object {
	t.Helper()
	return checktest.Objects(t, "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a, managedFields: ["+entries+"]}}")
}

// https://github.com/knative/operator/issues/1184
func TestAVersionThatOnlyManagedFieldsNameIsMigratedToo(t *testing.T) {
	t.Parallel()
	in := check.Instances{
		Before: widgetCRD(t, crdVersion{Name: "v1alpha1", Unserved: true}, crdVersion{Storage: true}), After: widgetCRD(t, crdVersion{}),
		List: listOf(writtenBy(t, "{manager: kubectl, apiVersion: example.com/v1alpha1}"), nil),
	}
	expectFindings(t, in, "warn stored-version:v1alpha1")
	in.CanMigrateStorage = true
	if result := expectFindings(t, in, "info stored-version:v1alpha1"); result.Impacts[0].Storage == nil {
		t.Error("no migration is planned")
	}
}

func TestAToolThatHasMovedOnIsNotStale(t *testing.T) {
	t.Parallel()
	const old, next = "{manager: helm, apiVersion: example.com/v1beta1, time: '2024-01-01T00:00:00Z'}", "{manager: helm, apiVersion: example.com/v1, time: '2025-01-01T00:00:00Z'}"
	in := check.Instances{
		Before: widgetCRD(t, crdVersion{Name: "v1beta1"}, crdVersion{Storage: true}),
		After:  widgetCRD(t, crdVersion{Name: "v1beta1", Unserved: true}, crdVersion{Storage: true}),
		List:   listOf(writtenBy(t, old), nil),
	}
	if fix := expectFindings(t, in, "block stale-manifest:v1beta1 a").Findings[0].Fix; !strings.Contains(fix, "change a label") {
		t.Errorf("a client-side upgrade that changes only apiVersion writes nothing, and %q does not say so", fix)
	}
	in.List = listOf(writtenBy(t, strings.Replace(old, "helm", "helm.exe", 1)), nil)
	expectFindings(t, in, "block stale-manifest:v1beta1 a")
	in.List = listOf(writtenBy(t, old+", "+next), nil)
	expectFindings(t, in, "warn schema-change:v1beta1")
}

func TestValuesInAnUnservedStoredVersionAreUnchecked(t *testing.T) {
	t.Parallel()
	before := widgetCRD(t, crdVersion{Name: "v1alpha1", Spec: withColour, Unserved: true}, crdVersion{Spec: sizeOnly, Storage: true})
	before[0].Object["status"] = map[string]any{"storedVersions": []any{"v1alpha1", "v1"}}
	expectFindings(t, check.Instances{
		Before: before, After: widgetCRD(t, crdVersion{Spec: sizeOnly}), List: listOf(widgets(t, "v1", "spec: {}"), nil), CanMigrateStorage: true,
	}, "info stored-version:v1alpha1", "warn unchecked:v1alpha1")
}
