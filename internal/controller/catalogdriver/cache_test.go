package catalogdriver

import (
	"testing"

	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/kube"
)

func TestAMatchOutlivesOnlyAChangeToWhatIsApproved(t *testing.T) {
	tests := []struct {
		name   string
		change func(*policy.Policy)
		kept   bool
	}{
		{name: "approval", change: func(p *policy.Policy) { p.Spec.UpgradeApproval = "Automatic" }, kept: true},
		{name: "versions", change: func(p *policy.Policy) { p.Spec.Versions = []string{"cog.v2.0.0"} }, kept: true},
		{name: "skip", change: func(p *policy.Policy) { p.Spec.Skip = []string{"Service/metrics"} }},
		{name: "enforcement", change: func(p *policy.Policy) { p.Spec.RemediationAction = "enforce" }},
		{name: "recreation", change: func(p *policy.Policy) { p.Object.SetUID("other") }},
	}
	for _, test := range tests {
		var caches policyCaches
		p := &policy.Policy{Object: &kube.Object{}}
		old := caches.of(p)
		old.matched, old.idle, old.content = "matched", "idle", "content"
		test.change(p)
		p.Object.SetGeneration(2)
		if now := caches.of(p); (now.matched != "") != test.kept || now.idle != "" || now.content != "" {
			t.Errorf("after a change of %s the cache is %+v", test.name, now)
		}
	}
}
