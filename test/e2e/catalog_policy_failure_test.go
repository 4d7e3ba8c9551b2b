package e2e

import "testing"

func TestAFailureEndsWhenThePolicyNoLongerAsksForIt(t *testing.T) {
	t.Parallel()
	g := newGoverned(t, "10m")
	g.startBrokenUpgrade()
	g.kubectl("patch", "deployment/operator", "-p", `{"spec":{"progressDeadlineSeconds":1}}`)
	g.await("reason=UpgradeFailed", "it was rolled back")
	const pinned = "versions: [cog.v1.0.0]"
	g.govern("#more", pinned)
	g.await("installed=cog.v1.0.0", "reason=VersionNotAllowed")

	g.govern("#more", pinned+"\n  registry: [{from: example.com, to: broken.example.com}]")
	g.await("failed=cog.v1.0.0", "it was rolled back")
	g.govern("#more", pinned)
	g.await("is=Compliant installed=cog.v1.0.0", "reason=VersionNotAllowed")
}
