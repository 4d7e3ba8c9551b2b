package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"helm.sh/helm/v4/pkg/release/common"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/release/helm"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

const (
	operatorMemory = "{" + manager + ".resources.requests.memory}"
	operatorImage  = "{" + manager + ".image}"
)

func TestHelmWorksBeforeBetweenAndAfterUpgrades(t *testing.T) {
	t.Parallel()
	withEachHelm(t, func(t *testing.T, w *world, h plainHelm) {
		h.run("install", "op", w.chartOnDisk(operatorChart("1.0.0", chartFiles{
			"templates/old.yaml": configMap("old", "a: b"), "templates/settings.yaml": configMap("settings", "a: b, c: d"),
		})), "--set", "memory=128Mi")
		w.kubectl("set", "env", "deployment/operator", "PROXY=on")

		second := operatorChart("2.0.0", chartFiles{"templates/settings.yaml": configMap("settings", "a: b")})
		p := w.helmUpgrade(0, second, "--set", "level=debug")
		w.wantList("changes", actions(p), "update ConfigMap/settings", "update Deployment/operator", "delete ConfigMap/old")
		w.wantField("configmap/settings", "{.data}", `{"a":"b"}`)
		w.wantField("deployment/operator", operatorMemory+" {"+manager+".env[0].value}", "128Mi on")
		w.wantField("deployment/operator", "{.metadata.labels}", `{"app.kubernetes.io/managed-by":"Helm"}`)
		w.wantField("deployment/operator", `{.metadata.managedFields[?(@.manager=="helm")].operation}`, "Apply")
		wantText(t, h.run("list"), "op-2.0.0", "deployed")
		wantText(t, h.run("history", "op"), "superseded", "Upgrade complete")
		wantText(t, h.run("get", "values", "op"), "memory: 128Mi", "level: debug")
		if strings.Contains(h.run("get", "manifest", "op"), "PROXY") {
			t.Error("the edit is in the stored manifest")
		}
		wantText(t, w.opgrade(0, w.helmUpgradeCommand(second)...).stderr, "up to date at revision 2")

		h.run("upgrade", "op", w.chartOnDisk(operatorChart("3.0.0", nil)), "--set", "memory=256Mi")
		p = w.helmUpgrade(0, operatorChart("4.0.0", nil))
		if len(p.Edits) != 1 || p.From != "3.0.0" || len(p.Findings) > 0 {
			t.Errorf("after plain Helm, the plan starts from %s with %+v and %+v", p.From, p.Edits, p.Findings)
		}
		h.run("rollback", "op", "2")
		w.wantField("deployment/operator", operatorImage, "example.com/operator:2.0.0")
		w.opgrade(0, "helm", "rollback", "op", "--yes")
		w.wantField("deployment/operator", operatorImage+" "+operatorMemory, "example.com/operator:4.0.0 256Mi")
		wantText(t, h.run("history", "op"), "Rollback to 4")
		h.run("uninstall", "op")
		if w.get("deployment/operator") != nil {
			t.Error("helm uninstall left the operator")
		}
		w.helmUpgrade(0, second)
		w.wantList("statuses", w.helmStatuses(), "deployed")
	})
}

func TestHelmUpgradeKeepsEditsThatHelmWouldUndo(t *testing.T) {
	t.Parallel()
	withEachHelm(t, func(t *testing.T, w *world, h plainHelm) {
		h.run("install", "op", w.chartOnDisk(operatorChart("1.0.0", nil)))
		w.kubectl("set", "resources", "deployment/operator", "--requests=memory=1Gi")
		w.kubectl("set", "env", "deployment/operator", "PROXY=on")
		w.addFlag("deployment/operator", "--trace")
		for _, version := range []string{"2.0.0", "3.0.0"} {
			p := w.helmUpgrade(0, operatorChart(version, nil), "--set", "level=l"+version)
			undone := strings.Join(finding(t, p, check.HelmEdit, check.Warn).Details, "\n")
			if wantText(t, undone, "memory", "trace"); strings.Contains(undone, "PROXY") {
				t.Errorf("Helm leaves an added variable alone, but the plan says:\n%s", undone)
			}
			w.wantField("deployment/operator", operatorMemory+" {"+manager+".args[*]}", "1Gi --level l"+version+" --trace")
		}
		finding(t, w.helmUpgrade(2, operatorChart("3.0.0", nil), "--set", "memory=2Gi"), check.Conflict, check.Block)
		w.helmUpgrade(0, operatorChart("3.0.0", nil), "--set", "memory=1Gi")
	})
}

