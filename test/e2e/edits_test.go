package e2e

import (
	"fmt"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
)

const (
	deployment = "deployment/operator"
	managerID  = "Deployment/$NS/operator:spec.template.spec.containers[name=manager]."
)

func TestConflictBlocksUntilDecided(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(operator))
	w.kubectl("set", "resources", deployment, "--requests=memory=1Gi")
	w.kubectl("set", "image", deployment, "manager=example.com/operator:hotfix")
	v2 := w.file(operatorAt("2.0.0", "64Mi", "128Mi"))

	watched, proxy := w.proxied(nil)
	blocked := watched.opgrade(2, applyCommand(v2, "--accept", "conflict")...)
	wantText(t, blocked.stdout, w.expand("--keep '"+managerID+"image'"), w.expand("--take '"+managerID+"resources.requests.memory'"))
	if writes := proxy.Writes(); len(writes) > 0 {
		t.Errorf("a blocked plan wrote %v", writes)
	}
	w.wantList("under a blanket keep", outcomes(w.plan(2, "plan", "op", v2, "--on-conflict", "keep")), "conflict image", "kept resources.requests.memory")

	w.apply(v2, "--on-conflict", "keep", "--take", managerID+"image")
	w.wantField(deployment, "{"+manager+".image} {"+manager+".resources.requests.memory}", "example.com/operator:2.0.0 1Gi")

	w.wantList("while the release leaves the field", outcomes(w.apply(w.file(operatorAt("3.0.0", "64Mi", "128Mi")))), "kept resources.requests.memory")
	v4 := w.file(operatorAt("4.0.0", "64Mi", "256Mi"))
	w.wantList("once it changes it again", outcomes(w.plan(2, "plan", "op", v4)), "conflict resources.requests.memory")
	w.apply(v4, "--on-conflict", "take")
	w.wantField(deployment, "{"+manager+".resources.requests.memory}", "256Mi")
	w.wantList("after taking", outcomes(w.plan(0, "plan", "op", v4, "--exit-code")))
}

func TestEditStaysWithItsManager(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(operator))
	annotate := func(annotations string) {
		w.kubectl("apply", "--server-side", "--field-manager=admin", "-f",
			w.file("{apiVersion: apps/v1, kind: Deployment, metadata: {name: operator, annotations: {"+annotations+"}}}"))
	}
	annotate("team: a")
	w.apply(w.file(operatorAt("2.0.0")))
	annotate("team: b") // Would be a conflict if opgrade shared the field.
	annotate("")
	w.wantField(deployment, "{.metadata.annotations.team}", "")
}

func TestWithoutABase(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v1 := w.create(replace(operator, "      nodeSelector", "      serviceAccountName: old\n      priorityClassName: old\n      nodeSelector"))
	w.kubectl("scale", deployment, "--replicas=2")
	w.addFlag(deployment, "--debug")
	w.kubectl("patch", deployment, "-p", `{"spec":{"template":{"spec":{"nodeSelector":{"pool":"infra"}}}}}`)

	newFlag := w.plan(2, "plan", "op", w.file(operatorAt("2.0.0", "info]", "info, --new]")))
	wantText(t, finding(t, newFlag, check.Conflict, check.Block).Fix, "--base")

	p := w.apply(w.file(operatorAt("2.0.0", "replicas: 1", "replicas: 5")))
	w.wantList("edits", outcomes(p), "kept spec.replicas", "kept args[--debug]", "kept spec.template.spec.nodeSelector.pool")
	wantText(t, p.Notes[0], "cannot be seen", "nothing is pruned")
	const pod = "{.spec.replicas} {" + manager + ".image} {" + manager + ".args} {.spec.template.spec.priorityClassName}/{.spec.template.spec.serviceAccountName}"
	w.wantField(deployment, pod, `2 example.com/operator:2.0.0 ["--level","info","--debug"] /`)

	// The account and the class "old" do not exist.
	w.opgrade(0, "rollback", "op", "--yes", "--accept", "missing-reference", "--accept", "refused-pods")
	w.wantField(deployment, pod, `2 example.com/operator:1.0.0 ["--level","info","--debug"] old/old`)
	w.wantList("against the first release", actions(w.plan(0, "plan", "op", v1, "--on-conflict", "keep")))
}

