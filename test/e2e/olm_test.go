package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"opgrade.dev/opgrade/internal/cli"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/testutil/corpus"
)

// createOLM installs OLM as its install script does.
func (w *world) createOLM(folder string) {
	w.t.Helper()
	w.kubectl("create", "-f", filepath.Join(folder, "crds.yaml"))
	w.awaitCRD("--filename=" + filepath.Join(folder, "crds.yaml"))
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

// miniOLM writes releases that are just enough of OLM, and returns their folder.
func (w *world) miniOLM(versions ...string) string {
	from := w.t.TempDir()
	crd := replace(gadgets, "gadgets", "clusterserviceversions", "Gadget", "ClusterServiceVersion", "$NS.example.com", "operators.coreos.com",
		"name: v1", "name: v1alpha1", "    served", "    subresources: {status: {}}\n    served")
	for _, version := range versions {
		objects := `{apiVersion: v1, kind: Namespace, metadata: {name: olm}}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {name: packageserver, namespace: olm}
spec:
  version: ` + version + `
  install:
    spec:
      deployments:
      - name: packageserver
        spec: {template: {spec: {containers: [{name: manager, image: "example.com/operator:` + version + `"}]}}}
`
		if err := os.CopyFS(filepath.Join(from, "v"+version), fstest.MapFS{"crds.yaml": {Data: []byte(crd)}, "olm.yaml": {Data: []byte(objects)}}); err != nil {
			w.t.Fatal(err)
		}
	}
	return from
}

// https://github.com/operator-framework/operator-lifecycle-manager/issues/706
func TestReport2PackageServerKeepsTheOldImage(t *testing.T) {
	t.Parallel()
	w := newPrivateWorld(t).unhurried()
	from := w.miniOLM("1.0.0", "2.0.0")
	w.opgrade(0, "olm", "apply", "v1.0.0", "--from", from, "--yes", "--no-wait")
	w.ns = "olm"
	w.create(replace(operator, "{name: operator}", "{name: packageserver}"))
	w.kubectl("patch", "clusterserviceversion/packageserver", "--subresource=status", "--type=merge", "-p", `{"status":{"phase":"Succeeded"}}`)

	upgrade := []string{"olm", "apply", "2.0.0", "--from", from, "--yes", "--timeout", "1s"}
	wantText(t, w.opgrade(1, upgrade...).stderr, "Deployment/olm/packageserver is not ready", "example.com/operator:2.0.0")
	w.kubectl("set", "image", "deployment/packageserver", "manager=example.com/operator:2.0.0")
	wantText(t, w.opgrade(1, upgrade...).stderr, "APIService/v1.packages.operators.coreos.com is not ready")

	api := "{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.packages.operators.coreos.com}, " +
		"spec: {group: packages.operators.coreos.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1}}"
	w.create(api) // Without a Service it is available at once.
	w.opgrade(0, append(upgrade, "--timeout", "1m", "--wave", "*")...)

	// With the aggregated API down, planning still works, and a run with nothing to write still fails.
	w.kubectl("patch", "apiservice/v1.packages.operators.coreos.com", "-p", `{"spec":{"service":{"name":"gone","namespace":"olm"}}}`)
	w.kubectl("wait", "--for=condition=Available=false", "apiservice/v1.packages.operators.coreos.com")
	w.opgrade(0, "olm", "plan", "v2.0.0", "--from", from, "--exit-code")
	wantText(t, w.opgrade(1, append(upgrade, "--wave", "*")...).stderr, "APIService/v1.packages.operators.coreos.com is not ready")
	wantText(t, w.opgrade(1, upgrade...).stderr, "APIService/v1.packages.operators.coreos.com is not ready")

	w.create(replace(gadgets, "gadgets", "clusterversions", "Gadget", "ClusterVersion", "$NS.example.com", "config.openshift.io"))
	sandboxtest.Eventually(t, func() error {
		if r := w.run(t.Context(), "", "olm", "plan", "v2.0.0", "--from", from); r.status != 1 || !strings.Contains(r.stderr, "OpenShift") {
			return errors.New("OpenShift was not refused: " + r.String())
		}
		return nil
	})
}

func TestOLMManifests(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	if status := cli.Run(t.Context(), []string{"olm", "manifests", "v0.20.0", "--from", corpus.Path(t, "corpus/olm")}, nil, &out, &out); status != 0 {
		t.Fatal(out.String())
	}
	objects, err := manifest.Decode("output", strings.NewReader(out.String()))
	if err != nil || len(objects) != 22 {
		t.Fatalf("%d objects: %v", len(objects), err)
	}
	for _, o := range objects {
		if marked := o.GetAnnotations()["argocd.argoproj.io/sync-options"] == "ServerSideApply=true"; marked != (kube.TypeOf(o) == kube.CRD) {
			t.Errorf("%s: marked for server-side apply: %t", kube.IDOf(o), marked)
		}
		for _, container := range kube.Containers(o) {
			if port := kube.Maps(container, "ports")[0]; port["protocol"] != "TCP" {
				t.Errorf("%s has the port %v", kube.IDOf(o), port)
			}
		}
	}
}
