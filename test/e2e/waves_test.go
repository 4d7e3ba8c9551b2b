package e2e

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/sandbox"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

// TestWaves runs its scenarios on the shared API server and two more.
func TestWaves(t *testing.T) {
	t.Parallel()
	second, third := sandboxtest.New(t, sandbox.Options{}), sandboxtest.New(t, sandbox.Options{})
	for name, scenario := range map[string]func(*testing.T, *fleet){
		"a block in the last wave":        blockInTheLastWave,
		"a canary that does not start":    canaryDoesNotStart,
		"a canary that restarts":          canaryRestarts,
		"an instance that stops":          instanceStops,
		"a cluster that is unreachable":   clusterIsUnreachable,
		"a cluster that goes away":        clusterGoesAway,
		"a kill between waves":            killBetweenWaves,
		"an interrupt during the soak":    interruptDuringTheSoak,
		"a lock that a kill left behind":  lockLeftBehind,
		"a plan that changes":             planChanges,
		"a running apply finishes":        runningApplyFinishes,
		"values for each cluster":         valuesForEachCluster,
		"a catalog's path":                catalogPathInWaves,
		"digests, formats and bad inputs": digestsAndBadInput,
		"a chart that renders anew":       chartRendersAnew,
		"CRDs of another release":         crdsOfAnotherRelease,
		"pods that may not be listed":     podsMayNotBeListed,
		"a hang beside a failure":         hangBesideAFailure,
		"OLM, and a rollback that stays":  olmAndARollbackThatStays,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(t, newFleet(t, second, third))
		})
	}
}

func blockInTheLastWave(t *testing.T, f *fleet) {
	f.install()
	f.prod2.kubectl("set", "image", "deployment/operator", "manager=example.com/operator:patched")
	r := f.opgrade(t.Context(), 2, "", f.applyAt("2.0.0", twoWaves...)...)
	wantText(t, r.stdout, "(contexts canary, prod-1)", "(context prod-2, ", "3 clusters in 2 waves")
	wantText(t, r.stderr, "nothing was written", "prod-2: ")
	if plans := strings.Count(r.stdout, "Upgrade op "); plans != 2 {
		t.Errorf("%d plans are shown, want 2:\n%s", plans, r.stdout)
	}
	f.wantUntouched("canary", "prod-1", "prod-2")
}

func canaryDoesNotStart(t *testing.T, f *fleet) {
	f.install()
	f.proxies["canary"].Reset(f.canary.holdDeployments())
	broken := f.applyAt("2.0.0-broken", "--timeout", "1s", "--rollback-on-failure")
	report := f.roll(1, "rolled-back skipped skipped", broken...)
	wantText(t, report.Clusters[0].Error, "revision 2 of op failed", "rolled back to revision 1")
	f.wantVersions("1.0.0 1.0.0 1.0.0")
	f.wantUntouched("prod-1", "prod-2")
}

func canaryRestarts(t *testing.T, f *fleet) {
	f.install()
	f.when = map[string]func(){"canary: Soak": f.canary.restartOperator}
	report := f.roll(1, "failed skipped skipped", f.applyAt("2.0.0", "--soak", "1h")...)
	wantText(t, report.Clusters[0].Error, "operator-1 has restarted", "OOMKilled")
	f.wantVersions("2.0.0 1.0.0 1.0.0")

	// The canary is up to date now, which must not let a second run past it.
	f.roll(1, "rolled-back skipped skipped", f.applyAt("2.0.0", "--rollback-on-failure")...)
	f.wantVersions("1.0.0 1.0.0 1.0.0")
	f.wantUntouched("prod-1", "prod-2")
}

