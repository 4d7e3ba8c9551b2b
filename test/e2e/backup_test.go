package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

// backupsIn returns the text of each file by its path. Only the user may be able to read them.
func backupsIn(t testing.TB, folder string) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(folder, "*"))
	texts := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if info, _ := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: mode %v, error %v", path, info.Mode(), err)
		}
		texts[path] = string(text)
	}
	return texts
}

func onlyBackup(t testing.TB, folder string) (path, text string) {
	t.Helper()
	all := backupsIn(t, folder)
	if len(all) != 1 {
		t.Fatalf("the backups are %v, want one", all)
	}
	for path, text = range all {
	}
	return path, text
}

func TestBackupOfAnAcceptedLossRestoresWithKubectl(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(knobDefinition(knobVersion("v1", withColour)), operator))
	w.applyKnobs(knob("v1", "one", `colour: "no"`), knob("v1", "plain", "size: 1"))
	next, folder := w.file(knobDefinition(knobVersion("v1", withColor)), operatorAt("2.0.0")), filepath.Join(t.TempDir(), "new")
	w.opgrade(2, applyCommand(next, "--backup-dir", folder)...)

	watched, proxy := w.proxied(nil)
	wantText(t, watched.opgrade(1, applyCommand(next, "--accept", "data-loss", "--backup-dir", next)...).stderr, "--backup-dir")
	if writes := proxy.Writes(); len(writes) > 0 {
		t.Errorf("without a backup it wrote %v", writes)
	}

	r := w.opgrade(0, applyCommand(next, "--accept", "data-loss", "--backup-dir", folder)...)
	path, text := onlyBackup(t, folder)
	wantText(t, r.stderr, "Saved 1 instance", "kubectl apply --server-side --force-conflicts -f "+path)
	wantText(t, text, "# opgrade backup, format 1\n")
	w.wantKnobs("v1", "one map[]", "plain map[size:1]")
	w.kubectl("label", knobs+"/one", "erased=now")

	w.opgrade(0, "rollback", "op", "--yes")
	w.eventuallyKubectl("apply", "--server-side", "--force-conflicts", "-f", path)
	w.wantKnobs("v1", "one map[colour:no]", "plain map[size:1]")
}

func TestBackupBeforeDeletingCRDs(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	manifests, folder := w.file(knobDefinition(knobVersion("v1", withColour), knobVersion("v2", withColour)), operator), t.TempDir()
	w.apply(manifests)
	w.applyKnobs(knob("v1", "one", "colour: red"), knob("v1", "two", "size: 1"))
	p := w.plan(0, "uninstall", "op", "--delete-crds", "--yes", "--backup-dir", folder)
	wantText(t, finding(t, p, check.DataLoss, check.Warn).Message, "2 Knob instances")

	w.apply(manifests)
	path, _ := onlyBackup(t, folder)
	w.kubectl("create", "-f", path)
	w.wantKnobs("v1", "one map[colour:red]", "two map[size:1]")
}

func TestBackupRollbackKeepsTheNewerCRD(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(knobDefinition(knobVersion("v1", withColour)), operator))
	w.apply(w.file(knobDefinition(knobVersion("v1", withBoth)), operatorAt("2.0.0")))
	w.eventuallyKubectl("create", "-f", w.file(knob("v1", "one", "color: red")))

	forced := w.plan(0, "rollback", "op", "--dry-run", "--accept", "data-loss")
	w.wantList("when accepted", actions(forced), "update CustomResourceDefinition/"+knobs, "update Deployment/operator")
	p := w.plan(0, "rollback", "op", "--yes")
	w.wantList("changes", actions(p), "update Deployment/operator", "retain CustomResourceDefinition/"+knobs)
	wantText(t, p.Changes[1].Reason, "spec.color")
	w.wantField("deployment/operator", "{"+manager+".image}", "example.com/operator:1.0.0")
	w.wantKnobs("v1", "one map[color:red]")

	w.wantOnlyEdits(w.apply(w.file(knobDefinition(knobVersion("v1", withColor)), operatorAt("3.0.0"))))
	w.wantKnobs("v1", "one map[color:red]")
}

func TestBackupRollbackOnFailureKeepsTheNewerCRD(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(knobDefinition(knobVersion("v1", withColour)), operator))
	broken := w.file(knobDefinition(knobVersion("v1", withBoth)), operatorAt("2.0.0", "operator:2", "operator-broken:2"))
	instance := w.file(knob("v1", "one", "color: red"))
	watched, _ := w.proxied(sandboxtest.Once(func(r sandboxtest.Request) bool { return r.Write && strings.Contains(r.Path, "/deployments/") },
		sandboxtest.First(func() { w.eventuallyKubectl("create", "-f", instance) })))
	wantText(t, watched.opgrade(1, applyCommand(broken, "--timeout", "1s", "--rollback-on-failure")...).stderr, "Roll back")
	w.wantField("deployment/operator", "{"+manager+".image}", "example.com/operator:1.0.0")
	w.wantKnobs("v1", "one map[color:red]")
	if last := w.history("op").Last(); last.Operation != plan.Rollback {
		t.Errorf("the last revision is %+v", last)
	}
}
