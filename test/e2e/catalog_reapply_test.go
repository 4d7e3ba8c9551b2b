package e2e

import "testing"

func TestAPolicyLeavesTheCRDThatARollbackKept(t *testing.T) {
	t.Parallel()
	g := newGoverned(t, "1m")
	releases := chain("1.0.0", "1.1.0")
	releases[0].pairs = []string{colour, ""}
	g.publish(releases...)
	const lenient = "checks: {mode: warn}"
	g.govern("namespace: $NS}", "namespace: $NS, startingCSV: cog.v1.0.0}", "#more", lenient)
	g.await("installed=cog.v1.1.0")
	g.createCog()
	g.opgrade(0, "rollback", "cog", "--yes")
	g.await("installed=cog.v1.0.0", "SubscriptionMatches")
	g.settle(installed100, upgraded110, rolledBack)

	g.govern("namespace: $NS}", "namespace: $NS, config: {env: [{name: LEVEL, value: debug}]}}", "#more", lenient)
	g.await("installed as revision 4")
	g.wantField(oneCog, "{.spec.colour}", "red")
}

func TestAPolicyTakesOverWithoutReplacingWhatAPersonApplied(t *testing.T) {
	t.Parallel()
	g := newGoverned(t, "1m")
	g.publish(withWebhook("1.0.0"))
	g.opgrade(0, "apply", "cog", "--catalog", g.url, "-n", "$NS", "--yes")
	g.publish(cogRelease{version: "1.0.0", pairs: []string{"example.com/cog", "example.com/swapped"}})
	g.govern("namespace: $NS}", "namespace: $NS, config: {env: [{name: LEVEL, value: debug}]}}", "#more", "upgradeApproval: None")
	g.await("pending=cog.v1.0.0:ApprovalRequired")
	g.settle(installed100)

	g.publish(withWebhook("1.0.0"))
	g.await("installed as revision 2")
	g.wantImage("example.com/cog:1.0.0")
}
