package e2e

import (
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

// neighbour writes the bundle of a package that has no CRD, and that shares its service account and its webhook's
// generateName with every other such package.
func (w *world) neighbour(name, version, account string) string {
	csv := replace(cogCSV, append([]string{
		"name: cog.v$VERSION", "name: " + name + ".v$VERSION", "- name: operator", "- name: " + name,
		"owned: [{name: cogs.$NS.example.com, version: v1, kind: Cog}]", "owned: []",
	}, withWebhook(version).pairs...)...)
	csv = strings.NewReplacer("$VERSION", version, "deploymentName: operator", "deploymentName: "+name,
		"serviceAccountName: cog", "serviceAccountName: "+account, "app: cog", "app: "+name, "/cog:", "/"+name+":").Replace(csv)
	return w.folder("manifests/csv.yaml", csv, "metadata/annotations.yaml", "annotations: {}")
}

func TestTwoBundlesShareAnAccountAndAWebhookName(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		// leave makes one of the two installations stop needing the account. The other is uninstalled afterwards.
		leave func(*world)
		last  []string
	}{
		"the creator is uninstalled": {leave: func(w *world) { w.opgrade(0, "uninstall", "a", "--yes") }, last: []string{"b"}},
		"the other is uninstalled":   {leave: func(w *world) { w.opgrade(0, "uninstall", "b", "--yes") }, last: []string{"a"}},
		"the creator drops it": {
			leave: func(w *world) { w.opgrade(0, "apply", "a", w.neighbour("a", "1.1.0", "own"), "--yes") },
			last:  []string{"b", "a"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			for _, name := range []string{"a", "b"} {
				installed := w.opgrade(0, "apply", name, w.neighbour(name, "1.0.0", "cog"), "--yes")
				wantText(t, installed.stdout, "Install "+name+" 1.0.0")
				w.wantList("history", w.versions(name), "install 1.0.0 succeeded")
			}
			const service = "{.webhooks[0].clientConfig.service.name}"
			w.wantField(cogWebhooks, service, "a-service")
			w.wantField(cogWebhooks+".$NS.b", service, "b-service")
			w.wantField("clusterrole/$NS.cog", `{.metadata.labels.opgrade\.dev/installation}`, "a")
			w.wantField("clusterrolebinding/$NS.cog.b", "{.subjects[0].name}", "cog")
			for _, name := range []string{"a", "b"} {
				w.wantIdle("apply", name, w.neighbour(name, "1.0.0", "cog"), "--yes")
			}

			c.leave(w)
			w.get("serviceaccount/cog")
			status := w.opgrade(0, "status", c.last[0]).stdout
			expect.Equal(t, strings.Contains(status, "ServiceAccount"), false)
			again := w.plan(0, "plan", c.last[0], w.neighbour(c.last[0], "1.0.0", "cog"))
			for _, action := range actions(again) {
				if !strings.HasPrefix(action, "update ServiceAccount/") { // The account may pass to this installation.
					t.Errorf("the names do not stay: %s", action)
				}
			}
			for _, name := range c.last {
				w.opgrade(0, "uninstall", name, "--yes")
			}
			expect.Equal(t, w.kubectl("get", "serviceaccount/cog", "--ignore-not-found"), "")
		})
	}
}

func TestBundleWithAnAPIServiceAndStrayFields(t *testing.T) {
	t.Parallel()
	w := newPrivateWorld(t) // An aggregated API that is down would disturb the other tests' discovery.
	b := w.bundle(cogRelease{version: "1.0.0", pairs: []string{
		"{name: manager,", "{name: manager, serviceAccountName: cog,",
		"  install:\n", "  apiservicedefinitions: {owned: [{group: m.example.com, version: v1, deploymentName: operator}]}\n  install:\n",
	}})
	p := w.apply(b, "--no-wait")
	wantText(t, strings.Join(finding(t, p, check.Ignored, check.Warn).Details, "\n"), "containers[].serviceAccountName")
	w.wantField("apiservice/v1.m.example.com", "{.spec.service.name}", "operator-service")
	w.wantField("apiservice/v1.m.example.com", "{.spec.caBundle}", w.kubectl("get", cogCertificate, `-o=jsonpath={.data.ca\.crt}`))
	expect.Equal(t, actions(w.plan(0, "plan", "op", b)), []string(nil))
	w.opgrade(0, "uninstall", "op", "--yes")
	expect.Equal(t, w.kubectl("get", "apiservice/v1.m.example.com", "--ignore-not-found"), "")
}
