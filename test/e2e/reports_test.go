package e2e

import (
	"encoding/base64"
	"os"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

// Each test here is a public bug report about upgrading with another tool.

// https://github.com/operator-framework/operator-lifecycle-manager/issues/2778
func TestReport1CRDTooLargeForAnAnnotation(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.create(replace(gadgets, "A gadget.", strings.Repeat("old ", 75_000)))
	w.createGadget()
	uid := string(w.get(oneGadget).GetUID())
	w.apply(w.file(replace(gadgets, "A gadget.", strings.Repeat("new ", 75_000)+"end")))
	wantText(t, w.kubectl("get", gadgetCRD, "-o", "jsonpath={..description}"), "new end")
	w.wantField(gadgetCRD, "{.metadata.annotations}", "")
	w.wantField(oneGadget, "{.metadata.uid}", uid)
}

// https://github.com/open-telemetry/opentelemetry-operator/issues/865
func TestReport3SelectorChanges(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v1 := w.create(operator)
	w.addFlag(deployment, "--debug")
	v2 := operatorAt("2.0.0", "{app: operator}", "{app: operator, tier: control}")

	uid := string(w.get(deployment).GetUID())
	invalid := w.plan(2, applyCommand(w.file(replace(v2, "memory: 64Mi", "memory: -1")), "--base", v1)...)
	finding(t, invalid, check.Rejected, check.Block)
	w.wantField(deployment, "{.metadata.uid}", uid)

	p := w.apply(w.file(v2), "--base", v1)
	w.wantList("changes", actions(p), "recreate Deployment/operator")
	finding(t, p, check.Recreate, check.Warn)
	w.wantField(deployment, "{.spec.selector.matchLabels.tier} {"+manager+".args[2]}", "control --debug")
	w.wantList("edits later", outcomes(w.apply(w.file(replace(v2, "2.0.0", "3.0.0")))), "kept args[--debug]")
}

// https://github.com/Altinity/clickhouse-operator/issues/684
func TestReport4RoleRefChanges(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	access := func(role, resource string) string {
		return w.file("{apiVersion: v1, kind: ServiceAccount, metadata: {name: operator}}",
			"{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: "+role+"}, rules: [{apiGroups: [''], resources: ["+resource+"], verbs: [get]}]}",
			`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: operator},
  roleRef: {kind: Role, name: `+role+`}, subjects: [{kind: ServiceAccount, name: operator, namespace: $NS}]}`)
	}
	w.apply(access("old", "pods"))
	p := w.apply(access("new", "secrets"))
	w.wantList("changes", actions(p), "create Role/new", "recreate RoleBinding/operator", "delete Role/old")
	wantText(t, finding(t, p, check.Permissions, check.Warn).Message, "secrets")
	w.wantField("rolebinding/operator", "{.roleRef.name}", "new")
}

// https://github.com/kubernetes-sigs/lws/issues/880
func TestReport7DroppedCRDIsRetained(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(operator, gadgets))
	w.createGadget()
	v2 := w.file(operator)
	w.wantList("changes", actions(w.apply(v2)), "retain CustomResourceDefinition/gadgets.$NS.example.com")
	w.wantField(oneGadget, "{.spec.size}", "1")
	w.wantIdle(applyCommand(v2)...)
}

const (
	placeholderConversion = `  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig: {service: {name: hook, namespace: $NS}, caBundle: Cg==}
  versions:`
	conversionBundle = "{.spec.conversion.webhook.clientConfig.caBundle}"
)

func (w *world) someBundle() string {
	pem := w.Config.CAData
	if len(pem) == 0 {
		pem, _ = os.ReadFile(w.Config.CAFile)
	}
	return base64.StdEncoding.EncodeToString(pem)
}

// injectBundle does what cert-manager's injector does.
func (w *world) injectBundle() string {
	w.kubectl("patch", gadgetCRD, "--type=merge", "--field-manager=injector", "-p",
		`{"spec":{"conversion":{"webhook":{"clientConfig":{"caBundle":"`+w.someBundle()+`"}}}}}`)
	return w.someBundle()
}

// https://github.com/kubernetes-sigs/cluster-api-operator/issues/707
func TestReport9PlaceholderBundle(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v1 := replace(gadgets, "  versions:", placeholderConversion)
	w.apply(w.file(v1))
	bundle := w.injectBundle()
	w.wantIdle(applyCommand(w.file(v1))...)
	w.wantList("edits", outcomes(w.apply(w.file(replace(v1, "A gadget.", "Reworded.")))))
	w.wantField(gadgetCRD, conversionBundle, bundle)
}

// https://github.com/kubernetes/kubernetes/issues/108081
func TestReport10DroppedConversionTakesItsBundle(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(replace(gadgets, "  versions:", placeholderConversion)))
	w.injectBundle()
	w.apply(w.file(gadgets))
	w.wantField(gadgetCRD, "{.spec.conversion}", `{"strategy":"None"}`)
}

// https://github.com/knative/operator/issues/2283
func TestReport11AggregatedRules(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const role = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS, labels: {v: one}},
  aggregationRule: {clusterRoleSelectors: [{matchLabels: {to: $NS}}]}, rules: []}`
	w.create(role)
	w.kubectl("patch", "clusterrole/$NS", "--field-manager=clusterrole-aggregation-controller", "-p", `{"rules":[{"apiGroups":[""],"resources":["pods"],"verbs":["get"]}]}`)
	w.wantList("edits", outcomes(w.apply(w.file(replace(role, "one", "two")))))
	w.wantField("clusterrole/$NS", "{.metadata.labels.v} {.rules[0].resources}", `two ["pods"]`)
}

// https://github.com/RamenDR/ramen/issues/1284
func TestReport12DroppedWebhookGoesFirst(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	server := sandboxtest.NewAdmissionWebhook(t, func(*admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
		return admissionv1.AdmissionResponse{Allowed: true}
	})
	v1 := w.create(gadgets, operator, gadgetWebhook(server))
	server.Stop()

	watched, proxy := w.proxied(nil)
	watched.apply(w.file(gadgets, operatorAt("2.0.0")), "--base", v1)
	first := func(resource string) int {
		return slices.IndexFunc(proxy.Writes(), func(r sandboxtest.Request) bool { return strings.Contains(r.Path, resource) })
	}
	if hook := first("validatingwebhookconfigurations"); hook < 0 || hook > first("deployments") {
		t.Errorf("the webhook did not go before its server changed: %v", proxy.Writes())
	}
	sandboxtest.Eventually(t, func() error {
		_, err := w.TryKubectl(t, w.expand(gadget), "-n", w.ns, "create", "-f", "-")
		return err
	})
}

func gadgetWebhook(server *sandboxtest.Webhook) string {
	return `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: $NS}
webhooks:
- name: gadgets.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {url: "` + server.URL + `", caBundle: ` + base64.StdEncoding.EncodeToString(server.CABundle) + `}
  rules: [{apiGroups: [$NS.example.com], apiVersions: ["*"], resources: [gadgets], operations: ["*"]}]
`
}

// https://github.com/GoogleCloudPlatform/prometheus-engine/pull/258
func TestReport14MovedPort(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const service = "{apiVersion: v1, kind: Service, metadata: {name: hook}, spec: {ports: [{name: web, port: 8443}]}}"
	w.create(service)
	address := w.kubectl("get", "service/hook", "-o", "jsonpath={.spec.clusterIP}")
	w.apply(w.file(replace(service, "8443", "443")))
	w.wantField("service/hook", "{.spec.ports[*].port} {.spec.clusterIP}", "443 "+address)
}