func TestHelmUpgradeFollowsCRDsBetweenFolders(t *testing.T) {
	t.Parallel()
	withEachHelm(t, func(t *testing.T, w *world, h plainHelm) {
		h.run("install", "op", w.chartOnDisk(operatorChart("1.0.0", chartFiles{"crds/gadgets.yaml": gadgets})))
		w.createGadget()
		const state = `{.spec.versions[0].schema.openAPIV3Schema.description}|{.metadata.annotations.meta\.helm\.sh/release-name}`
		for _, step := range []struct{ version, folder, want string }{
			{version: "2.0.0", folder: "crds", want: "2.0.0|"},
			{version: "3.0.0", folder: "templates", want: "3.0.0|op"},
			{version: "4.0.0", folder: "crds", want: "4.0.0|"},
			{version: "5.0.0", folder: "templates", want: "5.0.0|op"},
		} {
			definition := replace(gadgets, "A gadget.", step.version)
			w.helmUpgrade(0, operatorChart(step.version, chartFiles{step.folder + "/gadgets.yaml": definition}))
			w.wantField(gadgetCRD, state, step.want)
		}
		p := w.helmUpgrade(0, operatorChart("6.0.0", nil))
		w.wantList("changes", actions(p), "update Deployment/operator", w.expand("retain CustomResourceDefinition/gadgets.$NS.example.com"))
		h.run("uninstall", "op")
		w.wantField(oneGadget, "{.spec.size}", "1")
	})
}

func TestHelmUpgradeOfAChartThatHasOnlyCRDs(t *testing.T) {
	t.Parallel()
	withEachHelm(t, func(t *testing.T, w *world, h plainHelm) {
		chartAt := func(version string, versions ...string) chartFiles {
			files := operatorChart(version, chartFiles{"crds/knobs.yaml": knobDefinition(versions...)})
			delete(files, "templates/operator.yaml")
			return files
		}
		h.run("install", "op", w.chartOnDisk(chartAt("1.0.0", knobVersion("v1beta1", withColour))))
		w.applyKnobs(knob("v1beta1", "one", "colour: red"))
		next := chartAt("2.0.0", knobVersion("v1", withColour))
		w.helmUpgrade(0, next, "--skip-crds")
		w.wantField(knobCRD, "{.status.storedVersions}", `["v1beta1"]`)
		w.helmUpgrade(0, next)
		w.wantField(knobCRD, "{.status.storedVersions}", `["v1"]`)
		w.wantKnobs("v1", "one map[colour:red]")
		w.wantIdle(w.helmUpgradeCommand(next)...)
		wantText(t, h.run("status", "op"), "REVISION: 3")
	})
}

func TestHelmUpgradeReplacesAnInterruptedRevision(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.helmUpgrade(0, operatorChart("1.0.0", nil))
	second := operatorChart("2.0.0", chartFiles{"templates/new.yaml": configMap("new", "a: b")})
	w.kill(sandboxtest.Once(writeTo("/deployments/"), sandboxtest.CutAfter()), w.helmUpgradeCommand(second)...)
	w.wantList("statuses", w.helmStatuses(), "deployed", "pending-upgrade")
	p := w.helmUpgrade(0, operatorChart("3.0.0", nil))
	w.wantList("changes", actions(p), "update Deployment/operator", "delete ConfigMap/new")
	w.wantList("statuses", w.helmStatuses(), "superseded", "failed", "deployed")
}

func TestHelmUpgradeMigratesInstancesAndRollsThemBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.helmUpgrade(0, operatorChart("1.0.0", chartFiles{"crds/knobs.yaml": knobDefinition(knobVersion("v1", withColour))}))
	w.applyKnobs(knob("v1", "one", "colour: red"))
	next := operatorChart("2.0.0", chartFiles{"crds/knobs.yaml": knobDefinition(knobVersion("v1", withColor))})
	finding(t, w.helmUpgrade(2, next), check.DataLoss, check.Block)
	w.wantList("statuses", w.helmStatuses(), "deployed")

	next["templates/rules.yaml"] = renameRules
	next["templates/hook.yaml"] = hookJob("before", "hook", "pre-upgrade")
	w.helmUpgrade(0, next)
	w.wantKnobs("v1", "one map[color:red]")
	w.opgrade(0, "helm", "rollback", "op", "--yes")
	w.wantKnobs("v1", "one map[colour:red]")
}