func instanceStops(t *testing.T, f *fleet) {
	f.install()
	longAgo := time.Now().Add(-time.Hour)
	f.canary.setReady("good", "True", longAgo)
	f.canary.setReady("never", "False", longAgo)
	f.when = map[string]func(){"canary: Soak": func() { f.canary.setReady("good", "False", time.Now()) }}
	report := f.roll(1, "failed skipped skipped", f.applyAt("2.0.0")...)
	wantText(t, report.Clusters[0].Error, "1 instance stopped being Ready", "/good (Jammed)")
	f.wantUntouched("prod-1", "prod-2")

	f.canary.setReady("good", "True", time.Now())
	f.roll(0, "done done done", f.applyAt("2.0.0")...)
}

func clusterIsUnreachable(_ *testing.T, f *fleet) {
	f.cutOff("prod-2")
	f.roll(2, "planned planned unreachable", f.applyAt("1.0.0")...)
	f.wantUntouched("canary", "prod-1")
}

func clusterGoesAway(_ *testing.T, f *fleet) {
	f.install()
	f.when = map[string]func(){"Wave 2 of 2": func() { f.cutOff("prod-1") }}
	f.roll(1, "done unreachable skipped", f.applyAt("2.0.0")...)
	f.wantVersions("2.0.0 1.0.0 1.0.0")

	f.reset()
	f.roll(0, "done done done", f.applyAt("2.0.0")...)
	f.wantVersions("2.0.0 2.0.0 2.0.0")
	f.wantUntouched("canary")
}

func killBetweenWaves(t *testing.T, f *fleet) {
	f.install()
	f.canary.setReady("good", "True", time.Now().Add(-time.Hour))
	f.canary.setReady("never", "False", time.Now().Add(-time.Hour))
	self, _ := os.Executable()
	process := exec.CommandContext(t.Context(), self, f.arguments(f.applyAt("2.0.0", twoWaves...))...)
	process.Args[0] = "opgrade" // Under this name, the test's program is the real one: see TestMain.
	f.proxies["prod-1"].Reset(sandboxtest.AtWrite(1, sandboxtest.CutBefore()))
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	select {
	case <-f.proxies["prod-1"].Cut():
	case <-time.After(2 * time.Minute):
		t.Error("the second wave did not start")
	}
	_ = process.Process.Kill()
	_ = process.Wait()
	f.reset()
	f.wantVersions("2.0.0 1.0.0 1.0.0")

	// What was Ready before the upgrade was known only to the run that was killed.
	f.canary.setReady("good", "False", time.Now())
	report := f.roll(1, "failed skipped skipped", f.applyAt("2.0.0")...)
	wantText(t, report.Clusters[0].Error, "1 instance stopped being Ready", "/good")
	f.wantUntouched("canary", "prod-1", "prod-2")

	f.canary.setReady("good", "True", time.Now())
	f.roll(0, "done done done", f.applyAt("2.0.0", "--soak", "1s")...)
	f.wantVersions("2.0.0 2.0.0 2.0.0")
	f.wantUntouched("canary")
}

func interruptDuringTheSoak(t *testing.T, f *fleet) {
	// The second run finds the canary up to date, and still has to wait for the rest of its soak.
	for range 2 {
		ctx, interrupt := context.WithCancel(t.Context())
		f.when = map[string]func(){"Wave 1 of 2: soaking for": interrupt}
		r := f.opgrade(ctx, 1, "", append(f.applyAt("1.0.0", "--soak", "1h"), twoWaves...)...)
		wantText(t, r.stdout, "0 of 3 clusters done", "unfinished", "skipped")
		wantText(t, r.stderr, "interrupted; run the command again")
	}
	f.wantUntouched("prod-1", "prod-2")
}

func lockLeftBehind(t *testing.T, f *fleet) {
	f.install()
	f.when = map[string]func(){"Wave 2 of 2": func() {
		lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: "opgrade.op"}, Spec: coordinationv1.LeaseSpec{
			HolderIdentity: new("a killed run"), LeaseDurationSeconds: new(int32(3)), RenewTime: new(metav1.NowMicro()),
		}}
		leases := f.prod1.Clientset(t).CoordinationV1().Leases(f.prod1.state)
		if _, err := leases.Create(t.Context(), lease, metav1.CreateOptions{}); err != nil {
			t.Error(err)
		}
	}}
	f.roll(0, "done done done", f.applyAt("2.0.0")...)
}

