package plan

import (
	"fmt"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/source"
)

func TestOwnWebhookThatIsDown(t *testing.T) {
	t.Parallel()
	const (
		hooks = "{apiVersion: admissionregistration.k8s.io/v1, kind: %sWebhookConfiguration, metadata: {name: %[1]s}, " +
			"webhooks: [{name: %[1]s, failurePolicy: Fail, clientConfig: {service: {namespace: ns, name: s}}}]}"
		service  = "{apiVersion: v1, kind: Service, metadata: {namespace: ns, name: s}, spec: {selector: {app: wrong}}}"
		workload = "{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: ns, name: w}, spec: {replicas: 1}}"
		settings = "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: ns, name: c}, data: {port: typo}}"
		role     = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: r}, " +
			"rules: [{apiGroups: [apps], resources: [deployments], verbs: [get]}]}"
	)
	installed := []string{fmt.Sprintf(hooks, "Mutating"), fmt.Sprintf(hooks, "Validating"), service, workload, settings, role}
	for name, test := range map[string]struct {
		replace     []string
		dead        string
		wantOrder   string
		wantBlocked bool
	}{
		"every webhook of the server is relaxed first": {
			replace: []string{"Fail", "Ignore"}, dead: "Mutating", wantOrder: "[Mutating Validating w]",
		},
		"webhooks that answer are written last": {replace: []string{"Fail", "Ignore"}, wantOrder: "[w Mutating Validating]"},
		"the plan changes nothing about it":     {dead: "Mutating", wantOrder: "[w]", wantBlocked: true},
		"the plan corrects its Service":         {replace: []string{"wrong", "right"}, dead: "Mutating", wantOrder: "[s w]"},
		"the plan corrects a ConfigMap":         {replace: []string{"typo", "https"}, dead: "Mutating", wantOrder: "[c w]"},
		"the plan adds a permission":            {replace: []string{"[get]", "[get, list]"}, dead: "Mutating", wantOrder: "[r w]"},
		"the webhook is someone else's":         {dead: "other", wantOrder: "[w]"},
	} {
		base := checktest.Objects(t, installed...)
		in := Input{
			Installation: "op", Operation: Upgrade, APIs: kube.Assume(base), Options: Options{NoWait: true},
			Past: Past{Base: &source.Release{Objects: base}}, Live: map[kube.ID]*kube.Object{},
		}
		changes := strings.NewReplacer(append(test.replace, "replicas: 1", "replicas: 2")...)
		for i, o := range base {
			in.Live[kube.IDOf(o)] = merge.Labelled(o, "op")
			in.Release.Objects = append(in.Release.Objects, checktest.Object(t, changes.Replace(installed[i])))
		}
		p := NewDraft(in).Finish(Evidence{DryRuns: map[kube.ID]DryRun{kube.IDOf(base[3]): {DeadWebhook: test.dead}}})
		var order []string
		for _, step := range p.Steps {
			for _, id := range step.Objects {
				order = append(order, id.Name)
			}
		}
		if fmt.Sprint(order) != test.wantOrder || p.Blocked != test.wantBlocked {
			t.Errorf("%s: order %v and blocked %t, want %s and %t", name, order, p.Blocked, test.wantOrder, test.wantBlocked)
		}
	}
}
