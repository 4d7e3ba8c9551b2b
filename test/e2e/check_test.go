package e2e

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

const cogAccess = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: cog}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: $NS}
rules: [{apiGroups: [$NS.example.com], resources: [cogs], verbs: [list, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: $NS}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: $NS}
subjects: [{kind: ServiceAccount, name: cog, namespace: $NS}]
`

const (
	secretsToo = `rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}, `
	cogRules   = "{format: 1, group: $NS.example.com, kind: Cog, steps: [{version: 2.0.0, name: rename, do: [{move: spec.colour, to: spec.color}]}]}"
)

func cogOperator(version string) string {
	return operatorAt(version, "      nodeSelector:", "      serviceAccountName: cog\n      nodeSelector:")
}

// helmProgram looks beside the API server, and then on the PATH.
func helmProgram() string {
	beside, _ := exec.LookPath(filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "helm"))
	onPath, _ := exec.LookPath("helm")
	return cmp.Or(beside, onPath)
}

// helm runs the real Helm, with folders of its own.
func (w *world) helm(args ...string) string {
	w.t.Helper()
	cmd := exec.CommandContext(w.t.Context(), cmp.Or(helmProgram(), "helm"), append(args, "--kubeconfig", w.Kubeconfig, "-n", w.ns)...)
	home := w.t.TempDir()
	cmd.Env = append(os.Environ(), "HELM_CACHE_HOME="+home, "HELM_CONFIG_HOME="+home, "HELM_DATA_HOME="+home, "KUBECACHEDIR="+home)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		w.t.Fatalf("helm %s: %v\n%s", args[0], err, &stderr)
	}
	return string(out)
}

func (w *world) cogChart(version, crd, access string) string {
	return w.folder("Chart.yaml", "{apiVersion: v2, name: cog, version: "+version+"}", "crds/cogs.yaml", crd,
		"templates/access.yaml", access, "templates/operator.yaml", cogOperator(version))
}

// asReader returns the world of a user who has the role of manifests --reader, and nothing else.
func (w *world) asReader(flags ...string) *world {
	w.t.Helper()
	name := w.ns + "-gate"
	role := w.opgrade(0, append([]string{"manifests", "--reader"}, flags...)...).stdout
	w.create(replace(role, "opgrade-reader", name))
	w.kubectl("create", "clusterrolebinding", name, "--clusterrole", name, "--user", name)
	access, err := w.User(name)
	if err != nil {
		w.t.Fatal(err)
	}
	sandboxtest.Eventually(w.t, func() error {
		_, err := w.TryKubectl(w.t, "", "auth", "can-i", "list", "crds", "--as", name)
		return err
	})
	return w.as(access)
}

func findingIDs(p *plan.Plan) []string {
	var all []string
	for _, f := range p.Findings {
		all = append(all, string(f.Severity)+" "+f.ID)
	}
	return all
}

func TestCheckBehindHelmUnderTheReaderRole(t *testing.T) {
	t.Parallel()
	if helmProgram() == "" && os.Getenv("CI") == "" {
		t.Skip("needs helm on the PATH or in KUBEBUILDER_ASSETS; set CI to insist")
	}
	w := newWorld(t)
	w.helm("install", "cog", w.cogChart("1.0.0", cogs, cogAccess))
	w.createCog()
	runCheck := func(reader *world, status int, chart string, flags ...string) *plan.Plan {
		t.Helper()
		rendered := w.helm("template", "cog", chart, "--include-crds", "--dry-run=server", "--no-hooks", "--is-upgrade")
		r := reader.run(t.Context(), rendered, append([]string{"check", "-", "-o", "json"}, flags...)...)
		if r.status != status {
			t.Fatalf("status %d, want %d\n%s", r.status, status, r)
		}
		return new(decode[plan.Plan](t, r.stdout))
	}
	reader := w.asReader()
	const podsUnchecked = "warn unchecked:refused-pods" // A read-only role may not create pods, even in a dry run.
	const writesUnchecked = "warn unchecked:dry-run:"
	harmless := runCheck(reader, 0, w.cogChart("1.1.0", cogs, cogAccess))
	w.wantList("a harmless upgrade's findings", findingIDs(harmless),
		writesUnchecked+"Deployment/$NS/operator", podsUnchecked)
	w.wantList("versions", []string{harmless.From, harmless.To}, "1.0.0", "1.1.0")

	lossy := w.cogChart("2.0.0", replace(cogs, colour, ""), replace(cogAccess, "rules: [", secretsToo))
	p := runCheck(reader, 2, lossy)
	w.wantList("findings", findingIDs(p),
		"block data-loss:cogs.$NS.example.com:spec.colour", "warn stale-crd:cogs.$NS.example.com",
		"warn permissions:ServiceAccount/$NS/cog", writesUnchecked+"ClusterRole/$NS", podsUnchecked)
	w.wantList("affected", []string{p.Findings[0].Objects[0].String()}, "Cog/$NS/one")
	runCheck(reader, 0, lossy, "--accept", "data-loss")
	runCheck(reader, 2, lossy, "--accept", "data-loss", "--deny", "permissions")

	// The field managers show a conflict even to a user who may not make a dry run.
	w.kubectl("set", "image", "deployment/operator", "manager=example.com/own:1.0.0")
	next := w.cogChart("1.1.0", cogs, cogAccess)
	wantText(t, finding(t, runCheck(reader, 2, next), check.Conflict, check.Block).Details[0], "image, set by kubectl-set")
	finding(t, runCheck(reader, 0, next, "--force-conflicts"), check.HelmEdit, check.Warn)

	status := reader.opgrade(0, "status").stdout
	wantText(t, strings.Join(strings.Fields(status), " "), w.expand("cog $NS Helm 1.0.0"))
}

func TestCheckWritesNothingAndNeverTakesAFailedListForNone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.create(cogs)
	w.createCog()
	w.wantIdle("check", w.file(replace(cogs, colour, colour+", size: {type: integer}"), operator))
	finding(t, w.asReader("--instance-groups", "other.example.com").plan(2, "check", w.file(replace(cogs, colour, ""))), check.Unchecked, check.Block)
	wantText(t, w.opgrade(0, "check", w.file(operator)).stdout, "--include-crds")
}

func TestCheckMigratesOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.create(cogs, operator)
	w.createCog()
	shipped := `{apiVersion: v1, kind: ConfigMap, metadata: {name: rules, labels: {opgrade.dev/migrations: "true"}}, data: {rules.yaml: "` + cogRules + `"}}`
	renamed := w.file(replace(cogs, "colour", "color"), operatorAt("2.0.0"), shipped)
	wantText(t, w.opgrade(2, "check", renamed).stdout, "data-loss", "other tools do not")
	w.opgrade(0, "check", renamed, "--rules", w.file(cogRules))
	w.opgrade(0, "check", renamed, "--to", "2.0.0")
	w.wantField(oneCog, "{.spec.colour}", "red")
}

func TestCheckABundle(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.bundle(cogRelease{version: "1.0.0"}))
	w.createCog()
	reader := w.asReader()
	w.wantList("findings", findingIDs(reader.plan(0, "check", w.bundle(withWebhook("1.1.0")))),
		"warn unchecked:refused-pods") // A reader may not send a pod as a dry run.
	finding(t, reader.plan(2, "check", w.bundle(cogRelease{version: "2.0.0", pairs: []string{colour, ""}})), check.DataLoss, check.Block)
}
