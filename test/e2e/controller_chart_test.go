package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

const controllerChart = "../../charts/opgrade"

func TestControllerChartHasTheObjectsOfTheManifests(t *testing.T) {
	withEachHelm(t, func(t *testing.T, w *world, helm plainHelm) {
		objects := func(text string) map[kube.ID]*kube.Object {
			all, err := manifest.Decode("output", strings.NewReader(text))
			expect.NoError(t, err)
			for _, o := range all {
				unstructured.RemoveNestedField(o.Object, "metadata", "annotations", "helm.sh/resource-policy")
				if len(o.GetAnnotations()) == 0 {
					o.SetAnnotations(nil)
				}
			}
			return kube.Index(slices.DeleteFunc(all, func(o *kube.Object) bool { return kube.TypeOf(o) == kube.Namespace }))
		}
		for flags, values := range map[string]string{
			"": "",
			"--image example.com/opgrade:1 --ocm --catalogs --alerts --instance-groups a.io,b.io": "--set " +
				"image=example.com/opgrade:1,ocm=true,catalogs=true,alerts=true,instanceGroups={a.io,b.io}",
		} {
			want := objects(w.opgrade(0, strings.Fields("manifests --state-namespace $NS "+flags)...).stdout)
			got := objects(helm.run(strings.Fields("template opgrade " + controllerChart + " " + values)...))
			if diff := cmp.Diff(want, got); diff != "" || len(got) == 0 {
				t.Errorf("with %q (-manifests +chart):\n%s", values, diff)
			}
		}
	})
}

func TestControllerChartIsInstalledByHelmAndUpgradedByOpgrade(t *testing.T) {
	t.Parallel()
	w := newPrivateWorld(t)
	helm := w.plainHelm("helm")
	helm.run("install", "opgrade", controllerChart, "--set", "image=example.com/opgrade:1", "--set", "catalogs=true")
	w.AwaitCRD(t, "crd/operatorpolicies.opgrade.dev")
	w.kubectl("create", "-f", w.file(`
apiVersion: opgrade.dev/v1alpha1
kind: OperatorPolicy
metadata: {name: widget, namespace: $NS}
spec: {remediationAction: inform, complianceType: musthave, upgradeApproval: None, subscription: {name: widget}}`))
	w.kubectl("set", "resources", "deployment/opgrade", "--limits=memory=2Gi")

	w.opgrade(0, "helm", "upgrade", "opgrade", controllerChart, "-n", "$NS", "--set", "image=example.com/opgrade:2", "--yes")
	const container = "{.spec.template.spec.containers[0]"
	w.wantField("deployment/opgrade", container+".image} "+container+".resources.limits.memory}", "example.com/opgrade:2 2Gi")
	w.wantField("clusterrolebinding/opgrade-catalogs", "{.roleRef.name}", "cluster-admin")

	helm.run("uninstall", "opgrade")
	w.wantField("operatorpolicy/widget", "{.spec.subscription.name}", "widget")
}
