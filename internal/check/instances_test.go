package check_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/kube"
)

const (
	widgetGroup = "example.com"
	withColour  = "properties: {size: {type: integer}, colour: {type: string}}"
	withColor   = "properties: {size: {type: integer}, color: {type: string}}"
	sizeOnly    = "properties: {size: {type: integer}}"
	smallSize   = "properties: {size: {type: integer, maximum: 3}}"
)

type crdVersion = checktest.Version

func widgetCRD(t testing.TB, versions ...crdVersion) []*kube.Object {
	t.Helper()
	return []*kube.Object{checktest.CRD(t, widgetGroup, versions...)}
}

// widgets names the instances a, b, c and so on.
func widgets(t testing.TB, version string, contents ...string) []*kube.Object {
	t.Helper()
	var objects []*kube.Object
	for i, content := range contents {
		objects = append(objects, checktest.Widget(t, widgetGroup+"/"+version, string(rune('a'+i)), content))
	}
	return objects
}

func sixDefaults(value string) string {
	var fields []string
	for i := range 6 {
		fields = append(fields, fmt.Sprintf("f%d: {type: string, default: %s}", i, value))
	}
	return "properties: {" + strings.Join(fields, ", ") + "}"
}

func listOf(objects []*kube.Object, failure error) check.Lister {
	return func(context.Context, schema.GroupVersionResource) iter.Seq2[[]byte, error] {
		return func(yield func([]byte, error) bool) {
			for _, o := range objects {
				if !yield(json.Marshal(o.Object)) {
					return
				}
			}
			if failure != nil {
				yield(nil, failure)
			}
		}
	}
}

func expectFindings(t *testing.T, in check.Instances, want ...string) check.Result {
	t.Helper()
	result, err := in.Check(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, checktest.Brief(result.Findings)); diff != "" {
		t.Fatalf("%s\n%+v", diff, result.Findings)
	}
	return result
}

