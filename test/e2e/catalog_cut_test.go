package e2e

import (
	"fmt"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

// TestCutCatalogPolicy kills the controller at each write of an upgrade. The next one must finish it.
func TestCutCatalogPolicy(t *testing.T) {
	t.Parallel()
	var writes int
	t.Run("undisturbed", func(t *testing.T) { writes = upgradeByPolicy(t, nil) })
	for _, c := range sampled(t, everyCut(writes), 3) {
		t.Run(c.String(), func(t *testing.T) {
			t.Parallel()
			upgradeByPolicy(t, c.hook())
		})
	}
}

// upgradeByPolicy returns how many writes the controller under the hook made.
func upgradeByPolicy(t *testing.T, hook sandboxtest.Hook) int {
	g := newGoverned(t, "1m")
	first, second := cogRelease{version: "1.0.0"}, cogRelease{version: "1.1.0", edges: "replaces: cog.v1.0.0"}
	g.publish(first)
	g.govern()
	g.await("installed=cog.v1.0.0;")
	g.createCog()
	g.kubectl("set", "env", "deployment/operator", "DEBUG=1")
	g.stop()

	g.publish(first, second)
	direct := g.world
	victim, proxy := direct.proxied(hook)
	g.world = victim
	g.start("1m")
	sandboxtest.Eventually(t, func() error {
		installed := direct.kubectl("get", "-n", g.state, "operatorpolicy.opgrade.dev/cog", "-o", "jsonpath={.status.installed}")
		if !proxy.WasCut() && installed != "cog.v1.1.0" {
			return fmt.Errorf("%s is installed", installed)
		}
		return nil
	})
	g.stop()
	writes := countWrites(proxy)
	proxy.Reset(nil)

	g.world = direct
	g.expireLocks()
	g.start("1m")
	g.await("is=Compliant installed=cog.v1.1.0;")
	g.wantList("history", g.versions("cog"), "install 1.0.0 succeeded", "upgrade 1.1.0 succeeded")
	if pod := g.kubectl("get", "deployment/operator", "-o", "jsonpath={"+manager+"}"); !strings.Contains(pod, ":1.1.0") || !strings.Contains(pod, "DEBUG") {
		t.Errorf("the operator runs as %s", pod)
	}
	g.wantField("cogs.$NS.example.com", "{.items[*].spec.colour}", "red")
	return writes
}
