package check_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/kube"
)

func kubernetes(minor int) kube.Kubernetes {
	return kube.Kubernetes{Version: fmt.Sprintf("v1.%d.0", minor), Minor: minor}
}

func TestUnsupportedKubernetesWarns(t *testing.T) {
	t.Parallel()
	warning := []string{"warn unchecked:kubernetes"}
	for server, want := range map[kube.Kubernetes][]string{{}: warning, kubernetes(28): warning, kubernetes(29): nil} {
		if diff := cmp.Diff(want, checktest.Brief(check.Unsupported(server))); diff != "" {
			t.Errorf("%+v: %s", server, diff)
		}
	}
}

func TestRatchetingFollowsTheServer(t *testing.T) {
	t.Parallel()
	const (
		rule        = sizeOnly + ", x-kubernetes-validations: [{rule: 'self.size <= 3'}]"
		statusWrite = "on any write of the status"
	)
	anySize := crdVersion{Spec: sizeOnly, Status: sizeOnly}
	smallSpec, smallStatus := crdVersion{Spec: smallSize, Status: sizeOnly}, crdVersion{Spec: sizeOnly, Status: smallSize}
	ruled := crdVersion{Spec: rule, Status: sizeOnly}
	inSpec, inStatus := "block invalid-instance:spec.size a", "warn invalid-instance:status.size a"
	for name, test := range map[string]struct {
		minor       int
		after       crdVersion
		want, holds string
		lacks       string
	}{
		"spec on 1.29":   {minor: 29, after: smallSpec, want: inSpec, holds: "rejected on any write", lacks: "edited"},
		"spec on 1.30":   {minor: 30, after: smallSpec, want: inSpec, holds: "when edited", lacks: "any write"},
		"status on 1.29": {minor: 29, after: smallStatus, want: "block invalid-instance:status.size a", holds: "rejected on any write", lacks: "edited"},
		"status on 1.32": {minor: 32, after: smallStatus, want: inStatus, holds: statusWrite, lacks: "rejected on any"},
		"status on 1.33": {minor: 33, after: smallStatus, want: inStatus, holds: "when edited", lacks: "any write"},
		"a rule on 1.32": {minor: 32, after: ruled, want: "block invalid-instance:spec a", holds: statusWrite, lacks: "rejected on any"},
		"a rule on 1.33": {minor: 33, after: ruled, want: "block invalid-instance:spec a", holds: "when edited", lacks: "any write"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result := expectFindings(t, check.Instances{
				Before: widgetCRD(t, anySize), After: widgetCRD(t, test.after), Kubernetes: kubernetes(test.minor),
				List: listOf(widgets(t, "v1", "spec: {size: 5}, status: {size: 5}"), nil),
			}, test.want)
			if got := result.Findings[0].Message; !strings.Contains(got, test.holds) || strings.Contains(got, test.lacks) {
				t.Errorf("got %q, want it with %q and without %q", got, test.holds, test.lacks)
			}
		})
	}
}

func TestAnOldErrorStopsAMigrationOnlyWithoutRatcheting(t *testing.T) {
	t.Parallel()
	same := widgetCRD(t, crdVersion{Spec: smallSize})
	in := check.Instances{Before: same, After: same, List: listOf(widgets(t, "v1", "spec: {size: 5}"), nil)}
	in.Migrators = map[schema.GroupKind]check.Migrator{
		{Group: widgetGroup, Kind: "Widget"}: func(o *kube.Object) (*kube.Object, string) { return o.DeepCopy(), "" },
	}
	in.Kubernetes = kubernetes(30)
	expectFindings(t, in)
	in.Kubernetes = kubernetes(29)
	expectFindings(t, in, "block invalid-instance:spec.size a")
}
