package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/corpus"
)

// createOLM installs OLM as its install script does.
func (w *world) createOLM(folder string) {
	w.t.Helper()
	w.kubectl("create", "-f", filepath.Join(folder, "crds.yaml"))
	w.kubectl("wait", "--for=condition=Established", "-f", filepath.Join(folder, "crds.yaml"))
	w.kubectl("create", "-f", filepath.Join(folder, "olm.yaml"))
}

func TestOLMKeepsSixEdits(t *testing.T) {
	t.Parallel()
	from := corpus.Path(t, "corpus/olm")
	w := newPrivateWorld(t)
	w.createOLM(filepath.Join(from, "v0.20.0"))
	inOLM := w.in(t)
	inOLM.ns = "olm"
	const embedded = ".spec.install.spec.deployments[0].spec.template.spec"

	inOLM.kubectl("set", "resources", "deployment/olm-operator", "--requests=memory=512Mi")
	inOLM.kubectl("scale", "deployment/olm-operator", "--replicas=2")
	inOLM.kubectl("patch", "deployment/catalog-operator", "-p", `{"spec":{"template":{"spec":{"nodeSelector":{"pool":"infra"}}}}}`)
	inOLM.addFlag("deployment/catalog-operator", "--debug")
	inOLM.kubectl("patch", "olmconfig/cluster", "--type=merge", "-p", `{"spec":{"features":{"disableCopiedCSVs":true}}}`)
	inOLM.kubectl("patch", "csv/packageserver", "--type=json", "-p",
		`[{"op":"add","path":"/spec/install/spec/deployments/0/spec/template/spec/nodeSelector/pool","value":"infra"}]`)
	instances := func() string {
		return w.kubectl("get", "csv,catsrc,og,olmconfig", "-A", "-o", "jsonpath={.items[*].metadata.uid}")
	}
	uids := instances()

	wantRelease := func(version, strategy string) {
		t.Helper()
		shipped := func(object, path string) string {
			items := w.kubectl("create", "--dry-run=client", "-f", filepath.Join(from, version, "olm.yaml"), "-o", "jsonpath={.kind}/{.metadata.name} {"+path+"}{'\\n'}")
			_, after, _ := strings.Cut(items, object+" ")
			value, _, _ := strings.Cut(after, "\n")
			return value
		}
		image := shipped("Deployment/olm-operator", manager+".image")
		args := strings.TrimSuffix(shipped("Deployment/catalog-operator", manager+".args"), "]") + `,"--debug"]`
		inOLM.wantField("deployment/olm-operator", "{"+manager+".image} {.spec.strategy.type} {.spec.replicas} {"+manager+".resources.requests.memory}",
			image+" "+strategy+" 2 512Mi")
		inOLM.wantField("deployment/catalog-operator", "{"+manager+".image} {.spec.strategy.type} {.spec.template.spec.nodeSelector.pool} {"+manager+".args}",
			image+" "+strategy+" infra "+args)
		inOLM.wantField("csv/packageserver", "{"+embedded+".containers[0].image} {"+embedded+".nodeSelector.pool}", image+" infra")
		inOLM.wantField("olmconfig/cluster", "{.spec.features.disableCopiedCSVs}", "true")
		if got := instances(); got != uids {
			t.Errorf("the instances' UIDs went from %s to %s", uids, got)
		}
	}

	command := []string{"olm", "apply", "v0.31.0", "--from", from, "--yes", "--no-wait"}
	if edits := outcomes(w.plan(0, command...)); len(edits) != 6 {
		t.Errorf("edits: %q, want six", edits)
	}
	wantRelease("v0.31.0", "Recreate")
	w.wantIdle(command...)

	if edits := outcomes(w.plan(0, "rollback", "olm", "--yes")); len(edits) != 6 {
		t.Errorf("edits in the rollback: %q, want six", edits)
	}
	wantRelease("v0.20.0", "RollingUpdate")
	w.wantField("namespace/olm", `{.metadata.labels.pod-security\.kubernetes\.io/enforce}`, "")
}