func TestHelmHooksRunInOrder(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	hooks := chartFiles{
		"templates/account.yaml": `{apiVersion: v1, kind: ServiceAccount, metadata: {name: hook, annotations: {
  helm.sh/hook: pre-upgrade, helm.sh/hook-weight: "-1", helm.sh/hook-delete-policy: hook-succeeded}}}`,
		"templates/both.yaml": hookJob("both", "hook", `"post-install,pre-upgrade,post-upgrade"`),
		"templates/test.yaml": hookJob("test", "hook", "test"),
	}
	w.helmUpgrade(0, operatorChart("1.0.0", hooks))
	watched, proxy := w.proxied(nil)
	finding(t, watched.helmUpgrade(0, operatorChart("2.0.0", hooks)), check.Unchecked, check.Warn)
	var writes []string
	for _, r := range proxy.Writes() {
		if _, object, _ := strings.Cut(r.Path, w.ns+"/"); !strings.HasPrefix(object, "secrets") && !strings.HasPrefix(object, "leases") {
			writes = append(writes, r.Method+" "+object)
		}
	}
	w.wantList("writes", slices.Compact(writes), "PATCH serviceaccounts/hook", "DELETE jobs/both", "PATCH jobs/both",
		"DELETE serviceaccounts/hook", "PATCH deployments/operator", "DELETE jobs/both", "PATCH jobs/both")
	for _, h := range w.helmRecord(2).Hooks {
		if (h.LastRun.Phase == "Succeeded") == (h.Name == "test") {
			t.Errorf("the hook %s is recorded as %q", h.Name, h.LastRun.Phase)
		}
	}
	isHook := func(s plan.Step) bool { return s.Kind == plan.StepHook }
	if p := w.helmUpgrade(0, operatorChart("3.0.0", hooks), "--no-hooks"); slices.ContainsFunc(p.Steps, isHook) {
		t.Errorf("--no-hooks has the steps %+v", p.Steps)
	}
}

func TestHelmUpgradeIsUndoneWhenAHookFails(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.helmUpgrade(0, operatorChart("1.0.0", nil))
	broken := operatorChart("2.0.0", chartFiles{
		"templates/hook.yaml": hookJob("after", "crashloop", "post-upgrade, helm.sh/hook-delete-policy: hook-failed"),
	})
	r := w.opgrade(1, append(w.helmUpgradeCommand(broken), "--atomic", "--no-wait", "--timeout", "1s")...)
	wantText(t, r.stderr, "the post-upgrade hook Job/"+w.ns+"/after failed", "rolled back to revision 1")
	w.wantList("statuses", w.helmStatuses(), "superseded", "failed", "deployed")
	w.wantField("deployment/operator", operatorImage, "example.com/operator:1.0.0")
	if w.get("job/after") != nil {
		t.Error("the failed hook is still there")
	}
}

func TestHelmUpgradeWritesTheRandomValuesThatItRecords(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	files := operatorChart("1.0.0", chartFiles{
		"templates/secret.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {key: "{{ randAlphaNum 20 }}"}}`,
		"templates/NOTES.txt":   "Log in with {{ .Values.password }} now.",
	})
	const password = "password=correct-horse"
	shown := w.plan(0, "helm", "plan", "op", w.chartOnDisk(files), "--install", "--set", password)
	r := w.opgrade(0, append(w.helmUpgradeCommand(files), "--set", password, "--expect", shown.Digest)...)
	key, _ := base64.StdEncoding.DecodeString(w.kubectl("get", "secret/key", "-o", "jsonpath={.data.key}"))
	wantText(t, w.helmRecord(1).Manifest, `"`+string(key)+`"`)
	if wantText(t, r.stderr, "Log in with"); strings.Contains(r.String(), string(key)) || strings.Contains(r.String(), "horse") {
		t.Errorf("a secret is in the output:\n%s", r)
	}
}

func TestHelmUpgradeRecoversAPendingReleaseWithARemovedAPI(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	h := w.plainHelm("helm")
	const budget = "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: op}, spec: {minAvailable: 1}}"
	files := chartFiles{"templates/budget.yaml": budget}
	h.run("install", "op", w.chartOnDisk(operatorChart("1.0.0", files)))
	r := w.helmRecord(1)
	r.Manifest = replace(r.Manifest, "policy/v1", "policy/v1beta1") +
		"---\n{apiVersion: policy/v1beta1, kind: PodSecurityPolicy, metadata: {name: op}}\n"
	if err := w.helmRecords().Update(t.Context(), r); err != nil {
		t.Fatal(err)
	}
	r.Version, r.Info.Status = 2, common.StatusPendingUpgrade
	if err := w.helmRecords().Create(t.Context(), r); err != nil {
		t.Fatal(err)
	}

	pending := finding(t, w.helmUpgrade(2, operatorChart("2.0.0", files)), check.StateMismatch, check.Block)
	w.helmUpgrade(0, operatorChart("2.0.0", files), "--accept", pending.ID)
	w.wantList("statuses", w.helmStatuses(), "superseded", "failed", "deployed")
	finding(t, w.plan(2, "helm", "rollback", "op", "--yes"), check.Requirements, check.Block)
	h.run("upgrade", "op", w.chartOnDisk(operatorChart("3.0.0", files)))
}

