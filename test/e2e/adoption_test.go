package e2e

import (
	"testing"

	"opgrade.dev/opgrade/internal/check"
)

func TestRollbackAfterCRDsOnlyAndAdoption(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.installAsHelm()
	v1 := w.create(configMap("old", "a: b"))
	v2 := w.file(replace(gadgets, "A gadget.", "Reworded."), operatorAt("2.0.0"))
	w.apply(v2, "--crds-only")
	w.wantList("adopting", actions(w.apply(v2, "--adopt", "--base", v1, "--base", w.file(gadgets, operator))), "update Deployment/operator", "delete ConfigMap/old")
	w.wantList("rolling back", actions(w.plan(0, "rollback", "op", "--yes")), "create ConfigMap/old", "update Deployment/operator")
}

func TestWhatSomeoneMadeBeforehandIsTheirs(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	secret := func(name, data string) string {
		return "{apiVersion: v1, kind: Secret, metadata: {name: " + name + "}, stringData: {" + data + "}}"
	}
	w.create(secret("first", "password: mine"), secret("later", "password: mine"))
	v1 := w.file(operator, secret("first", "password: changeme"))
	w.wantList("at the install", outcomes(w.plan(2, "plan", "op", v1)), "conflict data.password")
	w.apply(v1, "--on-conflict", "keep")
	w.wantHistory("1 succeeded install 1.0.0")

	w.apply(w.file(operatorAt("2.0.0"), secret("first", "password: changeme"), secret("later", "")))
	w.wantList("rolling back", actions(w.plan(0, "rollback", "op", "--yes")), "update Deployment/operator", "retain Secret/later")
	w.wantField("secrets", "{.items[*].data.password}", "bWluZQ== bWluZQ==")
}

func TestLastAppliedOfAnAdministratorIsNoBase(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const empty = "{apiVersion: v1, kind: Secret, metadata: {name: cert}}"
	w.kubectl("apply", "-f", w.file(operator, empty))
	w.create(configMap("settings", "a: shipped, b: shipped"))
	w.kubectl("apply", "-f", w.file(replace(empty, "}}", "}, stringData: {key: mine}}"), configMap("settings", "a: mine")))
	w.kubectl("replace", "-f", w.file(replace(w.kubectl("get", deployment, "-o", "json"), `"terminationGracePeriodSeconds": 30`, `"terminationGracePeriodSeconds": 5`)))

	w.apply(w.file(operatorAt("2.0.0"), empty, configMap("settings", "a: shipped, b: new")))
	w.wantField("secret/cert", "{.data.key}", "bWluZQ==")
	w.wantField("configmap/settings", "{.data}", `{"a":"mine","b":"new"}`)
	w.wantField(deployment, "{.spec.template.spec.terminationGracePeriodSeconds}", "5")
}

func TestScalingWhatShipsNoReplicas(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(replace(operator, "  replicas: 1\n", "")))
	w.kubectl("scale", deployment, "--replicas=5")
	w.wantList("edits", outcomes(w.plan(2, "plan", "op", w.file(replace(operator, "replicas: 1", "replicas: 2")))), "conflict spec.replicas")
}

func TestFailedUpgradeDidNotWriteWhatWasThere(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(replace(operator, "info]", "info, --old]"), configMap("extra", "")))
	w.kubectl("set", "resources", deployment, "--requests=memory=1Gi")
	w.kubectl("patch", deployment, "--type=json", "-p", `[{"op":"remove","path":"/spec/template/spec/containers/0/args/2"}]`)
	w.kubectl("delete", "configmap/extra")
	w.opgrade(1, applyCommand(w.file(operatorAt("2.0.0", "com/operator", "com/broken", "64Mi", "1Gi")), "--timeout", "1s")...)
	w.wantList("edits", outcomes(w.plan(0, "rollback", "op", "--yes")), "kept ", "kept args[--old]", "kept resources.requests.memory")
}

func TestDefaultsOfOtherKindsAreNoEdits(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const (
		limits     = "{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, max: {cpu: '2'}, min: {memory: 1Mi}}]}}"
		autoscaler = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: h}, " +
			"spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: x}, behavior: {scaleDown: {stabilizationWindowSeconds: 60}}}}"
	)
	v1 := w.create(limits, autoscaler)
	w.wantList("edits", outcomes(w.apply(w.file(replace(limits, "'2'", "'3'"), autoscaler), "--base", v1)))
}

func TestPlanWithoutTheRightToSecrets(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.create(operator)
	w.kubectl("create", "role", "viewer", "--verb=get,list", "--resource=deployments")
	w.kubectl("create", "rolebinding", "viewer", "--role=viewer", "--user=$NS-viewer")
	w.AwaitPermission(t, w.ns+"-viewer", "list", "deployments", "-n", w.ns)
	access, err := w.User(w.ns + "-viewer")
	if err != nil {
		t.Fatal(err)
	}
	v2 := w.file(operatorAt("2.0.0"))
	finding(t, w.as(access).plan(0, "plan", "op", v2), check.Unchecked, check.Warn)
	w.apply(v2)
	wantText(t, w.as(access).opgrade(1, "plan", "op", v2).stderr, "reading revisions")
}

func TestObjectThatLostItsLabelIsRetained(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(operator, configMap("settings", "")))
	w.kubectl("replace", "-f", w.file(configMap("settings", "")))
	w.wantList("changes", actions(w.apply(w.file(operator))), "retain ConfigMap/settings")
}

func TestWrongSourcesWarn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v1, v2 := w.create(operator, gadgets), w.file(operatorAt("2.0.0"), gadgets)
	warnings := func(args ...string) (ids []string) {
		for _, f := range w.plan(0, append([]string{"plan", "op"}, args...)...).Findings {
			if f.Check == check.WrongSource {
				ids = append(ids, f.ID)
			}
		}
		return ids
	}
	w.wantList("the right base", warnings(v2, "--base", v1))
	w.wantList("the new release as base", warnings(v2, "--base", v2), "wrong-source:base-image")
	finding(t, w.plan(2, "plan", "op", v2, "--base", w.file(operatorAt("0.9.0"), gadgets)), check.WrongSource, check.Warn)
	w.wantList("another namespace", warnings(v2, "--base", v1, "-n", "kube-public"), "wrong-source:base")

	w.apply(v1)
	renamed := operatorAt("2.0.0", "{name: operator}", "{name: other}")
	w.wantList("a renamed operator", warnings(w.file(renamed, gadgets)))
	w.wantList("another operator", warnings(w.file(renamed)), "wrong-source:release")
	w.wantList("a part", warnings(w.file(gadgets)), "wrong-source:release")
}
