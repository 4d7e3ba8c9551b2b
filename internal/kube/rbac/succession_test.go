package rbac

import (
	"testing"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestSuccessionsFollowARenamedWorkload(t *testing.T) {
	t.Parallel()
	deployment := func(name, account string) []*kube.Object {
		pod := map[string]any{"serviceAccountName": account}
		return []*kube.Object{{Object: map[string]any{
			"apiVersion": "apps/v1", "kind": "Deployment", "metadata": map[string]any{"name": name, "namespace": "ns"},
			"spec": map[string]any{"template": map[string]any{"spec": pod}},
		}}}
	}
	before, old, next := deployment("op-v1", "old"), accountID("ns", "old"), accountID("ns", "next")
	expect.Equal(t, Successions(before, deployment("op-v2", "next")), []Succession{{From: old, To: next}})
	expect.Equal(t, Successions(before, deployment("other", "next")), []Succession{{From: next, To: next}})
}
