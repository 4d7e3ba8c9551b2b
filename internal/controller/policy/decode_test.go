package policy

import (
	"context"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/kube"
)

func lookup(_ context.Context, q Query) (map[string]any, error) {
	return map[string]map[string]any{
		"ConfigMap/settings":  {"data": map[string]any{"channel": "fast", "list": `["a", "b"]`, "empty": "[]", "number": "4.10"}},
		"ClusterClaim/region": {"spec": map[string]any{"value": "north"}},
		"ConfigMap/labels":    {"data": map[string]any{"zone": "a", "ssd": "true"}},
		"Node/":               {"items": nodesWith(q.Labels)},
		"Secret/settings":     {"data": map[string]any{"password": "c2VjcmV0"}},
	}[q.Kind.Kind+"/"+q.Name], nil
}

func decode(t testing.TB, group Group, metadata, spec string) (*Policy, error) {
	t.Helper()
	o := &kube.Object{}
	if err := yaml.Unmarshal([]byte("metadata: {"+metadata+"}\nspec: {"+spec+"}"), &o.Object); err != nil {
		t.Fatal(err)
	}
	o.SetGroupVersionKind(group.Kind())
	return Decode(t.Context(), o, lookup)
}

func TestTemplates(t *testing.T) {
	for template, want := range map[string]string{
		`{{ fromConfigMap "ns" "settings" "channel" | upper }}`:                                 "FAST",
		`{{ fromConfigMap "ns" "settings" "number" }}`:                                          "4.10",
		`{{ dict "d" 4 "c" 3 "b" 2 "a" 1 | keys | join "" }}`:                                   "abcd",
		`{{ dict "d" 4 "c" 3 "b" 2 "a" 1 | values | join "" }}`:                                 "1234",
		`stable-{{ fromClusterClaim "region" }}`:                                                "stable-north",
		`{{ (lookup "v1" "ConfigMap" "ns" "settings").data.channel }}`:                          "fast",
		`{{ (lookup "v1" "ConfigMap" "ns" "absent").data.channel | default "slow" }}`:           "slow",
		`{{ if eq "x" (lookup "v1" "ConfigMap" "ns" "absent").data.key }}a{{ else }}b{{ end }}`: "b",
	} {
		p, err := decode(t, OCM, "", "subscription: {name: a, channel: '"+template+"'}")
		if err != nil || p.Spec.Subscription.Channel != want || !p.Templated {
			t.Errorf("%s: got %q, %v; want %q", template, p.Spec.Subscription.Channel, err, want)
		}
	}
}

func TestTemplatesThatAreRefused(t *testing.T) {
	for template, want := range map[string]string{
		`{{ fromSecret "ns" "settings" "password" }}`:            "cannot read Secrets",
		`{{ lookup "v1" "Secret" "ns" "settings" }}`:             "cannot read Secrets",
		`{{ lookup "/v1" "secret" "ns" "" }}`:                    "cannot read Secrets",
		`{{ copySecretData "ns" "settings" }}`:                   "cannot read Secrets",
		`{{ copyConfigMapData "ns" "absent" }}`:                  "does not exist",
		`{{ hasNodesWithExactRoles " " }}`:                       "at least one role",
		`{{ env "HOME" }}`:                                       "not defined",
		`{{ now }}`:                                              "not defined",
		`{{ randInt 0 9 }}`:                                      "not defined",
		`{{hub .ManagedClusterName hub}}`:                        "hub",
		`{{ fromConfigMap "ns" "absent" "channel" }}`:            "ConfigMap/ns/absent does not exist",
		`{{ (lookup "v1" "ConfigMap" "ns" "absent").data.x }}`:   "does not exist",
		`{{ range 1000000 }}many{{ end }}`:                       "more than 256 KiB",
		`{{ fromConfigMap "ns" "settings" "list" | toLiteral }}`: "expected string",
	} {
		p, err := decode(t, OCM, "", "subscription: {name: a, channel: '"+template+"'}")
		if !IsInvalid(err) || !p.Rules.Invalid || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "spec.subscription.channel: ") {
			t.Errorf("%s: got %v, want %q", template, err, want)
		}
	}
}

func TestTemplatesRunOnlyInOCMsGroup(t *testing.T) {
	const text = `{{ "fast" }}`
	for group, metadata := range map[Group]string{Native: "", OCM: "annotations: {" + disableTemplatesAnnotation + ": 'true'}"} {
		if p, err := decode(t, group, metadata, "subscription: {name: a, channel: '"+text+"'}"); err != nil || p.Spec.Subscription.Channel != text {
			t.Errorf("%s: got %q, %v", group, p.Spec.Subscription.Channel, err)
		}
	}
}

func TestVersionsTemplateThatYieldsNothingAllowsNothing(t *testing.T) {
	for template, want := range map[string][]string{
		`{{ fromConfigMap "ns" "settings" "list" | toLiteral }}`:    {"a", "b"},
		`{{ fromConfigMap "ns" "settings" "empty" | toLiteral }}`:   {""},
		`{{ fromConfigMap "ns" "settings" "missing" | toLiteral }}`: {""},
		`{{ if false }}a{{ end }}`:                                  {""},
	} {
		p, err := decode(t, OCM, "", "remediationAction: enforce, subscription: {name: a}, versions: ['"+template+"']")
		if diff := cmp.Diff(want, p.Spec.Versions); err != nil || diff != "" || p.Rules.Allows("c", "1.0.0") || p.Rules.Unconditional() {
			t.Errorf("%s: error %v, versions %s", template, err, diff)
		}
	}
}

func TestBadQuantityNamesItsFieldAndKeepsThePackage(t *testing.T) {
	p, err := decode(t, OCM, "", "subscription: {name: a, namespace: b, config: {resources: {limits: {memory: 1GB}}}}")
	if !IsInvalid(err) || !strings.HasPrefix(err.Error(), "spec.subscription.config: ") || p.Label() != "a.b" {
		t.Errorf("got %v for the operator %q", err, p.Label())
	}
}

func TestChecksMode(t *testing.T) {
	for _, test := range []struct {
		group            Group
		annotation, want string
	}{
		{Native, "", "enforce"}, {Native, "off", "enforce"}, {OCM, "", "warn"}, {OCM, "Enforce", "enforce"}, {OCM, "off", "off"}, {OCM, "strict", "invalid"},
	} {
		p, err := decode(t, test.group, "annotations: {"+ChecksAnnotation+": '"+test.annotation+"'}", "subscription: {name: a}")
		got := string(p.Rules.Checks)
		if err != nil {
			got = "invalid"
		}
		if got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestLabelFitsAsOLMsDoes(t *testing.T) {
	pkg := strings.Repeat("p", 60)
	if p, _ := decode(t, Native, "", "subscription: {name: "+pkg+", namespace: a-bc}"); p.Label() != pkg+".a" {
		t.Errorf("got %s", p.Label())
	}
}
