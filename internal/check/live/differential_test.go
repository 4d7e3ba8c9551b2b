package live_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/kube"
)

var differentialSeed = flag.Uint64("differential-seed", 1, "seed of the schemas in TestVerdictsMatchTheServer")

// outcome is what becomes of one instance.
type outcome struct {
	// Loses is true if the instance loses a value.
	Loses bool
	// Rejected is true if a create or some write fails.
	Rejected bool
	// Stuck is true if every write fails.
	Stuck bool
}

// Each case has a field of its own in one CRD, and one instance that sets only that field.
func TestVerdictsMatchTheServer(t *testing.T) {
	t.Parallel()
	const batches, casesPerBatch = 4, 100
	for batch := range uint64(batches) {
		t.Run(fmt.Sprint(batch), func(t *testing.T) {
			t.Parallel()
			dice := schemaDice{rand.New(rand.NewPCG(*differentialSeed, batch))}
			cases := map[string]schemaCase{}
			for i := range casesPerBatch {
				cases[fmt.Sprint("c", i)] = dice.newCase()
			}
			// In the last batch the new schema comes as a new storage version.
			compareWithServer(t, newWidgetLab(t, fmt.Sprint("differential", batch)), cases, batch == batches-1)
		})
	}
}

func compareWithServer(t *testing.T, l widgetLab, cases map[string]schemaCase, newVersion bool) {
	spec := func(pick func(schemaCase) schemaNode) string {
		properties := schemaNode{}
		for name, c := range cases {
			properties[name] = pick(c)
		}
		return "properties: " + jsonText(t, properties)
	}
	l.install(l.crd(checktest.Version{Spec: spec(func(c schemaCase) schemaNode { return c.lax })}))
	for name, c := range cases {
		l.apply("admin", "v1", name, fmt.Sprintf("spec: {%s: %s}", name, jsonText(t, c.value)))
	}
	before := checktest.Version{Spec: spec(func(c schemaCase) schemaNode { return c.before })}
	after := checktest.Version{Name: "v1", Spec: spec(func(c schemaCase) schemaNode { return c.after }), Storage: true}
	l.install(l.crd(before))
	next := l.crd(after)
	if newVersion {
		after.Name = "v2"
		next = l.crd(before, after)
	}

	was := l.observe("v1", cases)
	findings := l.run(check.Input{}, next).Findings
	l.install(next)
	seen := map[string]int{}
	for name, want := range l.observe(after.Name, cases) {
		got, kind := predicted(findings, name), fmt.Sprintf("%+v", want)
		if was[name].Rejected { // The upgrade is to blame only if it makes every write fail.
			kind = "invalid already"
			want.Stuck = want.Stuck && !was[name].Stuck
			want.Rejected = want.Stuck
			if was[name].Stuck {
				got.Rejected, got.Stuck = false, false
			}
		}
		if seen[kind]++; got != want {
			c := cases[name]
			t.Errorf("%s: opgrade says %+v, the server %+v\n value %s\nbefore %s\n after %s", name, got, want, jsonText(t, c.value), jsonText(t, c.before), jsonText(t, c.after))
		}
	}
	if t.Log(seen); len(seen) < 4 {
		t.Error("the cases are too much alike to prove anything")
	}
}

// observe reads each instance back, to see which values the server has pruned and whether it would accept the instance
// in an update.
func (l widgetLab) observe(version string, cases map[string]schemaCase) map[string]outcome {
	ctx, dryRun := l.t.Context(), []string{metav1.DryRunAll}
	refused := func(_ *kube.Object, err error) bool {
		if err != nil && !apierrors.IsInvalid(err) {
			l.t.Fatal(err)
		}
		return err != nil
	}
	list, err := l.widgets(version).List(ctx, metav1.ListOptions{})
	if err != nil || len(list.Items) != len(cases) {
		l.t.Fatalf("listing: %v", err)
	}
	fates := map[string]outcome{}
	for _, o := range list.Items {
		name := o.GetName()
		o.Object["metadata"] = map[string]any{"name": "copy"}
		label := []byte(`{"metadata": {"labels": {"touched": "yes"}}}`)
		stuck := refused(l.widgets(version).Patch(ctx, name, types.MergePatchType, label, metav1.PatchOptions{DryRun: dryRun}))
		fates[name] = outcome{
			Loses:    lacksAKey(cases[name].value, kube.Map(o.Object, "spec")[name]),
			Rejected: refused(l.widgets(version).Create(ctx, &o, metav1.CreateOptions{DryRun: dryRun})) || stuck,
			Stuck:    stuck,
		}
	}
	return fates
}

func predicted(findings []check.Finding, name string) outcome {
	var f outcome
	for _, finding := range findings {
		if finding.Severity == check.Block && slices.ContainsFunc(finding.Objects, func(id kube.ID) bool { return id.Name == name }) {
			f.Loses = f.Loses || finding.Check == check.DataLoss
			f.Rejected = f.Rejected || finding.Check == check.InvalidInstance
			f.Stuck = f.Stuck || strings.Contains(finding.Message, "on any write")
		}
	}
	return f
}

func lacksAKey(before, after any) bool {
	switch before := before.(type) {
	case map[string]any:
		for key, value := range before {
			if kept, ok := after.(map[string]any)[key]; !ok || lacksAKey(value, kept) {
				return true
			}
		}
	case []any:
		for i, item := range before {
			if lacksAKey(item, after.([]any)[i]) {
				return true
			}
		}
	}
	return false
}

func jsonText(t testing.TB, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
