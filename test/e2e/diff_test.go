package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/testutil/corpus"
)

// newOfflineWorld has no cluster, and a kubeconfig that does not exist.
func newOfflineWorld(t testing.TB) *world {
	return &world{t: t, ns: "shop", state: "none", kubeconfig: filepath.Join(t.TempDir(), "missing")}
}

func TestDiffIsThePlanThatAClusterGives(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	old := w.file(cogs, cogAccess, cogOperator("1.0.0"), configMap("dropped", "a: b"), configMap("same", "a: b"))
	next := w.file(replace(cogs, colour, ""), replace(cogAccess, "rules: [", secretsToo),
		replace(cogOperator("2.0.0"), "app: operator", "app: cog"), configMap("added", "a: b"), configMap("same", "a: b"))
	w.apply(old)
	w.createCog()
	planned := w.plan(2, "plan", "op", next)

	offline := newOfflineWorld(t)
	offline.ns = w.ns
	compared := offline.plan(2, "diff", old, next, "--instances", w.file(cog))
	w.wantList("changes", actions(compared), actions(planned)...)
	w.wantList("findings", findingIDs(compared), findingIDs(planned)...)
	w.wantList("changes", actions(compared), "update CustomResourceDefinition/cogs.$NS.example.com", "update ClusterRole/$NS",
		"create ConfigMap/added", "recreate Deployment/operator", "delete ConfigMap/dropped")
	w.wantList("affected", []string{compared.Findings[0].Objects[0].String()}, "Cog/$NS/one")
}

func TestDiff(t *testing.T) {
	t.Parallel()
	w := newOfflineWorld(t)
	old, renamed := w.file(cogs, operator), w.file(replace(cogs, "colour", "color"), operatorAt("2.0.0"))
	instances := w.file(cog, replace(cog, "red", "blue"), replace(cog, "one", "plain", ", colour: red", ""), configMap("unrelated", ""))

	wantText(t, w.opgrade(0, "diff", old, old, "--exit-code").stdout, "No changes")
	finding(t, w.plan(3, "diff", old, renamed, "--exit-code"), check.SchemaChange, check.Warn)
	finding(t, w.plan(2, "diff", old, renamed, "--exit-code", "--instances", instances), check.DataLoss, check.Block)
	finding(t, w.plan(2, "diff", renamed, old), check.Downgrade, check.Block)
	w.opgrade(0, "diff", old, renamed, "--instances", instances, "--rules", w.file(cogRules))
	wantText(t, w.opgrade(0, "diff", old, renamed, "--instances", w.file(gadget)).stdout, "none of it was checked")
	wantText(t, w.opgrade(1, "diff", "-", "-").stderr, "standard input")

	stricter := replace(cogs, "teeth: {type: integer}", "teeth: {type: integer, maximum: 10}")
	finding(t, w.plan(2, "diff", w.file(cogs), w.file(stricter, cog)), check.Rejected, check.Block)

	secret := func(value string) string {
		return w.file("{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {password: " + value + "}}")
	}
	if out := w.opgrade(3, "diff", secret("hunter2"), secret("hunter3"), "--exit-code").String(); strings.Contains(out, "hunter") || strings.Contains(out, "aHVudGVy") {
		t.Errorf("a Secret's value is shown:\n%s", out)
	}
}

func TestDiffOfTheCorpus(t *testing.T) {
	t.Parallel()
	for _, operator := range []string{"olm", "manifests/metallb", "manifests/prometheus-operator", "bundles/jaeger-operator", "bundles/opentelemetry-operator"} {
		t.Run(operator, func(t *testing.T) {
			t.Parallel()
			w := newOfflineWorld(t)
			releases, err := filepath.Glob(filepath.Join(corpus.Path(t, "corpus/"+operator), "*[0-9].[0-9]*"))
			if err != nil || len(releases) < 2 {
				t.Fatalf("found the releases %v: %v", releases, err)
			}
			slices.SortFunc(releases, func(a, b string) int { return versionOf(a).Compare(versionOf(b)) })
			for i, to := range releases[1:] {
				args := []string{"diff", releases[i], to, "--exit-code"}
				if instances := strings.Replace(releases[i], "/bundles/", "/instances/", 1); instances != releases[i] {
					if _, err := os.Stat(instances); err == nil {
						args = append(args, "--instances", instances)
					}
				}
				p := w.plan(3, args...)
				grows := slices.ContainsFunc(p.Findings, func(f check.Finding) bool { return f.Check == check.Permissions })
				if len(p.Edits) > 0 || p.Operation != plan.Upgrade || filepath.Base(to) == "v0.28.0" && grows {
					t.Errorf("%s: %s with the edits %+v and the findings %q", to, p.Operation, p.Edits, findingIDs(p))
				}
			}
		})
	}
}
