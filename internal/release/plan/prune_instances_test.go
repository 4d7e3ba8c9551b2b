package plan

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
)

func TestPruningCustomResources(t *testing.T) {
	t.Parallel()
	const (
		labels = ", labels: {opgrade.dev/installation: op}}"
		crd    = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: c" + labels +
			", spec: {group: own.test, names: {kind: Own}}}"
		own     = "{apiVersion: own.test/v1, kind: Own, metadata: {name: o" + labels + "}"
		foreign = "{apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, metadata: {name: f" + labels + "}"
		builtIn = "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: b" + labels + "}"
		blocked = "block data-loss:pruned:Own.own.test"
	)
	for name, c := range map[string]struct {
		operation  Operation
		options    Options
		base, next []string
		want       []string
	}{
		"its own":              {operation: Upgrade, base: []string{crd, own}, next: []string{crd}, want: []string{blocked}},
		"its own with the CRD": {operation: Upgrade, base: []string{crd, own}, want: []string{blocked}},
		"of a CRD it takes":    {operation: Upgrade, base: []string{own}, next: []string{crd}, want: []string{blocked}},
		"in a rollback":        {operation: Rollback, base: []string{crd, own}, next: []string{crd}, want: []string{blocked}},
		"unattended":           {operation: Rollback, options: Options{KeepInstances: true}, base: []string{crd, own}},
		"in an uninstall":      {operation: Uninstall, options: Options{DeleteCRDs: true}, base: []string{crd, own, foreign}},
		"another operator's": {
			operation: Upgrade, base: []string{foreign, builtIn},
			want: []string{"warn data-loss:pruned:ServiceMonitor.monitoring.coreos.com"},
		},
	} {
		base := checktest.Objects(t, c.base...)
		p := NewDraft(Input{
			Installation: "op", Operation: c.operation, Options: c.options, APIs: kube.Assume(base),
			Release: source.Release{Objects: checktest.Objects(t, c.next...)},
			Past:    Past{Base: &source.Release{Objects: base}}, Live: kube.Index(base),
		}).Finish(Evidence{})
		var got []string
		for _, f := range p.Findings {
			if f.Check == check.DataLoss {
				got = append(got, string(f.Severity)+" "+f.ID)
			}
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
		if p.Findings = nil; p.digest(nil) != p.Digest {
			t.Errorf("%s: the finding changes the digest", name)
		}
	}
}
