package check_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/checktest"
)

func TestPermissionGrowth(t *testing.T) {
	t.Parallel()
	const account = "{kind: ServiceAccount, namespace: ops, name: operator}"
	object := func(kind, metadata, rest string) string {
		return fmt.Sprintf("{apiVersion: rbac.authorization.k8s.io/v1, kind: %s, metadata: {%s}, %s}", kind, metadata, rest)
	}
	rule := func(verbs, resources string) string {
		return fmt.Sprintf("rules: [{apiGroups: [''], verbs: [%s], resources: [%s]}]", verbs, resources)
	}
	bind := func(role, subject string) string {
		return object("ClusterRoleBinding", "name: "+role, "roleRef: {kind: ClusterRole, name: "+role+"}, subjects: ["+subject+"]")
	}
	everywhere := func(role, rules string) []string {
		return []string{object("ClusterRole", "name: "+role, rules), bind(role, account)}
	}
	inOps := func(rules string) []string {
		return []string{
			object("Role", "namespace: ops, name: r", rules),
			object("RoleBinding", "namespace: ops, name: r", "roleRef: {kind: Role, name: r}, subjects: [{kind: ServiceAccount, name: operator}]"),
		}
	}
	csv := func(name, rules string) []string {
		return []string{fmt.Sprintf(`{apiVersion: operators.coreos.com/v1alpha1, kind: ClusterServiceVersion, metadata: {namespace: ops, name: %s},
  spec: {install: {spec: {permissions: [{serviceAccountName: operator, %s}]}}}}`, name, rules)}
	}
	aggregated := func(role, label string) string {
		return object("ClusterRole", role, "aggregationRule: {clusterRoleSelectors: [{matchLabels: {into: "+label+"}}]}")
	}
	const serviceAccount = "{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: ops, name: operator}}"
	pods := rule("get", "pods")
	for name, test := range map[string]struct{ before, after, others, want []string }{
		"a renamed role":                    {before: everywhere("old", pods), after: everywhere("new", pods)},
		"a wildcard spelt out":              {before: everywhere("r", rule("'*'", "pods")), after: everywhere("r", rule("get, delete", "pods"))},
		"from the cluster to one namespace": {before: everywhere("r", pods), after: inOps(pods)},
		"from one namespace to the cluster": {before: inOps(pods), after: everywhere("r", pods), want: []string{"get on pods (cluster-wide)"}},
		"from one name to all": {
			before: inOps("rules: [{apiGroups: [''], verbs: [get], resources: [secrets], resourceNames: [own]}]"), after: inOps(rule("get", "secrets")),
			want: []string{"sensitive: get on secrets (in ops)"},
		},
		"the sensitive come first": {
			before: everywhere("r", pods), after: everywhere("r", rule("get, create", "configmaps, events, pods, pods/exec")),
			want: []string{"sensitive: create, get on pods/exec (cluster-wide)", "create on pods (cluster-wide)", "create, get on configmaps, events (cluster-wide)"},
		},
		"held already through another's binding": {after: inOps(pods), others: everywhere("theirs", pods)},
		"held only through a binding that goes":  {before: everywhere("r", pods), after: inOps(rule("get, list", "pods")), others: everywhere("r", pods), want: []string{"list on pods (in ops)"}},
		"through a group": {
			after: []string{serviceAccount, object("ClusterRole", "name: r", pods), bind("r", "{kind: Group, name: 'system:serviceaccounts:ops'}")},
			want:  []string{"get on pods (cluster-wide)"},
		},
		"through a user name": {
			after: []string{object("ClusterRole", "name: r", pods), bind("r", "{kind: User, name: 'system:serviceaccount:ops:operator'}")},
			want:  []string{"get on pods (cluster-wide)"},
		},
		"through aggregation in a circle": {
			after:  []string{serviceAccount, object("ClusterRole", "name: part, labels: {into: inner}", pods)},
			others: []string{aggregated("name: outer, labels: {into: inner}", "outer"), aggregated("name: inner, labels: {into: outer}", "inner"), bind("outer", account)},
			want:   []string{"get on pods (cluster-wide)"},
		},
		"cluster-admin, without a cluster": {after: []string{bind("cluster-admin", account)}, want: []string{"sensitive: * on *.*, URL * (cluster-wide)"}},
		"an unknown role":                  {after: []string{bind("view", account)}, want: []string{"whatever ClusterRole/view allows (cluster-wide)"}},
		"an unknown role that was bound":   {before: []string{bind("view", account)}, after: []string{bind("view", account)}},
		"in a CSV":                         {before: csv("v1", pods), after: csv("v2", rule("get, bind", "pods")), want: []string{"sensitive: bind on pods (in ops)"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var got []string
			access := check.Access{Before: checktest.Objects(t, test.before...), After: checktest.Objects(t, test.after...), Others: checktest.Objects(t, test.others...)}
			for _, f := range access.Growth() {
				if got = append(got, f.Details...); f.ID != "permissions:ServiceAccount/ops/operator" || f.Severity != check.Warn {
					t.Errorf("got %+v", f)
				}
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAWorkloadThatChangesItsAccount(t *testing.T) {
	t.Parallel()
	const rbac = "apiVersion: rbac.authorization.k8s.io/v1, "
	runs := func(account string) string {
		return "{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: ops, name: operator}, spec: {template: {spec: {" + account + "}}}}"
	}
	grants := func(account, role string) string {
		return fmt.Sprintf("{%skind: ClusterRoleBinding, metadata: {name: %s}, roleRef: {kind: ClusterRole, name: %s}, "+
			"subjects: [{kind: ServiceAccount, namespace: ops, name: %[2]s}]}", rbac, account, role)
	}
	access := check.Access{
		Before: checktest.Objects(t, runs("serviceAccountName: old"), grants("old", "pods")),
		Others: checktest.Objects(t, grants("boss", "cluster-admin"),
			"{"+rbac+"kind: ClusterRole, metadata: {name: pods}, rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]}"),
	}
	powerful := []string{"warn permissions:ServiceAccount/ops/boss:old"}
	for name, test := range map[string]struct{ after, want []string }{
		"to a new one with the same permissions": {after: []string{runs("serviceAccountName: new"), grants("new", "pods")}},
		"to a powerful one that exists":          {after: []string{runs("serviceAccountName: boss")}, want: powerful},
		"by the field's older name":              {after: []string{runs("serviceAccount: boss")}, want: powerful},
	} {
		access.After = checktest.Objects(t, test.after...)
		if diff := cmp.Diff(test.want, checktest.Brief(access.Growth())); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
