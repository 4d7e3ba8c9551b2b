package upgrade

import (
	"fmt"
	"testing"

	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestCheckFindsTheRunningVersion(t *testing.T) {
	deployment := func(name, image, owners string) []*kube.Object {
		o := &kube.Object{}
		expect.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, `{apiVersion: apps/v1, kind: Deployment,
			metadata: {name: %s, namespace: ns, ownerReferences: [%s]},
			spec: {template: {spec: {containers: [{name: manager, image: %q}]}}}}`, name, owners, image), &o.Object))
		return []*kube.Object{o}
	}
	next := source.Release{Objects: deployment("op-v0.44.0", "op:0.44.0", "")}
	for name, test := range map[string]struct {
		live []*kube.Object
		want string
	}{
		"the same name":    {live: deployment("op-v0.44.0", "op:0.45.0", ""), want: "0.45.0"},
		"another name":     {live: deployment("op-v0.46.0", "op:0.46.0", ""), want: "0.46.0"},
		"another operator": {live: deployment("other", "other:0.46.0", "")},
		"an operand":       {live: deployment("agent", "op:0.46.0", "{kind: Widget, name: a, controller: true}")},
	} {
		t.Run(name, func(t *testing.T) {
			found, err := check.RunningWorkloads(t.Context(), check.NewFiles(test.live), next.Objects, kube.Type.IsWorkload)
			expect.NoError(t, err)
			from, _ := comparableVersions(source.Release{Version: kube.VersionOf(found), Objects: found}, next)
			expect.Equal(t, from, test.want)
		})
	}
}
