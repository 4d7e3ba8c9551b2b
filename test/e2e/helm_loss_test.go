package e2e

import (
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
)

func TestAHookThatDeletesAVolumeBlocks(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const claim = `{apiVersion: v1, kind: PersistentVolumeClaim,
  metadata: {name: data, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
	chartAt := func(version, hook string) chartFiles {
		return operatorChart(version, chartFiles{"templates/hook.yaml": hook})
	}
	w.helmUpgrade(0, chartAt("1.0.0", claim), "--no-wait")
	const space = "{apiVersion: v1, kind: Namespace, metadata: {name: $NS, annotations: {helm.sh/hook: pre-upgrade}}}"
	for _, c := range []struct{ command, hook, lost string }{
		{command: "plan", hook: claim, lost: "PersistentVolumeClaim/$NS/data"},
		{command: "check", hook: claim, lost: "PersistentVolumeClaim/$NS/data"},
		{command: "check", hook: space, lost: "Namespace/$NS"},
	} {
		args := []string{"helm", c.command, "op", w.chartOnDisk(chartAt("2.0.0", c.hook))}
		wantText(t, finding(t, w.plan(2, args...), check.DataLoss, check.Block).Message, w.expand(c.lost))
		w.plan(0, append(args, "--no-hooks")...)
	}
	kept := replace(claim, "annotations: {", "annotations: {helm.sh/hook-delete-policy: hook-failed, ")
	w.plan(0, "helm", "plan", "op", w.chartOnDisk(chartAt("2.0.0", kept)))
}

func TestHelmCheckWarnsThatAutoscaledReplicasAreReset(t *testing.T) {
	t.Parallel()
	k := newKiln(newWorld(t))
	k.change("templates/operator.yaml", "spec: {selector", "spec: {replicas: 1, selector")
	k.install("helm3")
	k.kubectl("patch", "deployment/kiln", "--subresource=scale", "--field-manager=kube-controller-manager",
		"--type=merge", "-p", `{"spec":{"replicas":3}}`)
	f := finding(t, k.plan(0, "helm", "check", "kiln", k.chart()), check.HelmEdit, check.Warn)
	wantText(t, strings.Join(f.Details, "\n")+f.Fix, "spec.replicas, set by kube-controller-manager", "autoscaler")
	k.mustHelm("helm3", "upgrade", "kiln", k.chart())
	k.wantField("deployment/kiln", "{.spec.replicas}", "1")
}

func TestHelmUpgradeDeletesNothingThatCameFromCRDsFolder(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	files := chartFiles{"crds/policy.yaml": configMap("policy", "a: b")}
	w.helmUpgrade(0, operatorChart("1.0.0", files), "--no-wait")
	p := w.helmUpgrade(0, operatorChart("2.0.0", files), "--no-wait", "--skip-crds")
	w.wantList("changes", actions(p), "update Deployment/operator", "retain ConfigMap/policy")
}

func TestHelmNotesHideASecretThatTheChartLooksUp(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.kubectl("create", "secret", "generic", "db", "--from-literal", "password=swordfish")
	files := operatorChart("1.0.0", chartFiles{
		"templates/NOTES.txt": `Log in with {{ (lookup "v1" "Secret" "$NS" "db").data.password | b64dec }}.`,
	})
	wantText(t, w.opgrade(0, append(w.helmUpgradeCommand(files), "--no-wait")...).stderr, "Log in with "+kube.Hidden)
}
