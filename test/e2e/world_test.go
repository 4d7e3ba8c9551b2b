package e2e

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/cli"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/sandbox"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

// world is one test's view of a sandbox. In manifests and arguments, $NS stands for its namespace,
// which also makes cluster-wide names unique.
type world struct {
	*sandboxtest.Sandbox
	t  testing.TB
	ns string
	// kubeconfig is whom opgrade runs as.
	kubeconfig string
	// state is the namespace of revisions and locks.
	state string
}

// newWorld gives a test a namespace on the shared sandbox, with revisions of its own.
func newWorld(t testing.TB) *world {
	t.Helper()
	s := shared.Get(t)
	ns := s.Namespace(t)
	return &world{Sandbox: s, t: t, ns: ns, kubeconfig: s.Kubeconfig, state: ns + "-state"}
}

// newPrivateWorld starts a sandbox for a test whose objects have fixed names.
func newPrivateWorld(t testing.TB) *world {
	t.Helper()
	s := sandboxtest.New(t, sandbox.Options{})
	return &world{Sandbox: s, t: t, ns: "default", kubeconfig: s.Kubeconfig, state: history.DefaultNamespace}
}

// in returns the world for a subtest.
func (w *world) in(t testing.TB) *world {
	other := *w
	other.t = t
	return &other
}

// as returns the world with opgrade running as another user, or through a proxy.
func (w *world) as(access sandbox.Access) *world {
	other := *w
	other.kubeconfig = access.Kubeconfig
	return &other
}

// proxied returns the world with opgrade's requests passing through hook, which may be nil.
func (w *world) proxied(hook sandboxtest.Hook) (*world, *sandboxtest.Proxy) {
	proxy := sandboxtest.NewProxy(w.t, w.Config, hook)
	return w.as(proxy.Access), proxy
}

func (w *world) expand(text string) string { return strings.ReplaceAll(text, "$NS", w.ns) }

func (w *world) expandAll(args []string) []string {
	args = slices.Clone(args)
	for i := range args {
		args[i] = w.expand(args[i])
	}
	return args
}

// file writes YAML documents to a new file, and returns its path.
func (w *world) file(documents ...string) string {
	w.t.Helper()
	path := filepath.Join(w.t.TempDir(), "release.yaml")
	if err := os.WriteFile(path, []byte(w.expand(strings.Join(documents, "\n---\n"))), 0o600); err != nil {
		w.t.Fatal(err)
	}
	return path
}

// kubectl runs as the administrator, in the world's namespace unless that is the default one.
func (w *world) kubectl(args ...string) string {
	w.t.Helper()
	if w.ns != "default" {
		args = append([]string{"-n", w.ns}, args...)
	}
	return w.Kubectl(w.t, w.expandAll(args)...)
}

// result is how a command ended.
type result struct {
	status         int
	stdout, stderr string
}

func (r result) String() string { return r.stdout + r.stderr }

// run runs opgrade in this process.
func (w *world) run(ctx context.Context, stdin string, args ...string) result {
	flags := []string{"--kubeconfig", w.kubeconfig, "--state-namespace", w.state, "-n", w.ns}
	var stdout, stderr strings.Builder
	status := cli.Run(ctx, append(flags, w.expandAll(args)...), strings.NewReader(w.expand(stdin)), &stdout, &stderr)
	return result{status, stdout.String(), stderr.String()}
}

// opgrade runs a command that must end with the given status.
func (w *world) opgrade(status int, args ...string) result {
	w.t.Helper()
	r := w.run(w.t.Context(), "", args...)
	if r.status != status {
		w.t.Fatalf("opgrade %s: status %d, want %d\n%s", strings.Join(args, " "), r.status, status, r)
	}
	return r
}

// plan runs a command that must end with the given status, and returns the plan that it printed.
func (w *world) plan(status int, args ...string) *plan.Plan {
	w.t.Helper()
	return new(decode[plan.Plan](w.t, w.opgrade(status, append(args, "-o", "json")...).stdout))
}

// apply applies the installation "op", which must succeed.
func (w *world) apply(args ...string) *plan.Plan {
	w.t.Helper()
	return w.plan(0, append([]string{"apply", "op", "--yes", "--timeout", "1m"}, args...)...)
}

func (w *world) history(name string) history.Log {
	w.t.Helper()
	return decode[history.Log](w.t, w.opgrade(0, "history", name, "-o", "json").stdout)
}

func decode[T any](t testing.TB, text string) T {
	t.Helper()
	var value T
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return value
}

// get returns a live object, such as deployment/operator, with its managers, or nil.
func (w *world) get(args ...string) *kube.Object {
	w.t.Helper()
	out := w.kubectl(append([]string{"get", "-o", "json", "--ignore-not-found", "--show-managed-fields"}, args...)...)
	if out == "" {
		return nil
	}
	return decode[*kube.Object](w.t, out)
}

// wantField checks what a JSONPath such as {.spec.replicas} gives for a live object.
func (w *world) wantField(object, jsonPath, want string) {
	w.t.Helper()
	if got := w.kubectl("get", object, "-o", "jsonpath="+jsonPath); got != w.expand(want) {
		w.t.Errorf("%s %s = %s, want %s", object, jsonPath, got, w.expand(want))
	}
}

func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// finding returns the plan's first finding of a check, which must have that severity.
func finding(t testing.TB, p *plan.Plan, name check.Name, severity check.Severity) check.Finding {
	t.Helper()
	for _, f := range p.Findings {
		if f.Check == name && f.Severity == severity {
			return f
		}
	}
	t.Fatalf("no %s finding of severity %s among %+v", name, severity, p.Findings)
	return check.Finding{}
}

// actions gives a plan's changes as "update Deployment/operator".
func actions(p *plan.Plan) []string {
	var all []string
	for _, c := range p.Changes {
		all = append(all, string(c.Action)+" "+c.Object.Kind+"/"+c.Object.Name)
	}
	return all
}