func TestPinnedImageWithoutABaseIsAConflict(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.create(operator)
	w.kubectl("set", "image", deployment, "manager=example.com/operator:hotfix")
	v2 := w.file(operatorAt("2.0.0"))
	w.wantList("edits", outcomes(w.plan(2, "plan", "op", v2, "--on-conflict", "keep")), "conflict image")
	w.apply(v2, "--take", managerID+"image")
	w.opgrade(0, "rollback", "op", "--yes")
	w.wantField(deployment, "{"+manager+".image}", "example.com/operator:hotfix")
	w.wantList("after the rollback", outcomes(w.plan(2, "plan", "op", v2)), "conflict image")
}

func TestLastAppliedIsTheBase(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.kubectl("apply", "-f", w.file(operator))
	w.kubectl("patch", deployment, "-p", `{"spec":{"template":{"spec":{"nodeSelector":null}}}}`)
	w.wantList("edits", outcomes(w.apply(w.file(operatorAt("2.0.0")))), "kept spec.template.spec.nodeSelector.os")
	w.wantField(deployment, "{.spec.template.spec.nodeSelector}{.metadata.annotations}", "")
}

func TestDeletedObjectIsAnEdit(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(operator, configMap("extra", "a: b")))
	w.kubectl("delete", "configmap/extra")
	p := w.apply(w.file(operatorAt("2.0.0"), configMap("extra", "a: b")))
	w.wantList("changes", actions(p), "update Deployment/operator")
	w.wantList("edits", outcomes(p), "kept ")

	v3 := w.file(operatorAt("2.0.0"), configMap("extra", "a: c"))
	w.opgrade(2, "plan", "op", v3)
	w.wantList("once taken", actions(w.apply(v3, "--take", "ConfigMap/$NS/extra")), "create ConfigMap/extra")
}

func TestPruningAnEditedObjectIsAConflict(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(operator, configMap("settings", "a: b")))
	w.kubectl("patch", "configmap/settings", "-p", `{"data":{"a":"mine"}}`)
	v2 := w.file(operator)
	w.opgrade(2, "plan", "op", v2)
	w.wantList("changes", actions(w.apply(v2, "--keep", "ConfigMap/$NS/settings")), "retain ConfigMap/settings")
	w.wantIdle(applyCommand(v2)...)
}

func TestWhatControllersFillInIsNoEdit(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: cert, labels: {v: one}}, data: {tls.crt: ''}}"
	w.apply(w.file(operator, secret))
	w.kubectl("patch", "secret/cert", "--field-manager=rotator", "-p", `{"stringData":{"tls.crt":"a","tls.key":"b"}}`)
	w.kubectl("autoscale", deployment, "--max=9")
	w.kubectl("scale", deployment, "--replicas=7")

	p := w.apply(w.file(operatorAt("2.0.0", "replicas: 1", "replicas: 2"), replace(secret, "one", "two")))
	w.wantList("edits", outcomes(p))
	w.wantField(deployment, "{.spec.replicas}", "7")
	w.wantField("secret/cert", "{.data}", `{"tls.crt":"YQ==","tls.key":"Yg=="}`)
}

func TestRegistryIsRemembered(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	at := func(version string) string {
		return w.file(operatorAt(version, "info]", "info, --agent=example.com/agent:"+version+"]"))
	}
	w.apply(at("1.0.0"))
	w.wantList("on moving", outcomes(w.apply(at("1.0.0"), "--registry", "example.com=mirror.test/x")))
	w.wantList("afterwards", outcomes(w.apply(at("2.0.0"))))
	w.wantField(deployment, "{"+manager+".image} {"+manager+".args[2]}", "mirror.test/x/operator:2.0.0 --agent=mirror.test/x/agent:2.0.0")
	w.opgrade(0, "rollback", "op", "--yes")
	w.wantField(deployment, "{"+manager+".image}", "mirror.test/x/operator:1.0.0")
}

func TestStaleUnionMembersGo(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	container := func(fields string) string { return "        " + fields + "\n        resources:" }
	w.apply(w.file(replace(operator, "  replicas: 1", "  strategy: {}", "        resources:",
		container("env: [{name: A, value: x}]\n        livenessProbe: {httpGet: {port: 80}}"))))
	before := w.get(deployment).GetGeneration()
	w.apply(w.file(replace(operator, "  replicas: 1", "  strategy: {type: Recreate}", "        resources:",
		container("env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]\n        livenessProbe: {grpc: {port: 80}}"))))
	w.wantField(deployment, "{.spec.strategy}{"+manager+".env[0].value}{"+manager+".livenessProbe.httpGet}", `{"type":"Recreate"}`)
	if after := w.get(deployment).GetGeneration(); after != before+1 {
		t.Errorf("the generation went from %d to %d, want one rollout", before, after)
	}
}

