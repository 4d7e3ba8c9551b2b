package upgrade

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestOperatorAmong(t *testing.T) {
	object := func(format string, args ...any) *kube.Object {
		o := &kube.Object{}
		expect.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, format, args...), &o.Object))
		return o
	}
	deployment := func(name, image, labels, annotations string) *kube.Object {
		return object(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s, namespace: ns, labels: {%s}}, spec: {template: {
			metadata: {annotations: {%s}}, spec: {containers: [{name: proxy, image: "proxy:1.0.0"}, {name: manager, image: %q}]}}}}`,
			name, labels, annotations, image)
	}
	const former, bundled = "opgrade.dev/installation: former", "olm.targetNamespaces: ''"
	crd := object("{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: c, labels: {%s}}}", former)
	namespace := object("{apiVersion: v1, kind: Namespace, metadata: {name: ns, labels: {%s}}}", former)
	shipped := []*kube.Object{namespace, crd, deployment("new", "op:2.0.0", "", bundled)}

	for name, c := range map[string]struct {
		unmanaged *kube.Object
		noCRD     bool
		want      string
	}{
		"the same name":                  {unmanaged: deployment("new", "other:1", "", ""), noCRD: true, want: "new"},
		"the bundle that had the CRD":    {unmanaged: deployment("old", "other:1", former, bundled), want: "old"},
		"a manifest that came with it":   {unmanaged: deployment("old", "other:1", former, "")},
		"a bundle that had no CRD of it": {unmanaged: deployment("old", "other:1", former, bundled), noCRD: true},
		"a version of its image":         {unmanaged: deployment("old", "op:1.0.0", "", ""), want: "old"},
		"its image without its CRDs":     {unmanaged: deployment("old", "op:1.0.0", "", ""), noCRD: true},
		"its repository, for a tool":     {unmanaged: deployment("old", "op:tools", "", "")},
		"only the same sidecar":          {unmanaged: deployment("old", "other:1.0.0", "", "")},
	} {
		t.Run(name, func(t *testing.T) {
			live := kube.Index([]*kube.Object{namespace})
			if !c.noCRD {
				live[kube.IDOf(crd)] = crd
			}
			if c.unmanaged.GetName() == "new" {
				live[kube.IDOf(c.unmanaged)] = c.unmanaged
			}
			var names []string
			for _, o := range operatorAmong([]*kube.Object{c.unmanaged}, shipped, live) {
				names = append(names, o.GetName())
			}
			expect.Equal(t, strings.Join(names, " "), c.want)
		})
	}
}
