package bundle

import (
	"slices"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

// shipping returns the replacement that adds a document to the test bundle's manifests.
func shipping(document string) []string {
	return []string{"[{name: registry}]\n", "[{name: registry}]\n---\n" + document + "\n"}
}

const sample = "{apiVersion: example.com/v1, kind: Secret, metadata: {name: example}, spec: {}}"

func TestWhatOLMIgnoresIsLeftOutAndReported(t *testing.T) {
	for name, c := range map[string]struct {
		pairs      []string
		want       string
		unreadable bool
	}{
		"a field of a container": {
			pairs: []string{"- name: manager", "- serviceAccountName: a\n                    name: manager"},
			want:  "Deployment/ops/gadget.operator has the unknown field spec.template.spec.containers[].serviceAccountName",
		},
		"a field of a schema": {
			pairs: []string{"{type: object}", "{type: object, note: a}"},
			want:  "unknown field spec.versions[].schema.openAPIV3Schema.note",
		},
		"a field of metadata":       {pairs: []string{"{name: gadget,", "{name: gadget, app: a,"}, want: "field metadata.app"},
		"a sample":                  {pairs: shipping(sample), want: "Secret/example is a sample of example.com/v1"},
		"a document without a kind": {pairs: shipping("resources: [a.yaml]"), want: "document 3 (line 18) has no kind"},
		"a broken document":         {pairs: shipping("kind: [a"), want: "objects.yaml: document 3", unreadable: true},
		"broken dependencies":       {pairs: []string{"dependencies:", "dependencies: 3\nx:"}, want: "are not checked"},
		"a missing apiVersion":      {pairs: []string{"apiVersion: v1\n", ""}},
		"a wrong apiVersion":        {pairs: []string{"apiVersion: v1\n", "apiVersion: rbac.authorization.k8s.io/v1\n"}},
		"a field in another case":   {pairs: []string{"imagePullSecrets", "imagepullsecrets"}},
	} {
		t.Run(name, func(t *testing.T) {
			got := rendered(t, Options{}, c.pairs...).Release
			expect.Equal(t, got.Objects, rendered(t, Options{}).Release.Objects)
			matches := func(i source.Ignored) bool { return strings.Contains(i.What, c.want) && i.Unreadable == c.unreadable }
			if len(got.Ignored) > 1 || slices.ContainsFunc(got.Ignored, matches) != (c.want != "") {
				t.Errorf("ignored %+v, want %q", got.Ignored, c.want)
			}
		})
	}
}

func TestFreeFormValuesHaveNoStrayFields(t *testing.T) {
	const schema = "{type: object, default: {a: 1}, additionalProperties: {type: array, items: {enum: [{b: 2}], c: 3}}}"
	r := rendered(t, Options{}, "{type: object}", schema)
	versions := kube.Maps(find(t, r, kube.CRD).Object, "spec", "versions")
	wantYAML(t, kube.Map(versions[0], "schema", "openAPIV3Schema"), strings.Replace(schema, ", c: 3", "", 1))
}

func TestInstalledSampleStays(t *testing.T) {
	id := kube.ID{Group: "example.com", Kind: "Secret", Namespace: "ops", Name: "example"}
	r := rendered(t, Options{Installed: map[kube.ID]*kube.Object{id: {}}}, shipping(sample)...)
	expect.Equal(t, kube.Index(r.Release.Objects)[id] != nil, true)
}

func TestNamesAreLongerOnlyWhenTaken(t *testing.T) {
	// These are the names that existing installations have.
	plain := []string{
		"CustomResourceDefinition/gadgets.example.com", "ServiceAccount/ops/gadget",
		"ClusterRole/ops.gadget", "ClusterRoleBinding/ops.gadget",
		"Service/ops/gadget-operator-service", "Secret/ops/gadget-operator-service-cert",
		"ValidatingWebhookConfiguration/validate.gadgets.example.com", "Deployment/ops/gadget.operator",
	}
	longer := slices.Clone(plain)
	longer[2], longer[3], longer[6] = plain[2]+".gadget", plain[3]+".gadget", plain[6]+".ops.gadget"
	taken := func(all bool) func(kube.ID, string) (bool, error) {
		return func(_ kube.ID, pkg string) (bool, error) { return all && pkg == "gadgets", nil }
	}
	expect.Equal(t, ids(rendered(t, Options{Taken: taken(false)}).Release.Objects), plain)
	second := rendered(t, Options{Taken: taken(true)}).Release.Objects
	expect.Equal(t, ids(second), longer)
	expect.Equal(t, ids(rendered(t, Options{Taken: taken(false), Installed: kube.Index(second)}).Release.Objects), longer)
}

// Revisions store this digest, and a policy takes another one for a bundle that was published again.
func TestDigestIsStable(t *testing.T) {
	b, err := gadget(t)
	expect.NoError(t, err)
	expect.Equal(t, b.Digest(), "418603d6cdf22f2b62c241fb7797d395")
}

func TestOwnedAPIService(t *testing.T) {
	const api = "{group: m.example.com, version: v1, deploymentName: gadget.operator, containerPort: 6443, kind: "
	r := rendered(t, Options{Certificates: secretsOf(source.Rendered{})},
		"  install:", "  apiservicedefinitions: {owned: ["+api+"A}, "+api+"B}]}\n  install:")
	trusted := kube.Field[string](find(t, r, kube.Secret).Object, "data", trustedKey)
	wantYAML(t, find(t, r, kube.APIService).Object["spec"], `{group: m.example.com, version: v1, caBundle: `+trusted+`,
groupPriorityMinimum: 2000, versionPriority: 15, service: {namespace: ops, name: gadget-operator-service, port: 6443}}`)
	wantYAML(t, kube.Map(find(t, r, kube.Service).Object, "spec")["ports"],
		`[{name: "443", port: 443, targetPort: 9443, protocol: TCP}, {name: "6443", port: 6443, targetPort: 6443, protocol: TCP}]`)
	roles := map[string]string{}
	for _, o := range r.Release.Objects {
		if subjects := kube.Maps(o.Object, "subjects"); len(subjects) == 1 && subjects[0]["name"] == "gadget" {
			roles[kube.IDOf(o).String()] = kube.Field[string](o.Object, "roleRef", "name")
		}
	}
	expect.Equal(t, roles, map[string]string{
		"ClusterRoleBinding/ops.gadget":                                   "ops.gadget",
		"ClusterRoleBinding/ops.gadget-operator-service-auth-delegator":   "system:auth-delegator",
		"RoleBinding/kube-system/ops.gadget-operator-service-auth-reader": "extension-apiserver-authentication-reader",
	})
}

func TestImages(t *testing.T) {
	b, err := gadget(t, "  install:", "  relatedImages: [{name: a, image: example.com/related:1}]\n  install:",
		"{name: LEVEL, value: info}", "{name: RELATED_IMAGE_DB, value: postgres}, {name: URL, value: 'http://a.example/b:c'}, "+
			"{name: RELATED_IMAGE_WASM, value: 'oci://example.com/wasm:3'}, "+
			"{name: FLAGS, value: '--proxy=example.com/proxy:2,--label=example.com/key,--peer=db.example:5432'}")
	expect.NoError(t, err)
	expect.Equal(t, b.Images(), []string{
		"example.com/gadget:1.0.0", "example.com/proxy:2", "example.com/related:1", "example.com/wasm:3", "postgres",
	})
}
