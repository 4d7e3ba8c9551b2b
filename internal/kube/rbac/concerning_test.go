package rbac

import (
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/kube"
)

func TestConcerningKeepsWhatCanGrantAPermission(t *testing.T) {
	parse := func(lines string) (objects []*kube.Object) {
		for line := range strings.Lines(strings.TrimSpace(lines)) {
			o := &kube.Object{}
			if err := yaml.Unmarshal([]byte("{apiVersion: rbac.authorization.k8s.io/v1, "+line+"}"), &o.Object); err != nil {
				t.Fatal(err)
			}
			objects = append(objects, o)
		}
		return objects
	}
	cluster := parse(`
kind: ClusterRole, metadata: {name: plain}
kind: ClusterRole, metadata: {name: public}
kind: ClusterRole, metadata: {name: sum}, aggregationRule: {}
kind: Role, metadata: {name: local, namespace: a}
kind: Role, metadata: {name: unused, namespace: a}
kind: RoleBinding, metadata: {name: here, namespace: a}, roleRef: {name: local}, subjects: [{kind: ServiceAccount, name: op}]
kind: RoleBinding, metadata: {name: there, namespace: b}, roleRef: {name: sum}, subjects: [{kind: ServiceAccount, name: op}]
kind: ClusterRoleBinding, metadata: {name: all}, roleRef: {name: public}, subjects: [{kind: Group, name: "system:authenticated"}]
kind: ClusterRoleBinding, metadata: {name: user}, roleRef: {name: public}, subjects: [{kind: User, name: "system:serviceaccount:a:op"}]
kind: ClusterRoleBinding, metadata: {name: team}, roleRef: {name: sum}, subjects: [{kind: Group, name: team}]`)
	for _, test := range []struct{ role, want string }{
		{role: "plain", want: "plain public local here all user"},
		{role: "absent", want: "public local here all user"},
		{role: "sum", want: "plain public sum local here all user"},
	} {
		own := parse(`kind: ClusterRoleBinding, metadata: {name: own}, roleRef: {name: ` + test.role +
			`}, subjects: [{kind: ServiceAccount, name: op, namespace: a}]`)
		var got []string
		for _, o := range Concerning(own, cluster) {
			got = append(got, o.GetName())
		}
		if !slices.Equal(got, strings.Fields(test.want)) {
			t.Errorf("bound to %s: got %v, want %s", test.role, got, test.want)
		}
	}
}