func planChanges(t *testing.T, f *fleet) {
	f.install()
	f.when = map[string]func(){"Wave 2 of 2": func() { f.prod1.kubectl("scale", "deployment/operator", "--replicas=2") }}
	report := f.roll(1, "done blocked skipped", f.applyAt("2.0.0")...)
	wantText(t, report.Clusters[1].Error, "its plan has changed")
	f.wantUntouched("prod-1", "prod-2")
}

func runningApplyFinishes(t *testing.T, f *fleet) {
	// The canary refuses its Deployment once prod-1 has begun, and prod-1 goes on only after that has failed.
	begun, failed := make(chan struct{}), make(chan struct{})
	await := func(signal chan struct{}) {
		select {
		case <-signal:
		case <-time.After(2 * time.Minute):
		}
	}
	f.proxies["prod-1"].Reset(sandboxtest.AtWrite(1, sandboxtest.First(func() { close(begun); await(failed) })))
	f.proxies["canary"].Reset(func(r sandboxtest.Request) sandboxtest.Action {
		if !r.Write || !strings.Contains(r.Path, "/deployments/") {
			return sandboxtest.Pass()
		}
		await(begun)
		return sandboxtest.Answer(http.StatusForbidden)
	})
	f.when = map[string]func(){"canary: failed": func() { close(failed) }}
	r := f.opgrade(t.Context(), 1, "", f.applyAt("1.0.0", "--wave", "canary,prod-*", "--parallel", "2")...)
	wantText(t, r.stderr, "prod-1: unfinished")
	f.prod1.wantList("history", f.prod1.versions("op"), "install 1.0.0 succeeded")
	f.wantUntouched("prod-2")
}

func valuesForEachCluster(t *testing.T, f *fleet) {
	var downloads atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		downloads.Add(1)
		_, _ = io.WriteString(w, "memory: 96Mi\n")
	}))
	defer server.Close()
	values := f.canary.chartOnDisk(chartFiles{"canary": "level: debug", "prod-1": "level: warn", "prod-2": "level: warn"})
	upgrade := func(version string) []string {
		return append(f.canary.helmUpgradeCommand(operatorChart(version, nil)), "-f", server.URL, "-f", values+"/{context}")
	}
	report := f.roll(0, "done done done", upgrade("1.0.0")...)
	if len(report.Plans) != 2 || !slices.Equal(report.Plans[1].Contexts, []string{"prod-1", "prod-2"}) {
		t.Errorf("want a plan for the canary and one for the rest, got %+v", report.Plans)
	}
	if n := downloads.Load(); n != 1 {
		t.Errorf("the shared values were downloaded %d times", n)
	}
	const settings = "{" + manager + ".args[1]} {" + manager + ".resources.requests.memory}"
	f.canary.wantField("deployment/operator", settings, "debug 96Mi")
	f.prod2.wantField("deployment/operator", settings, "warn 96Mi")

	f.when = map[string]func(){"prod-1: Soak": f.prod1.restartOperator}
	f.opgrade(t.Context(), 1, "", append(upgrade("2.0.0"), "--wave", "prod-1", "--wave", "prod-2", "--atomic")...)
	f.prod1.wantList("statuses", f.prod1.helmStatuses(), "superseded", "superseded", "deployed")
	f.wantVersions("1.0.0 1.0.0 1.0.0")
}

func catalogPathInWaves(t *testing.T, f *fleet) {
	command := []string{"apply", "op", "--package", "cog", "--yes", "--catalog"}
	command = append(command, f.canary.file(f.canary.catalogOf(chain("1.0.0", "1.1.0", "1.2.0")...)))
	f.prod1.opgrade(0, append(command, "--version", "1.0.0")...)
	report := f.roll(0, "done done done", command...)
	if c := report.Clusters[1]; c.From != "1.0.0" || c.To != "1.2.0" || c.Revision != 3 {
		t.Errorf("want two hops from 1.0.0 to 1.2.0, got %+v", c)
	}
}