func TestOneVersionChanges(t *testing.T) {
	t.Parallel()
	mode := func(more string) string { return "properties: {mode: {type: string, " + more + "}}" }
	embedded := func(fields string) string {
		return "properties: {of: {type: object, x-kubernetes-embedded-resource: true, properties: {" + fields + "}}}"
	}
	for name, test := range map[string]struct {
		before, after crdVersion
		instances     []string
		want          []string
		says          string
	}{
		"a removed field in use": {
			before: crdVersion{Spec: withColour}, after: crdVersion{Spec: sizeOnly},
			instances: []string{"spec: {colour: red}", "spec: {size: 1}", "spec: {colour: ''}"},
			want:      []string{"block data-loss:spec.colour a c"}, says: "from 2 Widget instances",
		},
		"a removed field that nobody uses": {
			before: crdVersion{Spec: withColour}, after: crdVersion{Spec: sizeOnly}, instances: []string{"spec: {size: 1}"},
			want: []string{"warn schema-change:spec.colour"},
		},
		"a field that the old schema pruned too": {
			before: crdVersion{Spec: withColour}, after: crdVersion{Spec: sizeOnly}, instances: []string{"spec: {weight: 1}"},
			want: []string{"warn schema-change:spec.colour"},
		},
		"a removed status field": {
			before: crdVersion{Status: withColour}, after: crdVersion{Status: sizeOnly}, instances: []string{"status: {colour: red}"},
			want: []string{"warn data-loss:status.colour a"},
		},
		"a removed default": {
			before: crdVersion{Spec: mode("default: fast")}, instances: []string{"spec: {}", "spec: {mode: fast}", "spec: {mode: slow}"},
			want: []string{"block data-loss:spec.mode b c", "warn data-loss:spec.mode:default a"},
		},
		"a null that is no longer allowed": {
			before: crdVersion{Spec: mode("nullable: true")}, after: crdVersion{Spec: mode("")}, instances: []string{"spec: {mode: null}"},
			want: []string{"warn data-loss:spec.mode:null a"},
		},
		"a few free-form keys": {
			before: crdVersion{Spec: "x-kubernetes-preserve-unknown-fields: true"}, after: crdVersion{Spec: sizeOnly},
			instances: []string{"spec: {size: 1, extra: {deep: 1}}"},
			want:      []string{"block data-loss:spec.extra a", "warn schema-change:spec.size"},
		},
		"many free-form keys": {
			before:    crdVersion{Spec: "additionalProperties: {type: integer}"},
			instances: []string{"spec: {k1: 1, k2: 1, k3: 1}", "spec: {k4: 1, k5: 1, k6: 1}"},
			want:      []string{"block data-loss:spec.* a b"},
		},
		"a tighter bound": {
			before: crdVersion{Spec: sizeOnly}, after: crdVersion{Spec: smallSize}, instances: []string{"spec: {size: 3}", "spec: {size: 4}"},
			want: []string{"block invalid-instance:spec.size b"}, says: "when edited there or restored",
		},
		"a rule that no write can meet": {
			before: crdVersion{Spec: sizeOnly}, after: crdVersion{Spec: sizeOnly + ", x-kubernetes-validations: [{rule: self.size > oldSelf.size}]"},
			instances: []string{"spec: {size: 3}"}, want: []string{"block invalid-instance:spec a"}, says: "on any write",
		},
		"a bad status does not hide a broken rule": {
			before:    crdVersion{Spec: sizeOnly, Status: sizeOnly},
			after:     crdVersion{Spec: sizeOnly + ", x-kubernetes-validations: [{rule: self.size < 3}]", Status: sizeOnly + ", required: [size]"},
			instances: []string{"spec: {size: 3}, status: {}"},
			want:      []string{"block invalid-instance:spec a", "warn invalid-instance:status.size a"},
		},
		"a limit on the kind of an embedded resource": {
			before:    crdVersion{Spec: embedded("spec: {type: object}")},
			after:     crdVersion{Spec: embedded("kind: {type: string, enum: [Pod]}")},
			instances: []string{"spec: {of: {apiVersion: v1, kind: Service}}", "spec: {of: {apiVersion: v1, kind: Pod}}"},
			want:      []string{"block invalid-instance:spec.of.kind a", "warn schema-change:spec.of.spec"},
		},
		"a duplicate is told once": {
			before:    crdVersion{Spec: "properties: {tags: {type: array, items: {type: string}}}"},
			after:     crdVersion{Spec: "properties: {tags: {type: array, items: {type: string}, x-kubernetes-list-type: set}}"},
			instances: []string{"spec: {tags: [a, a]}"}, want: []string{"block invalid-instance:spec.tags[] a"},
		},
		"a number format, which not every server enforces": {
			before: crdVersion{Spec: sizeOnly}, after: crdVersion{Spec: "properties: {size: {type: integer, format: int32}}"},
			instances: []string{"spec: {size: 9999999999}"}, want: []string{"warn invalid-instance:spec.size:out-of-range a"},
		},
		"a number out of its format's range is not invalid already": {
			before:    crdVersion{Spec: "properties: {size: {type: integer, format: int32}}"},
			after:     crdVersion{Spec: "properties: {size: {type: integer, format: int32, maximum: 3}}"},
			instances: []string{"spec: {size: 9999999999}"}, want: []string{"block invalid-instance:spec.size a"},
		},
		"invalid already": {
			before: crdVersion{Spec: smallSize}, after: crdVersion{Spec: "properties: {size: {type: integer, maximum: 2}}"},
			instances: []string{"spec: {size: 9}"}, want: []string{"warn schema-change:spec.size"},
		},
		"a newly required field": {
			before: crdVersion{Spec: sizeOnly}, after: crdVersion{Spec: withColour + ", required: [colour]"}, instances: []string{"spec: {}"},
			want: []string{"block invalid-instance:spec.colour a"},
		},
		"a newly required field with a default": {
			after: crdVersion{Spec: mode("default: fast") + ", required: [mode]"}, instances: []string{"spec: {}"},
		},
		"a changed default": {
			before: crdVersion{Spec: mode("default: fast")}, after: crdVersion{Spec: mode("default: slow")},
			instances: []string{"spec: {}", "spec: {mode: fast}"}, want: []string{"warn schema-change:spec.mode:default a"},
		},
		"many changed defaults": {
			before: crdVersion{Spec: sixDefaults("x")}, after: crdVersion{Spec: sixDefaults("z")},
			instances: []string{"spec: {}"}, want: []string{"warn schema-change:defaults"},
		},
		"a loosened limit and an added field": {
			before: crdVersion{Spec: smallSize}, after: crdVersion{Spec: withColour}, instances: []string{"spec: {size: 1}"},
		},
		"many changes are grouped": {
			before: crdVersion{Spec: "properties: {a: &s {type: string}, b: *s, c: *s, d: *s, e: *s, f: *s, g: *s}"},
			after:  crdVersion{Spec: "properties: {g: {type: integer}}"},
			want:   []string{"warn schema-change:removed", "warn schema-change:spec.g"}, says: "6 fields are removed",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in := check.Instances{Before: widgetCRD(t, test.before), After: widgetCRD(t, test.after), Files: widgets(t, "v1", test.instances...)}
			if result := expectFindings(t, in, test.want...); test.says != "" && !strings.Contains(result.Findings[0].Message, test.says) {
				t.Errorf("got %q, want %q in it", result.Findings[0].Message, test.says)
			}
		})
	}
}

