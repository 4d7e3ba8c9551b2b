package live_test

import (
	"fmt"
	"slices"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

func TestTheServersReasonsForRefusingAPodAreToldApart(t *testing.T) {
	t.Parallel()
	s, l := shared.Get(t), newWidgetLab(t, "pods")
	namespace := s.Namespace(t)
	s.Kubectl(t, "-n", namespace, "create", "deployment", "operator", "--image=example.com/operator:1")
	s.Kubectl(t, "-n", namespace, "create", "quota", "one", "--hard=pods=1")
	s.Kubectl(t, "-n", namespace, "patch", "quota", "one", "--subresource=status", "--type=merge",
		"-p", `{"status": {"hard": {"pods": "1"}, "used": {"pods": "1"}}}`)
	expect := func(l widgetLab, strategy, podSpec string, want ...string) {
		t.Helper()
		next := checktest.Object(t, fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: %s, name: operator},
  spec: {selector: {matchLabels: {app: operator}}, strategy: {type: %s},
    template: {spec: {containers: [{name: operator, image: "example.com/operator:2"}], %s}}}}`, namespace, strategy, podSpec))
		sandboxtest.Eventually(t, func() error { // Admission reads quotas and namespaces from caches.
			findings := slices.DeleteFunc(l.run(check.Input{}, next).Findings, func(f check.Finding) bool {
				return f.Check != check.RefusedPods && !slices.Contains(f.Skipped(), check.RefusedPods)
			})
			if !slices.Equal(checktest.Brief(findings), want) {
				return fmt.Errorf("got %+v, want %q", findings, want)
			}
			return nil
		})
	}
	blocked := "block refused-pods:Deployment/" + namespace + "/operator:"
	expect(l, "RollingUpdate", "", blocked+"quota")
	expect(l, "Recreate", "")
	expect(l, "Recreate", "priorityClassName: absent", blocked+"priority-class")
	expect(l, "Recreate", "runtimeClassName: absent", blocked+"runtime-class")

	s.Kubectl(t, "-n", namespace, "create", "rolebinding", "viewer", "--clusterrole=viewer-of-pods", "--user=pod-viewer")
	s.Kubectl(t, "create", "clusterrole", "viewer-of-pods", "--verb=get", "--resource=deployments")
	s.AwaitPermission(t, "pod-viewer", "get", "deployments", "-n", namespace)
	viewer, err := s.User("pod-viewer")
	if err != nil {
		t.Fatal(err)
	}
	expect(l.as(viewer.Config), "RollingUpdate", "", "warn unchecked:refused-pods")

	s.Kubectl(t, "label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
	expect(l, "Recreate", "", blocked+"pod-security")
}
