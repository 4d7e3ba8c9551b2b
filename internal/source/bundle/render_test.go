package bundle

import (
	"slices"
	"strings"
	"testing"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestRenderForAllNamespaces(t *testing.T) {
	r := rendered(t, Options{})
	expect.Equal(t, r.Release.Version, "1.0.0")
	expect.Equal(t, ids(r.Release.Objects), []string{
		"CustomResourceDefinition/gadgets.example.com", "ServiceAccount/ops/gadget", "ClusterRole/ops.gadget", "ClusterRoleBinding/ops.gadget",
		"Service/ops/gadget-operator-service", "Secret/ops/gadget-operator-service-cert",
		"ValidatingWebhookConfiguration/validate.gadgets.example.com", "Deployment/ops/gadget.operator",
	})
	wantYAML(t, find(t, r, kube.ServiceAccount).Object["imagePullSecrets"], "[{name: registry}]")
	wantYAML(t, find(t, r, kube.ClusterRole).Object["rules"], `
- {apiGroups: [example.com], resources: [gadgets], verbs: [list]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [update]}
- {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}`)
	wantYAML(t, find(t, r, kube.Service).Object["spec"], `{selector: {app: gadget}, ports: [{name: "443", port: 443, targetPort: 9443, protocol: TCP}]}`)
	crd := find(t, r, kube.CRD)
	expect.Equal(t, crd.GetAnnotations(), map[string]string{kube.CertificateAnnotation: "gadget-operator-service-cert"})
	wantYAML(t, kube.Map(crd.Object, "spec", "conversion"), `
strategy: Webhook
webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: ops, name: gadget-operator-service, port: 443, path: /}}}`)
	wantYAML(t, kube.PodTemplates(WithoutKeys(find(t, r, kube.Deployment)))[0], `
metadata:
  labels: {app: gadget}
  annotations: {capabilities: Basic Install, team: template, olm.targetNamespaces: "", olm.operatorNamespace: ops}
spec:
  serviceAccountName: gadget
  containers:
    - name: manager
      image: example.com/gadget:1.0.0
      env: [{name: LEVEL, value: info}]
      volumeMounts:
        - {name: webhook-cert, mountPath: /tmp/k8s-webhook-server/serving-certs, readOnly: true}
        - {name: apiservice-cert, mountPath: /apiserver.local.config/certificates, readOnly: true}
  volumes:
    - {name: webhook-cert, secret: {secretName: gadget-operator-service-cert, items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]}}
    - {name: apiservice-cert, secret: {secretName: gadget-operator-service-cert, items: [{key: tls.crt, path: apiserver.crt}, {key: tls.key, path: apiserver.key}]}}`)
	if len(r.Notes) != 1 || !strings.Contains(r.Notes[0], "OPERATOR_CONDITION_NAME") {
		t.Errorf("notes %q", r.Notes)
	}
}

func TestInstallModes(t *testing.T) {
	for _, c := range []struct{ modes, watch, targets, roles, refused string }{
		{modes: "AllNamespaces OwnNamespace"},
		{modes: "OwnNamespace", targets: "ops", roles: "ops"},
		{modes: "AllNamespaces SingleNamespace", watch: "a a", targets: "a", roles: "a ops"},
		{modes: "MultiNamespace", watch: "b a", targets: "a,b", roles: "a b ops"},
		{modes: "MultiNamespace OwnNamespace", watch: "ops a", targets: "a,ops", roles: "a ops"},
		{modes: "MultiNamespace", watch: "ops a", refused: "mode OwnNamespace"},
		{modes: "SingleNamespace", refused: "mode OwnNamespace"},
		{modes: "SingleNamespace", watch: "a b", refused: "mode MultiNamespace"},
		{modes: "AllNamespaces", watch: "a", refused: "mode SingleNamespace"},
		{modes: "SingleNamespace", watch: "No_Name", refused: "not a namespace"},
	} {
		t.Run(c.modes+" watching "+c.watch, func(t *testing.T) {
			b, err := gadget(t, withModes(strings.Fields(c.modes)...)...)
			expect.NoError(t, err)
			r, err := Render(b, Options{Namespace: "ops", WatchNamespaces: strings.Fields(c.watch)})
			if c.refused != "" {
				expect.Error(t, err, c.refused)
				return
			}
			expect.NoError(t, err)
			var roles, selected []string
			for _, o := range r.Release.Only(func(o *kube.Object) bool { return kube.TypeOf(o) == kube.Role }).Objects {
				roles = append(roles, o.GetNamespace())
			}
			for _, e := range kube.Maps(kube.Maps(find(t, r, kube.ValidatingWebhooks).Object, "webhooks")[0], "namespaceSelector", "matchExpressions") {
				for _, value := range kube.Field[[]any](e, "values") {
					selected = append(selected, value.(string))
				}
			}
			expect.Equal(t, strings.Join(roles, " "), c.roles)
			expect.Equal(t, strings.Join(selected, ","), c.targets)
			expect.Equal(t, annotationsOf(kube.PodTemplates(find(t, r, kube.Deployment))[0])["olm.targetNamespaces"], c.targets)
		})
	}
}

func TestAccessKeepsItsNamesBetweenVersions(t *testing.T) {
	for _, version := range []string{"1.0.0", "2.0.0"} {
		csv, err := manifest.Decode("csv", strings.NewReader(`
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {name: gadget.v`+version+`}
spec: {install: {spec: {permissions: [
  {serviceAccountName: a, rules: [{verbs: [get], resources: [v`+version+`]}]},
  {serviceAccountName: a, rules: [{verbs: [list]}]},
  {rules: [{verbs: [get]}]}]}}}`))
		expect.NoError(t, err)
		rendered, err := RenderUnderOLM(csv[0], "ops", []string{"ops"}, nil)
		expect.NoError(t, err)
		objects := rendered.Objects
		expect.Equal(t, ids(objects), []string{
			"ServiceAccount/ops/a", "Role/ops/ops.a", "RoleBinding/ops/ops.a", "Role/ops/ops.default.gadget", "RoleBinding/ops/ops.default.gadget",
		})
		expect.Equal(t, len(kube.Maps(objects[1].Object, "rules")), 2)
	}
}

func TestSubscriptionConfig(t *testing.T) {
	var config operatorsv1alpha1.SubscriptionConfig
	expect.NoError(t, utilyaml.Unmarshal([]byte(`
env: [{name: LEVEL, value: debug}, {name: PROXY, value: p}]
envFrom: [{configMapRef: {name: c}}]
resources: {limits: {memory: 1Gi}}
nodeSelector: {zone: a}
tolerations: [{key: old, operator: Exists}, {key: new, operator: Exists}]
volumes: [{name: extra, emptyDir: {}}]
volumeMounts: [{name: extra, mountPath: /extra}]
affinity: {podAffinity: {}}
annotations: {team: config, cost: x}`), &config))
	r := rendered(t, Options{Config: &config}, "                containers:", `                tolerations: [{key: old, operator: Exists}]
                affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: []},
                  nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: []}}
                containers:`)
	deployment := find(t, r, kube.Deployment)
	template, container := kube.PodTemplates(deployment)[0], kube.Containers(deployment)[0]
	pod := kube.Map(template, "spec")
	wantYAML(t, []any{
		container["env"], container["envFrom"], container["resources"], kube.Maps(container, "volumeMounts")[2],
		pod["nodeSelector"], pod["tolerations"], kube.Maps(pod, "volumes")[2], pod["affinity"],
		annotationsOf(template)["team"], annotationsOf(template)["cost"], annotationsOf(deployment.Object),
	}, `
- [{name: LEVEL, value: debug}, {name: PROXY, value: p}]
- [{configMapRef: {name: c}}]
- {limits: {memory: 1Gi}}
- {name: extra, mountPath: /extra}
- {zone: a}
- [{key: old, operator: Exists}, {key: new, operator: Exists}]
- {name: extra, emptyDir: {}}
- {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: []}}
- template
- x
- {team: config, cost: x}`)
}

func TestRenderLeavesTheBundleAlone(t *testing.T) {
	b, err := gadget(t)
	expect.NoError(t, err)
	var digests []string
	for _, namespace := range []string{"a", "b", "a"} {
		r, err := Render(b, Options{Namespace: namespace})
		expect.NoError(t, err)
		digests = append(digests, r.Release.Digest())
	}
	if digests[0] != digests[2] || digests[0] == digests[1] {
		t.Errorf("digests %q", digests)
	}
	if slices.ContainsFunc(b.objects, func(o *kube.Object) bool { return kube.Map(o.Object, "spec", "conversion") != nil }) {
		t.Error("the bundle's CRD was changed")
	}
}