func TestAVersionThatIsNotStoredAffectsOnlyItsClients(t *testing.T) {
	t.Parallel()
	stored := crdVersion{Spec: withColour, Storage: true}
	expectFindings(t, check.Instances{
		Before: widgetCRD(t, crdVersion{Name: "v1beta1", Spec: withColour}, stored),
		After:  widgetCRD(t, crdVersion{Name: "v1beta1", Spec: smallSize}, stored),
		Files:  append(widgets(t, "v1beta1", "spec: {size: 9, colour: red}"), widgets(t, "v1", "", "spec: {size: 9, colour: red}")[1]),
	}, "block data-loss:spec.colour a", "block invalid-instance:spec.size a", "warn invalid-instance:spec.size:unused-version b")
}

// rootOf returns the top of the schema of a CRD's first version.
func rootOf(crds []*kube.Object) map[string]any {
	return kube.Map(kube.Maps(crds[0].Object, "spec", "versions")[0], "schema", "openAPIV3Schema")
}

func TestANewLimitOnNames(t *testing.T) {
	t.Parallel()
	in := check.Instances{Before: widgetCRD(t, crdVersion{}), After: widgetCRD(t, crdVersion{}), List: listOf(widgets(t, "v1", "", ""), nil)}
	kube.Map(rootOf(in.Before), "properties")["metadata"] = checktest.Object(t, "type: object").Object
	kube.Map(rootOf(in.After), "properties")["metadata"] = checktest.Object(t, "{type: object, properties: {name: {type: string, pattern: a}}}").Object
	expectFindings(t, in, "block invalid-instance:metadata.name b")
	in.List = listOf(nil, nil)
	expectFindings(t, in, "warn schema-change:metadata.name")
}

func TestARuleOnTheWholeThatOnlyStatusBreaksWarns(t *testing.T) {
	t.Parallel()
	version := crdVersion{Spec: sizeOnly, Status: sizeOnly}
	in := check.Instances{
		Before: widgetCRD(t, version), After: widgetCRD(t, version),
		List: listOf(widgets(t, "v1", "spec: {size: 1}, status: {size: 9}", "spec: {size: 9}, status: {size: 9}"), nil),
	}
	rootOf(in.After)["x-kubernetes-validations"] = []any{map[string]any{"rule": "self.spec.size < 3 && (!has(self.status) || self.status.size < 3)"}}
	expectFindings(t, in, "block invalid-instance b", "warn invalid-instance:through-status a")
}

func TestALossThroughAMoveOfStorageNamesTheVersion(t *testing.T) {
	t.Parallel()
	result := expectFindings(t, check.Instances{
		Before: widgetCRD(t, crdVersion{Name: "v1beta1", Spec: withColour, Storage: true}, crdVersion{Spec: sizeOnly}),
		After:  widgetCRD(t, crdVersion{Name: "v1beta1", Spec: withColour}, crdVersion{Spec: sizeOnly, Storage: true}),
		List:   listOf(widgets(t, "v1beta1", "spec: {colour: red}"), nil),
	}, "block data-loss:spec.colour a")
	if got := result.Findings[0].Message; !strings.Contains(got, "moves to v1,") {
		t.Errorf("got %q", got)
	}
}

func TestAPlaceThatAllInstancesShareIsGivenOnce(t *testing.T) {
	t.Parallel()
	list := func(item string) crdVersion {
		return crdVersion{Spec: "properties: {l: {type: array, items: {type: object, " + item + "}}}"}
	}
	const first, second = "spec: {l: [{colour: red}]}", "spec: {l: [{}, {colour: red}]}"
	for other, want := range map[string][]string{
		first:  {"at spec.l[0].colour"},
		second: {"Widget/default/a: spec.l[0].colour", "Widget/default/b: spec.l[1].colour"},
	} {
		in := check.Instances{Before: widgetCRD(t, list(withColour)), After: widgetCRD(t, list(sizeOnly)), Files: widgets(t, "v1", first, other)}
		if diff := cmp.Diff(want, expectFindings(t, in, "block data-loss:spec.l[].colour a b").Findings[0].Details); diff != "" {
			t.Error(diff)
		}
	}
}