func digestsAndBadInput(t *testing.T, f *fleet) {
	for want, flags := range map[string][]string{
		"canary and alias are the same cluster": {"--wave", "canary", "--wave", "alias"},
		`no context matches "stagin"`:           {"--wave", "canary", "--wave", "stagin"},
		"--context is for one cluster":          {"--wave", "canary", "--context", "prod-1"},
		"leave out --no-wait":                   {"--wave", "canary", "--no-wait"},
		"need --wave":                           {"--soak", "1m"},
		"missing/canary.yaml":                   {"--wave", "canary", "missing/{context}.yaml"},
		"pass --yes":                            {"--wave", "canary", "--yes=false"},
	} {
		wantText(t, f.opgrade(t.Context(), 1, "", f.applyAt("1.0.0", flags...)...).stderr, want)
	}
	// All clusters share what is read from standard input.
	planPiped := append([]string{"plan", "op", "-", "--exit-code", "-o", "html"}, twoWaves...)
	wantText(t, f.opgrade(t.Context(), 3, operator, planPiped...).stdout, "contexts canary, prod-1, prod-2", "Wave 2: ")

	olm := f.canary.chartOnDisk(chartFiles{"v0.31.0/crds.yaml": gadgets, "v0.31.0/olm.yaml": operatorAt("v0.31.0")})
	planOLM := []string{"olm", "plan", "v0.31.0", "--from", olm, "--wave", "prod-*", "--rollback-on-failure"}
	wantText(t, f.opgrade(t.Context(), 0, "", planOLM...).stdout, "Install olm v0.31.0 (contexts prod-1, prod-2)")

	digest := f.roll(0, "planned planned planned", "plan", "op", f.canary.file(gadgets, operator)).Plans[0].Digest
	f.roll(2, "blocked blocked blocked", f.applyAt("1.0.1", "--expect", digest)...)
	f.wantUntouched("canary", "alias", "prod-1", "prod-2")
	// A cluster that is up to date has another digest, which must not keep the same command from going on.
	f.canary.opgrade(0, f.applyAt("1.0.0")...)
	f.roll(0, "done done done", f.applyAt("1.0.0", "--expect", "0123,"+digest)...)
}

func chartRendersAnew(t *testing.T, f *fleet) {
	for release, value := range map[string]string{"random": "{{ randAlpha 20 }}", "counted": "{{ .Release.Revision }}"} {
		upgrade := func(version string, flags ...string) []string {
			files := chartFiles{
				"Chart.yaml":            "{apiVersion: v2, name: op, version: " + version + "}",
				"templates/config.yaml": configMap(release, `key: "`+value+`"`),
				"templates/secret.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: ` + release + `}, ` +
					`stringData: {key: "` + value + `"}}`,
			}
			return append([]string{"helm", "upgrade", release, f.canary.chartOnDisk(files), "--install", "--yes"}, flags...)
		}
		f.opgrade(t.Context(), 0, "", upgrade("1.0.0", "--wave", "canary")...)
		f.reset()
		f.roll(0, "done done done", upgrade("1.0.0")...)
		f.wantUntouched("canary")

		// Neither a new chart nor new values are taken for a repetition, and their plans hold at the cluster's turn.
		f.opgrade(t.Context(), 0, "", upgrade("2.0.0", "--wave", "canary")...)
		wantText(t, f.opgrade(t.Context(), 0, "", upgrade("2.0.0", "--wave", "canary", "--set", "a=b")...).stdout,
			"revision 3")
	}
}