func TestHelmUpgradeRefusesWhatOthersManage(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.helmUpgrade(0, operatorChart("1.0.0", nil))
	next := operatorChart("2.0.0", chartFiles{"templates/settings.yaml": configMap("settings", "a: b")})
	for label, fix := range map[string]string{
		"helm.toolkit.fluxcd.io/name": "HelmRelease", "olm.operatorframework.io/owner-name": "ClusterExtension",
	} {
		w.kubectl("label", "deployment/operator", label+"=op")
		wantText(t, finding(t, w.helmUpgrade(2, next, "--take-ownership"), check.ForeignOwner, check.Block).Fix, fix)
		w.kubectl("label", "deployment/operator", label+"-")
	}
	w.create(configMap("settings", "a: b"))
	wantText(t, finding(t, w.helmUpgrade(2, next), check.ForeignOwner, check.Block).Fix, "--take-ownership")
	w.kubectl("annotate", "configmap/settings", "meta.helm.sh/release-name=op", "meta.helm.sh/release-namespace=other")
	finding(t, w.helmUpgrade(2, next), check.ForeignOwner, check.Block)
	w.helmUpgrade(0, next, "--take-ownership")
	w.wantField("configmap/settings", `{.metadata.annotations.meta\.helm\.sh/release-namespace}`, "$NS")
}

func TestHelmUpgradeFailsBeforeItWrites(t *testing.T) {
	t.Parallel()
	w, proxy := newWorld(t).proxied(nil)
	noise := make([]byte, 900<<10)
	_, _ = rand.Read(noise)
	large := w.chartOnDisk(operatorChart("1.0.0", nil))
	if err := os.WriteFile(filepath.Join(large, "noise.bin"), noise, 0o600); err != nil {
		t.Fatal(err)
	}
	small := w.chartOnDisk(operatorChart("1.0.0", nil))
	for want, args := range map[string][]string{
		"too large for Helm's record": {"upgrade", "op", large, "--install"},
		"pass --install":              {"upgrade", "op", small},
		"pass --create-namespace":     {"upgrade", "op", small, "--install", "-n", "$NS-new"},
		"has no Helm release op":      {"rollback", "op"},
	} {
		wantText(t, w.opgrade(1, slices.Concat([]string{"helm"}, args, []string{"--yes"})...).stderr, want)
	}
	if writes := proxy.Writes(); len(writes) > 0 {
		t.Errorf("wrote %v", writes)
	}
	w.opgrade(0, "helm", "upgrade", "op", small, "--install", "-n", "$NS-new", "--create-namespace", "--yes")
}

func TestHelmHistoryIsLimited(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, version := range []string{"1.0.0", "2.0.0", "3.0.0"} {
		w.helmUpgrade(0, operatorChart(version, nil), "--history-max", "2", "--no-wait")
	}
	w.wantList("Secrets", strings.Fields(w.kubectl("get", "secrets", "-o", "name")), "secret/opgrade.helm.op.v2",
		"secret/opgrade.helm.op.v3", "secret/sh.helm.release.v1.op.v2", "secret/sh.helm.release.v1.op.v3")
}

func TestHelmRecordsInConfigMaps(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.helmUpgrade(0, operatorChart("1.0.0", nil))
	h, r := w.plainHelm("helm"), w.helmRecord(1)
	store := helm.Store{Cluster: w.client(), Namespace: w.ns, Driver: helm.ConfigMaps}
	if err := store.Create(t.Context(), r); err != nil {
		t.Fatal(err)
	}
	h.env = []string{"HELM_DRIVER=configmap"}
	h.run("upgrade", "op", w.chartOnDisk(operatorChart("2.0.0", nil)))
	if r, err := store.Running(t.Context(), "op"); err != nil || r.Chart.Metadata.Version != "2.0.0" {
		t.Errorf("the deployed record is %+v, %v", r, err)
	}
}

func TestAdoptionRetiresTheHelmRelease(t *testing.T) {
	t.Parallel()
	withEachHelm(t, func(t *testing.T, w *world, h plainHelm) {
		h.run("install", "op", w.chartOnDisk(operatorChart("1.0.0", chartFiles{
			"templates/old.yaml": configMap("old", "a: b"), "templates/gadgets.yaml": gadgets,
		})))
		w.kubectl("patch", "deployment/operator", "--type=json", "-p", `[{"op":"remove","path":"/spec/template/spec/nodeSelector"}]`)
		next := w.file(gadgets, operatorAt("2.0.0"))
		w.opgrade(0, "apply", "crds", next, "--crds-only", "--adopt", "--yes")
		w.wantList("statuses", w.helmStatuses(), "deployed")

		w.wantList("changes", actions(w.apply(next, "--adopt")), "update Deployment/operator", "delete ConfigMap/old")
		w.wantList("statuses", w.helmStatuses(), "uninstalled")
		h.run("uninstall", "op")
		w.wantField("deployment/operator", operatorImage+"{.spec.template.spec.nodeSelector}", "example.com/operator:2.0.0")
	})
}