func TestALegacyCRDThatStopsKeepingUnknownFields(t *testing.T) {
	t.Parallel()
	before := widgetCRD(t, crdVersion{Spec: sizeOnly})
	kube.Map(before[0].Object, "spec")["preserveUnknownFields"] = true
	expectFindings(t, check.Instances{
		Before: before, After: widgetCRD(t, crdVersion{Spec: sizeOnly}), Files: widgets(t, "v1", "spec: {size: 1, colour: red}"),
	}, "block data-loss:spec.colour a")
}

func TestAChangeOfScopeBlocksOnlyWithInstances(t *testing.T) {
	t.Parallel()
	in := check.Instances{Before: widgetCRD(t, crdVersion{}), After: widgetCRD(t, crdVersion{}), List: listOf(nil, nil)}
	kube.Map(in.After[0].Object, "spec")["scope"] = "Cluster"
	expectFindings(t, in, "warn schema-change:definition")
	in.List = listOf(widgets(t, "v1", ""), nil)
	expectFindings(t, in, "block invalid-instance:definition a")
}

func TestTheReleasesOwnInstancesAreCheckedAsTheyWillBe(t *testing.T) {
	t.Parallel()
	live := widgets(t, "v1", "spec: {colour: red}", "spec: {colour: red}", "spec: {size: 1}", "spec: {colour: red}")
	shipped := widgets(t, "v1", "spec: {size: 1}", "spec: {colour: red}", "spec: {size: 1, typo: 1}")
	expectFindings(t, check.Instances{
		Before: widgetCRD(t, crdVersion{Spec: withColour}), After: append(widgetCRD(t, crdVersion{Spec: sizeOnly}), shipped...),
		Pruned: []kube.ID{kube.IDOf(live[3])}, List: listOf(live, nil),
	}, "block data-loss:spec.colour b")
}

func TestAnEditToAShippedInstanceOutlivesAnotherToolsApply(t *testing.T) {
	t.Parallel()
	live := widgets(t, "v1", "spec: {colour: red}", "spec: {colour: red}")
	for i, manager := range []string{"helm", "kubectl-edit"} {
		kube.Map(live[i].Object, "metadata")["managedFields"] = checktest.Object(t,
			`managedFields: [{manager: `+manager+`, apiVersion: example.com/v1, fieldsV1: {"f:spec": {"f:colour": {}}}}]`).Object["managedFields"]
	}
	in := check.Instances{
		Before: widgetCRD(t, crdVersion{Spec: withColour}), List: listOf(live, nil),
		After: append(widgetCRD(t, crdVersion{Spec: sizeOnly}), widgets(t, "v1", "spec: {}", "spec: {}")...),
	}
	expectFindings(t, in, "warn schema-change:spec.colour")
	in.Unmerged = true
	expectFindings(t, in, "block data-loss:spec.colour b")
}

func TestMigratedInstancesAreCheckedInTheirNewForm(t *testing.T) {
	t.Parallel()
	rename := func(o *kube.Object) (*kube.Object, string) {
		if o.GetName() == "b" {
			return nil, "upgradeStrategy is None"
		}
		o = o.DeepCopy()
		spec := kube.Map(o.Object, "spec")
		spec["color"] = spec["colour"]
		delete(spec, "colour")
		return o, ""
	}
	live := widgets(t, "v1", "spec: {colour: red}", "spec: {colour: red}", "spec: {colour: red}")
	kube.Map(live[2].Object, "metadata")["managedFields"] = checktest.Object(t,
		`managedFields: [{manager: argocd-controller, apiVersion: example.com/v1, fieldsV1: {"f:spec": {"f:colour": {}}}}]`).Object["managedFields"]
	in := check.Instances{
		Before: widgetCRD(t, crdVersion{Spec: withColour}), After: widgetCRD(t, crdVersion{Spec: withColor}), List: listOf(live, nil),
		Migrators: map[schema.GroupKind]check.Migrator{{Group: widgetGroup, Kind: "Widget"}: rename},
	}
	expectFindings(t, in, "block data-loss:spec.colour b", "info left-behind:upgradestrategy-is-none b", "block stale-manifest:spec.colour c")

	in.After = nil // The old schema has no room for what the rule writes.
	expectFindings(t, in, "block data-loss:spec.color a c", "info left-behind:upgradestrategy-is-none b")
}

