package policy

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/labels"
)

// nodesWith lists the sample nodes that a label selector matches.
func nodesWith(selector string) (nodes []any) {
	parsed, _ := labels.Parse(selector) // The tests use only valid selectors.
	for _, roles := range []string{"infra worker", "infra storage", "control-plane master"} {
		set, fields := labels.Set{}, map[string]any{}
		for role := range strings.FieldsSeq(roles) {
			set[rolePrefix+role], fields[rolePrefix+role] = "", ""
		}
		if parsed.Matches(set) {
			nodes = append(nodes, map[string]any{"metadata": map[string]any{"name": roles, "labels": fields}})
		}
	}
	return nodes
}

func TestOCMsFunctions(t *testing.T) {
	for template, want := range map[string]string{
		`{{ hasNodesWithExactRoles "infra" }} {{ hasNodesWithExactRoles "master" }}`:           "true false",
		`{{ range (getNodesWithExactRoles "infra").items }}{{ .metadata.name }}{{ end }}`:      "infra worker",
		`{{ len (getNodesWithExactRoles "master" "control-plane").items }}`:                    "1",
		`{{ lookupClusterClaim "region" }}-{{ lookupClusterClaim "absent" | default "none" }}`: "north-none",
		`{{ "fast" | base64enc }} {{ "ZmFzdA==" | base64dec }}`:                                "ZmFzdA== fast",
		`{{ (fromYaml "size: 20000000").size }} {{ eq (fromYAML "a: 1").a 1 }}`:                "20000000 true",
		`{{ dict "a" 1 | toYaml }} {{ list 1 | toJSON | fromJSON | mustToRawJSON }}`:           "a: 1 [1]",
		`v{{ "4" | toInt }}`: "v4",
	} {
		p, err := decode(t, OCM, "", "subscription: {name: a, channel: '"+template+"'}")
		if err != nil || p.Spec.Subscription.Channel != want {
			t.Errorf("%s: got %q, %v; want %q", template, p.Spec.Subscription.Channel, err, want)
		}
	}
}

func TestTemplatesThatYieldOtherTypes(t *testing.T) {
	p, err := decode(t, OCM, "", `
  operatorGroup: {name: g, staticProvidedAPIs: '{{ "True" | toBool }}'},
  subscription: {name: a, config: {
    tolerations: [{tolerationSeconds: '{{ "86400000" | toInt }}'}],
    nodeSelector: '{{ copyConfigMapData "ns" "labels" }}',
    env: [{name: A, value: "top:\n  {{ dict \"a\" 1 \"b\" 2 | toYaml | autoindent }}\n"}]}}`)
	if err != nil {
		t.Fatal(err)
	}
	config := p.Spec.Subscription.Config
	got := []any{
		*p.Spec.OperatorGroup.StaticProvidedAPIs, *config.Tolerations[0].TolerationSeconds, config.NodeSelector,
		config.Env[0].Value,
	}
	want := []any{true, int64(86400000), map[string]string{"zone": "a", "ssd": "true"}, "top:\n  a: 1\n  b: 2\n"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestOCMsFieldNamesMayHaveAnyCase(t *testing.T) {
	const spec = `subscription: {name: a, startingCsv: a.v1, config: {NodeSelector: {Zone: b}}},
  operatorGroup: {name: g, targetnamespaces: [c]}`
	p, err := decode(t, OCM, "", spec)
	if err != nil || p.Rules.StartingCSV != "a.v1" || p.Spec.Subscription.Config.NodeSelector["Zone"] != "b" ||
		len(p.Spec.OperatorGroup.TargetNamespaces) != 1 {
		t.Errorf("got %+v, %v", p.Spec, err)
	}
	for field, want := range map[string]string{
		"installplanapproval: Manual": "installPlanApproval: must not be set",
		"startingVersion: a.v1":       `unknown field "spec.subscription.startingVersion"`,
	} {
		if _, err := decode(t, OCM, "", "subscription: {name: a, "+field+"}"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", field, err, want)
		}
	}
}
