package e2e

import (
	"testing"

	"helm.sh/helm/v4/pkg/release/common"

	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

func TestAdoptionRetiresAHelmReleaseWhoseInstallFailed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.helmUpgrade(0, operatorChart("1.0.0", nil), "--no-wait")
	if err := w.helmRecords().SetStatus(t.Context(), "op", 1, common.StatusFailed, ""); err != nil {
		t.Fatal(err)
	}
	w.apply(w.file(operatorAt("2.0.0")), "--adopt", "--no-wait")
	w.wantList("statuses", w.helmStatuses(), "uninstalled")
}

func TestAnUnfinishedAdoptionRetiresTheHelmReleaseLater(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.helmUpgrade(0, operatorChart("1.0.0", nil), "--no-wait")
	next := w.file(operatorAt("2.0.0"))
	w.kill(sandboxtest.Once(writeTo("/deployments/"), sandboxtest.CutAfter()), "apply", "op", next, "--adopt", "--yes")
	w.opgrade(0, "rollback", "op", "--adopt", "--yes", "--no-wait")
	w.wantList("statuses after the rollback", w.helmStatuses(), "deployed")
	w.apply(next, "--no-wait")
	w.wantList("statuses", w.helmStatuses(), "uninstalled")
}

func TestHelmCommandsRefuseAReleaseThatIsRecordedInAnotherNamespace(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	chart := w.chartOnDisk(operatorChart("1.0.0", nil))
	w.opgrade(0, "helm", "upgrade", "op", chart, "--install", "--yes", "--no-wait")
	r := w.helmRecord(1)
	r.Namespace = "elsewhere"
	if err := w.helmRecords().Update(t.Context(), r); err != nil {
		t.Fatal(err)
	}
	for _, command := range []string{"plan", "check"} {
		wantText(t, w.opgrade(1, "helm", command, "op", chart).stderr, "installed in namespace elsewhere", "HelmRelease")
	}
}
