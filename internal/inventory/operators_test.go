package inventory

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

// installed is an operator for a test. Without a version it has no Deployment.
type installed struct {
	marks, version string
	crds           []string
	// crdMarks replaces marks on the CRDs.
	crdMarks string
	// mayWatch replaces crds in the operator's role.
	mayWatch []string
}

func TestOperatorsAreToldApart(t *testing.T) {
	t.Parallel()
	const (
		flux      = "labels: {kustomize.toolkit.fluxcd.io/name: apps}"
		extension = "labels: {olm.operatorframework.io/owner-name: shop}"
	)
	helm := func(namespace string) string {
		return "annotations: {meta.helm.sh/release-name: op, meta.helm.sh/release-namespace: " + namespace + "}"
	}
	belts, cogs, pulleys := []string{"belts.a.io"}, []string{"cogs.b.io"}, []string{"pulleys.a.io"}
	for name, c := range map[string]struct {
		operators []installed
		want      []string
	}{
		"two in one Kustomization": {
			operators: []installed{
				{marks: flux, version: "1.0.0", crds: belts}, {marks: flux, version: "2.0.0", crds: cogs},
			},
			want: []string{"apps Flux 1.0.0 belts.a.io", "apps Flux 2.0.0 cogs.b.io"},
		},
		"two in one API group": {
			operators: []installed{
				{marks: flux, version: "1.0.0", crds: belts}, {marks: flux, version: "2.0.0", crds: pulleys},
			},
			want: []string{"apps Flux 1.0.0 belts.a.io", "apps Flux 2.0.0 pulleys.a.io"},
		},
		"one with two API groups": {
			operators: []installed{{marks: flux, version: "1.0.0", crds: []string{"belts.a.io", "cogs.b.io"}}},
			want:      []string{"apps Flux 1.0.0 belts.a.io cogs.b.io"},
		},
		"CRDs alone beside an operator": {
			operators: []installed{{marks: flux, crds: belts}, {marks: flux, version: "2.0.0", crds: cogs}},
			want:      []string{"apps Flux  belts.a.io", "apps Flux 2.0.0 cogs.b.io"},
		},
		"a chart with CRDs that nothing watches": {
			operators: []installed{{marks: helm("a"), crds: belts}, {marks: helm("a"), version: "2.0.0", crds: cogs}},
			want:      []string{"op Helm 2.0.0 belts.a.io cogs.b.io"},
		},
		"a rollback has left a newer CRD": {
			operators: []installed{
				{marks: helm("a") + ", labels: {app.kubernetes.io/version: 2.0.0}", crds: belts},
				{marks: helm("a"), version: "1.0.0", crds: cogs},
			},
			want: []string{"op Helm 1.0.0 belts.a.io cogs.b.io"},
		},
		"CRDs of two versions, and no workload in sight": {
			operators: []installed{
				{marks: helm("a") + ", labels: {app.kubernetes.io/version: 1.0.0}", crds: belts},
				{marks: helm("a") + ", labels: {app.kubernetes.io/version: 2.0.0}", crds: cogs},
			},
			want: []string{"op Helm 1.0.0 belts.a.io cogs.b.io"},
		},
		"Helm releases of one name": {
			operators: []installed{{marks: helm("a"), crds: belts}, {marks: helm("b"), version: "2.0.0", crds: cogs}},
			want:      []string{"op Helm  belts.a.io", "op Helm 2.0.0 cogs.b.io"},
		},
		"CRDs in a release of their own": {
			operators: []installed{{marks: helm("a"), crdMarks: helm("crds"), version: "2.0.0", crds: belts}},
			want:      []string{"op Helm 2.0.0 belts.a.io"},
		},
		"a chart whose role names no CRD, beside a program that watches them": {
			operators: []installed{
				{marks: helm("a"), version: "2.0.0", crds: belts, mayWatch: []string{"*.*"}},
				{marks: flux, version: "9.0.0", mayWatch: belts},
			},
			want: []string{"op Helm 2.0.0 belts.a.io"},
		},
		"a crds/ folder of which half is watched": {
			operators: []installed{{
				marks: helm("a"), crdMarks: "managedFields: [{manager: helm}]", version: "2.0.0",
				crds: []string{"belts.a.io", "pulleys.a.io"}, mayWatch: belts,
			}},
			want: []string{"op Helm 2.0.0 belts.a.io pulleys.a.io"},
		},
		"a package with two Deployments": {
			operators: []installed{
				{marks: extension, version: "1.0.0", crds: belts}, {marks: extension, version: "1.0.0", crds: cogs},
			},
			want: []string{"shop OLM v1 1.0.0 belts.a.io cogs.b.io"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			found, crds := tracesOf(t, c.operators)
			for _, o := range found.operators(crds) {
				row := []string{o.name, o.installer, o.version}
				for _, crd := range o.crds {
					row = append(row, crd.GetName())
				}
				got = append(got, strings.Join(row, " "))
			}
			expect.Equal(t, got, c.want)
		})
	}
}

func tracesOf(t *testing.T, operators []installed) (_ clues, crds []*kube.Object) {
	object := func(format string, args ...any) *kube.Object {
		return checktest.Object(t, fmt.Sprintf(format, args...))
	}
	var deployments, access []*kube.Object
	for i, o := range operators {
		var rules []string
		for _, name := range o.crds {
			plural, group, _ := strings.Cut(name, ".")
			crds = append(crds, object(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
				metadata: {name: %s, %s}, spec: {group: %s, names: {plural: %s, kind: %[4]s}}}`,
				name, cmp.Or(o.crdMarks, o.marks), group, plural))
		}
		if o.mayWatch == nil {
			o.mayWatch = o.crds
		}
		for _, name := range o.mayWatch {
			plural, group, _ := strings.Cut(name, ".")
			rules = append(rules, fmt.Sprintf("{apiGroups: [%q], resources: [%q], verbs: [watch]}", group, plural))
		}
		if o.version == "" {
			continue
		}
		deployments = append(deployments, object(`{apiVersion: apps/v1, kind: Deployment,
			metadata: {name: op%d, namespace: ops, %s},
			spec: {template: {spec: {serviceAccountName: op%[1]d, containers: [{name: op, image: 'op:%[3]s'}]}}}}`,
			i, o.marks, o.version))
		access = append(access,
			object("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: op%d}, rules: [%s]}",
				i, strings.Join(rules, ", ")),
			object(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: op%d},
				roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: op%[1]d},
				subjects: [{kind: ServiceAccount, name: op%[1]d, namespace: ops}]}`, i))
	}
	return newClues(nil, deployments, access), crds
}
