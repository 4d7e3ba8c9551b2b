package migration_test

import (
	"cmp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"opgrade.dev/opgrade/migration"
)

func TestDecide(t *testing.T) {
	const old = "opgrade.dev/version: 1.0.0, "
	for name, c := range map[string]struct {
		annotations, labels, spec, status string
		target                            migration.Target
		want                              string // verdict or reason, strategy, version
	}{
		"unset means managed and Merge":  {annotations: old, want: "due Merge 1.0.0"},
		"automatic is Merge":             {annotations: old, spec: "managementState: Managed, upgradeStrategy: AUTOMATIC", want: "due Merge 1.0.0"},
		"override":                       {annotations: old, spec: "upgradeStrategy: override", want: "due Override 1.0.0"},
		"none with no state":             {annotations: old, spec: "upgradeStrategy: none", want: "StrategyNone None 1.0.0"},
		"unmanaged":                      {annotations: old, spec: "managementState: UnManaged", want: "Unmanaged Merge 1.0.0"},
		"annotation beats a default":     {annotations: old + "opgrade.dev/upgrade-strategy: Override", spec: "upgradeStrategy: automatic", want: "due Override 1.0.0"},
		"annotation for the state":       {annotations: old + "opgrade.dev/management-state: unmanaged", spec: "managementState: managed", want: "Unmanaged Merge 1.0.0"},
		"annotation cannot lift None":    {annotations: old + "opgrade.dev/upgrade-strategy: Merge", spec: "upgradeStrategy: none", want: "StrategyNone None 1.0.0"},
		"nor unmanaged":                  {annotations: old + "opgrade.dev/management-state: managed", spec: "managementState: unmanaged", want: "Unmanaged Merge 1.0.0"},
		"unknown strategy":               {annotations: old, spec: "upgradeStrategy: Nnoe", want: "InvalidSetting  1.0.0"},
		"unknown state":                  {annotations: old, spec: "managementState: Removed", want: "InvalidSetting Merge 1.0.0"},
		"a field with another meaning":   {annotations: old, spec: "upgradeStrategy: {type: Rolling}", want: "due Merge 1.0.0"},
		"status is higher":               {annotations: old, status: "version: 1.10.0", want: "due Merge 1.10.0"},
		"annotation is higher":           {annotations: "opgrade.dev/version: v2.0", status: "version: 1.0.0", want: "current Merge v2.0"},
		"status alone":                   {status: "version: 1.0.0", want: "due Merge 1.0.0"},
		"newer":                          {status: "version: 3.0.0", want: "newer Merge 3.0.0"},
		"unreadable status":              {status: "version: latest", target: migration.Target{Unversioned: "1.0.0"}, want: "InvalidVersion Merge "},
		"unreadable status is overruled": {annotations: old, status: "version: latest", want: "due Merge 1.0.0"},
		"a number for a version":         {annotations: "opgrade.dev/version: 1.20", want: "InvalidVersion Merge "},
		"no version":                     {want: "NoVersion Merge "},
		"no version counts as new":       {target: migration.Target{Unversioned: "2.0.0"}, want: "current Merge 2.0.0"},
		"no version counts as old":       {target: migration.Target{Unversioned: "0.0.0"}, want: "due Merge 0.0.0"},
		"own":                            {annotations: old, labels: "opgrade.dev/owner: a.op", target: migration.Target{Owner: "a.op"}, want: "due Merge 1.0.0"},
		"foreign":                        {annotations: old, labels: "opgrade.dev/owner: b.op", target: migration.Target{Owner: "a.op"}, want: "ForeignOwner Merge 1.0.0"},
		"foreign by managed-by":          {annotations: old, labels: "app.kubernetes.io/managed-by: b.op", want: "ForeignOwner Merge 1.0.0"},
		"our label beats managed-by":     {annotations: old, labels: "opgrade.dev/owner: a.op, app.kubernetes.io/managed-by: b.op", target: migration.Target{Owner: "a.op"}, want: "due Merge 1.0.0"},
		"Helm is no owner":               {annotations: old, labels: "app.kubernetes.io/managed-by: Helm", want: "due Merge 1.0.0"},
		"nor is a tool with its version": {annotations: old, labels: "app.kubernetes.io/managed-by: kustomize-v5.4.1", want: "due Merge 1.0.0"},
		"ownership off":                  {annotations: old, labels: "opgrade.dev/owner: b.op", target: migration.Target{AnyOwner: true}, want: "due Merge 1.0.0"},
		"another label":                  {annotations: old, labels: "x.io/by: b.op", target: migration.Target{OwnerLabel: "x.io/by"}, want: "ForeignOwner Merge 1.0.0"},
	} {
		t.Run(name, func(t *testing.T) {
			o := &unstructured.Unstructured{Object: data(t,
				"{metadata: {annotations: {"+c.annotations+"}, labels: {"+c.labels+"}}, spec: {"+c.spec+"}, status: {"+c.status+"}}")}
			c.target.Version = "2.0.0"
			d := migration.Decide(o, c.target)
			equal(t, "decision", c.want, cmp.Or(string(d.Reason), string(d.Verdict))+" "+string(d.Strategy)+" "+d.Version)
			equal(t, "has a message", d.Verdict == migration.LeftBehind || d.Verdict == migration.Newer, d.Message != "")
		})
	}
}

func TestSetOwnerMirrorsUnlessAnotherToolManages(t *testing.T) {
	const managedBy = "app.kubernetes.io/managed-by"
	for before, want := range map[string]string{"": "new.op", "old.op": "new.op", "Helm": "Helm"} {
		o := &unstructured.Unstructured{Object: map[string]any{}}
		o.SetLabels(map[string]string{managedBy: before})
		migration.SetOwner(o, "", "new.op")
		equal(t, "labels after "+before, map[string]string{migration.OwnerLabel: "new.op", managedBy: want}, o.GetLabels())
	}
}

func TestEveryIdentityOwnsItsInstancesAndNoOthers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		identity := strings.Repeat("n", rapid.IntRange(1, 63).Draw(t, "namespace")) + "." + rapid.String().Draw(t, "name")
		if problems := validation.IsValidLabelValue(migration.OwnerValue(identity)); problems != nil {
			t.Fatal(problems)
		}
		o := &unstructured.Unstructured{Object: map[string]any{}}
		migration.SetOwner(o, "", identity)
		if migration.Decide(o, migration.Target{Owner: identity}).Foreign || !migration.Decide(o, migration.Target{Owner: identity + "2"}).Foreign {
			t.Fatalf("%q is not told from its neighbour by %v", identity, o.GetLabels())
		}
	})
}