func TestBlanketKeepNeverLeavesTheOldOperatorRunning(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(operator))
	w.kubectl("set", "resources", "deployment/operator", "--requests=memory=1Gi")
	otherContainer := []string{"name: manager", "name: controller"}
	otherWorkload := []string{"operator", "controller"} // This also replaces the selector and the image.
	for _, dropped := range [][]string{otherContainer, otherWorkload} {
		p := w.plan(2, "plan", "op", w.file(operatorAt("2.0.0", dropped...)), "--on-conflict", "keep")
		w.wantList("details", finding(t, p, check.Conflict, check.Block).Details, "edited: spec.template.spec.containers[name=manager].resources.requests.memory")
	}
}

func TestEditThatTheServerRefusesIsNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(operator))
	w.kubectl("set", "resources", "deployment/operator", "--limits=memory=128Mi,cpu=2")
	w.addFlag("deployment/operator", "--debug")
	next := w.file(operatorAt("2.0.0", "64Mi", "512Mi"))
	id := "Deployment/$NS/operator:spec.template.spec.containers[name=manager].resources.limits.memory"
	shown, flags := w.opgrade(2, "plan", "op", next).stdout, w.expand("with these flags:\n  --take '"+id+"'\n")
	if !strings.HasSuffix(shown, flags) {
		t.Errorf("the plan does not end with %q:\n%s", flags, shown)
	}
	w.apply(next, "--take", id)
	w.wantField("deployment/operator", "{"+manager+".resources.limits}", `{"cpu":"2"}`)
}

func TestPermissionsThatSomeoneRemovedDoNotComeBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	role := `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: r}, rules: [{apiGroups: [""], resources: [pods, secrets], verbs: [get]}]}`
	w.apply(w.file(role))
	w.kubectl("patch", "role/r", "--type=json", "-p", `[{"op":"remove","path":"/rules/0/resources/1"}]`)
	next := w.file(replace(role, "[get]", "[get, watch]"))
	wantText(t, finding(t, w.plan(2, "plan", "op", next), check.Conflict, check.Block).Message, "grants them again")
	w.apply(next, "--on-conflict", "keep")
	w.wantField("role/r", "{.rules[*].resources}", `["pods"]`)
	w.wantIdle(applyCommand(next)...)
	w.opgrade(0, "rollback", "op", "--yes")
	w.wantField("role/r", "{.rules[*].resources}", `["pods"]`)
}

func TestNewWebhookGetsTheBundleThatTheOperatorInjected(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	hooks := func(name string, more ...string) string {
		var entries []string
		for _, hook := range more {
			hook, service, _ := strings.Cut(hook, " calls ")
			entries = append(entries, fmt.Sprintf(`{name: %s.example.com, sideEffects: None, admissionReviewVersions: [v1],
        clientConfig: {service: {namespace: $NS, name: %s}}}`, hook, service))
		}
		return w.file(fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration,
      metadata: {name: %s}, webhooks: [%s]}`, name, strings.Join(entries, ", ")))
	}
	const bundles = "{range .webhooks[*]}{.name}={.clientConfig.caBundle} {end}"
	w.apply(hooks("$NS", "old calls own"))
	w.kubectl("patch", "validatingwebhookconfiguration/$NS", "--field-manager=operator", "-p",
		`{"webhooks":[{"name":"old.example.com","clientConfig":{"caBundle":"`+w.someBundle()+`"}}]}`)

	for _, name := range []string{"$NS", "$NS-renamed"} {
		next := hooks(name, "new calls own", "other calls another")
		w.wantList("edits", outcomes(w.apply(next)))
		w.wantField("validatingwebhookconfiguration/"+name, bundles, "new.example.com="+w.someBundle()+" other.example.com= ")
		w.wantIdle(applyCommand(next)...)
	}
	w.wantList("edits", outcomes(w.apply(hooks("$NS-renamed", "new calls own"))))
	w.wantField("validatingwebhookconfiguration/$NS-renamed", bundles, "new.example.com="+w.someBundle()+" ")
}
