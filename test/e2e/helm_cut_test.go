package e2e

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"
)

// hookedChart has a CRD in crds/, a random Secret, an object that only this version has, and hooks for each event.
func hookedChart(version string) chartFiles {
	return operatorChart(version, chartFiles{
		"crds/gadgets.yaml":     replace(gadgets, "A gadget.", version),
		"templates/own.yaml":    configMap("for-"+version, "a: b"),
		"templates/secret.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {key: "{{ randAlphaNum 20 }}"}}`,
		"templates/account.yaml": `{apiVersion: v1, kind: ServiceAccount, metadata: {name: hook, annotations: {
  helm.sh/hook: "pre-upgrade,pre-rollback", helm.sh/hook-weight: "-1", helm.sh/hook-delete-policy: hook-succeeded}}}`,
		"templates/before.yaml": hookJob("before", "hook:"+version, `"pre-install,pre-upgrade,pre-rollback"`),
		"templates/after.yaml": hookJob("after", "hook:"+version,
			`"post-upgrade,post-rollback", helm.sh/hook-delete-policy: hook-succeeded`),
	})
}

// helmCutRun installs the versions and makes an edit. Besides the end state, it checks that the Job of the first hook
// is not run again once it has been created for the version to.
func helmCutRun(w *world, versions []string, to string, command ...string) cutRun {
	for _, version := range versions {
		w.helmUpgrade(0, hookedChart(version))
	}
	w.addFlag("deployment/operator", "--trace")
	const job = "jsonpath={.spec.template.spec.containers[0].image} {.metadata.uid}"
	var atCut string
	return cutRun{
		command:  command,
		afterCut: func(w *world) { atCut = w.kubectl("get", "job/before", "--ignore-not-found", "-o", job) },
		done:     func(w *world) bool { return slices.Index(w.helmStatuses(), "deployed") == len(versions) },
		state: func(w *world) any {
			statuses := w.helmStatuses()
			record, hook := w.helmRecord(len(statuses)), w.kubectl("get", "job/before", "-o", job)
			key, _ := base64.StdEncoding.DecodeString(w.kubectl("get", "secret/key", "-o", "jsonpath={.data.key}"))
			var phases []string
			for _, h := range record.Hooks {
				phases = append(phases, h.Name+" "+h.LastRun.Phase.String())
			}
			return map[string]any{
				"statuses": statuses, "description": record.Info.Description, "hooks": phases,
				"objects":       w.kubectl("get", "configmaps,secrets,serviceaccounts,jobs", "-o", "name"),
				"operator":      w.kubectl("get", "deployment/operator", "-o", "jsonpath={"+manager+"}"),
				"CRD":           w.kubectl("get", gadgetCRD, "-o", "jsonpath={.spec.versions}"),
				"key on record": strings.Contains(record.Manifest, string(key)),
				"hook ran":      strings.Contains(hook, ":"+to), "hook ran twice": strings.Contains(atCut, ":"+to) && hook != atCut,
			}
		},
	}
}

func TestCutHelmUpgrade(t *testing.T) {
	t.Parallel()
	cutScenario{sample: 8, setUp: func(w *world) cutRun {
		return helmCutRun(w, []string{"1.0.0"}, "2.0.0", w.helmUpgradeCommand(hookedChart("2.0.0"))...)
	}}.run(t)
}

func TestCutHelmRollback(t *testing.T) {
	t.Parallel()
	cutScenario{sample: 6, setUp: func(w *world) cutRun {
		return helmCutRun(w, []string{"1.0.0", "2.0.0"}, "1.0.0", "helm", "rollback", "op", "1", "--yes")
	}}.run(t)
}