func crdsOfAnotherRelease(t *testing.T, f *fleet) {
	const access = `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: op},
  rules: [{apiGroups: [$NS.example.com], resources: [gadgets, gadgets/status], verbs: [watch, patch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: op},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: op},
  subjects: [{kind: ServiceAccount, name: default, namespace: $NS}]}`
	f.canary.opgrade(0, "apply", "crds", f.canary.file(gadgets), "--yes")
	f.canary.setReady("good", "True", time.Now().Add(-time.Hour))
	f.when = map[string]func(){"canary: Soak": func() { f.canary.setReady("good", "False", time.Now()) }}
	report := f.roll(1, "failed skipped skipped", "apply", "op", f.canary.file(access, operator), "--yes")
	wantText(t, report.Clusters[0].Error, "1 instance stopped being Ready")
}

func podsMayNotBeListed(t *testing.T, f *fleet) {
	user := f.canary.ns + "-no-pods"
	f.canary.create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: ` + user + `},
  rules: [{apiGroups: [apps, apiextensions.k8s.io], resources: ["*"], verbs: ["*"]},
    {apiGroups: [""], resources: [secrets], verbs: [get, list]}]}`)
	f.canary.kubectl("create", "clusterrolebinding", user, "--clusterrole", user, "--user", user)
	f.canary.eventuallyKubectl("auth", "can-i", "list", "deployments", "--as", user)
	plan := []string{"plan", "op", f.canary.file(operator), "--wave", "canary", "--as", user}
	wantText(t, f.opgrade(t.Context(), 0, "", plan...).stdout, "you may not list pods")
	wantText(t, f.opgrade(t.Context(), 2, "", append(plan, "--deny", "unchecked:health-test")...).stderr, "list pods")

	// A permission can also be lost after the plan.
	f.proxies["canary"].Reset(func(r sandboxtest.Request) sandboxtest.Action {
		if r.Method == http.MethodGet && strings.HasSuffix(r.Path, "/pods") {
			return sandboxtest.Answer(http.StatusForbidden)
		}
		return sandboxtest.Pass()
	})
	denying := f.applyAt("1.0.0", "--deny", "unchecked", "--rollback-on-failure")
	wantText(t, f.roll(1, "failed skipped skipped", denying...).Clusters[0].Error, "restarts are unchecked")
	f.wantUntouched("prod-1", "prod-2")
	f.roll(0, "done done done", append(denying, "--accept", "unchecked:health-test")...)
}

func hangBesideAFailure(t *testing.T, f *fleet) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	// The request that hangs is for the revisions, because discovery has a timeout of its own.
	hang := sandboxtest.Once(func(r sandboxtest.Request) bool { return strings.HasSuffix(r.Path, "/secrets") },
		sandboxtest.First(func() { <-ctx.Done() }))
	f.when = map[string]func(){
		"Wave 1 of 1":  func() { f.proxies["prod-1"].Reset(hang) },
		"canary: Soak": f.canary.restartOperator,
	}
	r := f.opgrade(ctx, 1, "", f.applyAt("1.0.0", "--wave", "canary,prod-1", "--parallel", "2", "--soak", "1s")...)
	wantText(t, r.stderr, "prod-1: skipped", "the rollout stopped")
}

func olmAndARollbackThatStays(t *testing.T, f *fleet) {
	from := f.canary.chartOnDisk(chartFiles{
		"v0.30.0/crds.yaml": gadgets, "v0.30.0/olm.yaml": operatorAt("v0.30.0"),
		"v0.31.0/crds.yaml": gadgets, "v0.31.0/olm.yaml": operatorAt("v0.31.0"),
	})
	apply := func(version string) []string {
		return []string{"olm", "apply", version, "--from", from, "--yes", "--rollback-on-failure"}
	}
	f.roll(0, "done done done", apply("v0.30.0")...)
	f.canary.setReady("good", "True", time.Now().Add(-time.Hour))
	f.when = map[string]func(){"canary: Soak": func() { f.canary.setReady("good", "False", time.Now().Add(time.Hour)) }}
	f.roll(1, "rolled-back skipped skipped", apply("v0.31.0")...)

	// Taking the fleet back to the old release must not undo the canary's rollback, although its instance still fails.
	f.roll(1, "failed skipped skipped", apply("v0.30.0")...)
	f.wantVersions("v0.30.0 v0.30.0 v0.30.0")
}
