package e2e

import (
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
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