func TestAListThatFailsHalfWayBlocks(t *testing.T) {
	t.Parallel()
	result := expectFindings(t, check.Instances{
		Before: widgetCRD(t, crdVersion{Spec: sizeOnly}), After: widgetCRD(t, crdVersion{Spec: smallSize}),
		List: listOf(widgets(t, "v1", "spec: {size: 1}"), errors.New("webhook down")),
	}, "block unchecked", "warn schema-change:spec.size")
	if !strings.Contains(result.Findings[0].Message, "webhook down") {
		t.Errorf("the cause is missing from %q", result.Findings[0].Message)
	}
}

func TestAFileAtAnUnknownVersionIsUnchecked(t *testing.T) {
	t.Parallel()
	expectFindings(t, check.Instances{
		Before: widgetCRD(t, crdVersion{Spec: sizeOnly}), After: widgetCRD(t, crdVersion{Spec: withColour}), Files: widgets(t, "v9", "spec: {}"),
	}, "warn unchecked:v9 a")
}

func TestFindingsNeverQuoteAValue(t *testing.T) {
	t.Parallel()
	const secret = "hunter2"
	for _, limit := range []string{
		"type: integer", "type: string, format: uuid", "type: string, enum: [a]", "type: string, pattern: '^a'", "type: string, maxLength: 1",
		"type: string, not: {minLength: 1}",
		`type: string, x-kubernetes-validations: [{rule: "self == 'a'", messageExpression: "'bad: ' + self"}]`,
		`type: string, x-kubernetes-validations: [{rule: "{'a': true}[self]"}]`,
		`type: string, x-kubernetes-validations: [{rule: "url(self).getHost() != ''"}]`,
	} {
		result := expectFindings(t, check.Instances{
			Before: widgetCRD(t, crdVersion{Spec: "properties: {password: {type: string}}"}),
			After:  widgetCRD(t, crdVersion{Spec: "properties: {password: {" + limit + "}}"}),
			Files:  widgets(t, "v1", "spec: {password: "+secret+"}"),
		}, "block invalid-instance:spec.password a")
		if text := fmt.Sprint(result); strings.Contains(text, secret) {
			t.Errorf("%s: %s", limit, text)
		}
	}
}

// manyWidgets lists instances that all have a colour, and a size of 9.
func manyWidgets(count int) check.Lister {
	return func(context.Context, schema.GroupVersionResource) iter.Seq2[[]byte, error] {
		return func(yield func([]byte, error) bool) {
			const text = `{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"namespace": "shop", "name": "w%06d"}, "spec": {"size": 9, "colour": "red"}}`
			for i := count; i > 0 && yield(fmt.Appendf(nil, text, i), nil); {
				i--
			}
		}
	}
}

func TestFindingsAreCappedAndBackupsAreNot(t *testing.T) {
	t.Parallel()
	const count = check.MaxObjects + 234
	var progress []int
	result, err := check.Instances{
		Before: widgetCRD(t, crdVersion{Spec: withColour}), After: widgetCRD(t, crdVersion{Spec: sizeOnly}), List: manyWidgets(count),
		Progress: func(_ string, read int) { progress = append(progress, read) },
	}.Check(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	f, affected := result.Findings[0], result.Impacts[0].Affected
	if f.Count != count || len(affected) != count || !slices.IsSortedFunc(affected, kube.ID.Compare) || !slices.Equal(f.Objects, affected[:check.MaxObjects]) {
		t.Errorf("count %d, %d listed, %d to back up", f.Count, len(f.Objects), len(affected))
	}
	if diff := cmp.Diff([]int{500, 1000, count}, progress); diff != "" {
		t.Error(diff)
	}
}

func TestAnInterruptedCheckIsAnError(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := check.Instances{
		Before: widgetCRD(t, crdVersion{Spec: withColour}), After: widgetCRD(t, crdVersion{Spec: sizeOnly}), List: manyWidgets(5000),
		Progress: func(string, int) { cancel() },
	}.Check(ctx)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// BenchmarkEveryInstanceHarmed is the worst case for memory. Run it alone, because it reports all the memory that
// the process took from the system.
func BenchmarkEveryInstanceHarmed(b *testing.B) {
	const count = 100_000
	in := check.Instances{Before: widgetCRD(b, crdVersion{Spec: withColour}), After: widgetCRD(b, crdVersion{Spec: smallSize}), List: manyWidgets(count)}
	for b.Loop() {
		if result, err := in.Check(b.Context()); err != nil || len(result.Impacts[0].Affected) != count {
			b.Fatal(err)
		}
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.Sys)/1e6, "peak-MB")
}
