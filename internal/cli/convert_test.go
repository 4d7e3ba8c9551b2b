package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/sandbox"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

// poolVersion is one version of the CRD in these tests. The field's name is the only difference between its schemas.
type poolVersion struct {
	name, field string
	storage     bool
}

func poolCRD(group, kind string, versions ...poolVersion) string {
	plural := strings.ToLower(kind) + "s"
	var crd strings.Builder
	fmt.Fprintf(&crd, `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[3]s.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: %[2]s, plural: %[3]s}
  versions:
`, group, kind, plural)
	for _, v := range versions {
		fmt.Fprintf(&crd, "  - {name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, "+
			"properties: {spec: {type: object, properties: {%s: {type: string}}}}}}}\n", v.name, v.storage, v.field)
	}
	return crd.String()
}

func poolRules(group, convert string) string {
	return "format: 1\ngroup: " + group + "\nkind: Pool\nsteps:\n- version: 2.0.0\n  do:\n" +
		"  - {move: spec.colour, to: spec.color}\n  - convert: {" + convert + "}\n"
}

func shipped(rules string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: rules, labels: {opgrade.dev/migrations: 'true'}}\n"+
		"data: {rules.yaml: %q}\n", rules)
}

func pool(group string) string {
	return "# Ours.\napiVersion: " + group + "/v1beta1 # old\nkind: \"Pool\"\nmetadata:\n  name: a\n  namespace: default\nspec:\n  colour: red # chosen\n"
}

// folder is a temporary folder in which a test runs command lines.
type folder struct {
	t    *testing.T
	path string
	// flags are added to each command line.
	flags []string
}

func newFolder(t *testing.T, files map[string]string) folder {
	f := folder{t: t, path: t.TempDir()}
	for name, content := range files {
		f.write(name, content)
	}
	return f
}

func (f folder) write(name, content string) {
	expect.NoError(f.t, os.WriteFile(filepath.Join(f.path, name), []byte(content), 0o600))
}

func (f folder) read(name string) string {
	content, err := os.ReadFile(filepath.Join(f.path, name))
	expect.NoError(f.t, err)
	return string(content)
}

// run runs a command line in which "./" stands for the folder, and returns what it printed to standard output.
func (f folder) run(line string, wantStatus int, wantParts ...string) string {
	f.t.Helper()
	var out, errOut strings.Builder
	args := append(strings.Fields(strings.ReplaceAll(line, " ./", " "+f.path+"/")), f.flags...)
	status := Run(f.t.Context(), args, strings.NewReader(""), &out, &errOut)
	printed := out.String() + errOut.String()
	if status != wantStatus {
		f.t.Fatalf("%s: got status %d, want %d:\n%s", line, status, wantStatus, printed)
	}
	for _, part := range wantParts {
		if !strings.Contains(printed, part) {
			f.t.Errorf("%s: the output lacks %q:\n%s", line, part, printed)
		}
	}
	return out.String()
}

func TestDiffPrintsTheCommandThatConvertsTheFiles(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, group, kind, convert string }{
		{name: "version", group: "example.com", kind: "Pool", convert: "version: v1"},
		{name: "group", group: "example.org", kind: "Pool", convert: "group: example.org, version: v1"},
		{name: "kind", group: "example.com", kind: "IPPool", convert: "kind: IPPool, version: v1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			next := poolCRD(c.group, c.kind, poolVersion{name: "v1", field: "color", storage: true})
			f := newFolder(t, map[string]string{
				"old.yaml":  poolCRD("example.com", "Pool", poolVersion{name: "v1beta1", field: "colour", storage: true}),
				"bare.yaml": next, "new.yaml": next + shipped(poolRules("example.com", c.convert)), "pool.yaml": pool("example.com"),
			})
			const flags = " --instances ./pool.yaml --deny unreconciled"
			if out := f.run("diff ./old.yaml ./bare.yaml"+flags, exitBlocked); strings.Contains(out, "instances migrate -f") {
				t.Errorf("a command is printed although there are no rules:\n%s", out)
			}
			printed := regexp.MustCompile("`opgrade (instances migrate .*)`").FindStringSubmatch(f.run("diff ./old.yaml ./new.yaml"+flags, exitBlocked))
			if printed == nil {
				t.Fatal("no command is printed")
			}
			command := strings.Replace(printed[1], "OLD_VERSION", "1.0.0", 1)
			f.run(command, 0, "1 migrated")
			f.run(command, 0, "1 unchanged")
			want := strings.NewReplacer("example.com/v1beta1", c.group+"/v1", `"Pool"`, `"`+c.kind+`"`, "colour", "color",
				"  namespace: default\n", "  namespace: default\n  annotations:\n    opgrade.dev/version: 2.0.0\n").Replace(pool("example.com"))
			if got := f.read("pool.yaml"); got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}

func TestNoStampLeavesAFileThatNeedsNoChange(t *testing.T) {
	t.Parallel()
	current := strings.NewReplacer("v1beta1", "v1", "colour", "color").Replace(pool("example.com"))
	f := newFolder(t, map[string]string{"rules": poolRules("example.com", "version: v1"), "a.yaml": current, "b.yaml": pool("example.com")})
	f.run("instances migrate -f ./ --rules ./rules --from 1.0.0 --to 2.0.0 --write --no-stamp", 0, "1 migrated, 1 unchanged")
	if got := f.read("a.yaml"); got != current {
		t.Errorf("the file has changed:\n%s", got)
	}
	f.run("instances migrate -f ./ --rules ./rules --from 1.0.0 --to 2.0.0 --write", 0, "1 migrated, 1 unchanged")
}

func TestRulesAreDraftedAndTested(t *testing.T) {
	t.Parallel()
	after := strings.NewReplacer("v1beta1", "v1", "colour", "color").Replace(pool("example.com"))
	f := newFolder(t, map[string]string{
		"old":           poolCRD("example.com", "Pool", poolVersion{name: "v1beta1", field: "colour", storage: true}),
		"new":           poolCRD("example.com", "Pool", poolVersion{name: "v1", field: "color", storage: true}),
		"a.before.yaml": pool("example.com"), "a.after.yaml": after,
	})
	f.run("rules init ./old ./new", exitFailed, "--to is missing")
	f.run("rules init ./old ./old --to 2.0.0", 0, "no rules are needed")
	f.write("rules", f.run("rules init ./old ./new --to 2.0.0", 0))
	f.run("rules test ./rules ./ --crd ./new", 0, "1 case: 1 passed")
	f.run("rules test ./rules ./ --crd ./old -o json", exitFailed, `"passed": false`, "does not serve version v1")

	f.write("a.after.yaml", strings.Replace(after, "red", "blue", 1))
	f.run("rules test ./rules ./", exitFailed, "-  color: blue\n+  color: red", "1 of 1 case failed")
	f.write("b.after.yaml", after)
	f.run("rules test ./rules ./", exitFailed, "has no b.before.yaml")
	f.write("a.before.yml", after)
	f.run("rules test ./rules ./", exitFailed, "a.before.yml would not be run")
}

func TestConvertOnACluster(t *testing.T) {
	t.Parallel()
	s := sandboxtest.New(t, sandbox.Options{})
	old, next := poolVersion{name: "v1beta1", field: "colour"}, poolVersion{name: "v1", field: "color", storage: true}
	// start installs the old release of a group with one instance.
	start := func(t *testing.T, group, convert string) folder {
		t.Parallel()
		f := newFolder(t, map[string]string{
			"old.yaml": poolCRD(group, "Pool", poolVersion{name: "v1beta1", field: "colour", storage: true}), "rules": poolRules(group, convert),
		})
		f.flags = []string{"--kubeconfig", s.Kubeconfig}
		f.run("apply "+strings.TrimSuffix(group, ".test")+" ./old.yaml --yes", 0)
		s.KubectlStdin(t, strings.Replace(pool(group), "name: a", "name: a\n  annotations: {opgrade.dev/version: 1.0.0}", 1), "create", "-f", "-")
		return f
	}
	wantStored := func(t *testing.T, group, want string) {
		t.Helper()
		got := s.Kubectl(t, "get", "crd", "pools."+group, "-o", "jsonpath={.status.storedVersions}") +
			s.Kubectl(t, "get", "pools."+group, "a", "-o", "jsonpath={.spec}")
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}

	t.Run("an upgrade stores a new version", func(t *testing.T) {
		f := start(t, "upgrade.test", "version: v1")
		f.write("new.yaml", poolCRD("upgrade.test", "Pool", next))
		f.run("apply upgrade ./new.yaml --rules ./rules --to 2.0.0 --yes", 0)
		wantStored(t, "upgrade.test", `["v1"]{"color":"red"}`)
	})
	t.Run("migrate moves a field that the new version hides", func(t *testing.T) {
		f := start(t, "migrate.test", "version: v1")
		s.KubectlStdin(t, poolCRD("migrate.test", "Pool", old, next), "apply", "--server-side", "--force-conflicts", "-f", "-")
		sandboxtest.Eventually(t, func() error {
			_, _, status := runInstances(t, "", "list", "pools.v1.migrate.test", "--kubeconfig", s.Kubeconfig)
			if status != 0 {
				return errors.New("v1 is not served yet")
			}
			return nil
		})
		// A user who may not read the CRD cannot know that v1 hides the old field, and a write would erase it.
		s.Kubectl(t, "create", "clusterrole", "pools", "--verb=get,list,update,patch", "--resource=pools.migrate.test")
		s.Kubectl(t, "create", "clusterrolebinding", "pools", "--clusterrole=pools", "--user=tenant")
		access, err := s.User("tenant")
		expect.NoError(t, err)
		sandboxtest.Eventually(t, func() error {
			_, errOut, status := runInstances(t, "", "list", "pools.migrate.test", "--kubeconfig", access.Kubeconfig)
			if status != 0 {
				return errors.New(errOut)
			}
			return nil
		})
		tenant := folder{t: t, path: f.path, flags: []string{"--kubeconfig", access.Kubeconfig}}
		tenant.run("instances migrate --rules ./rules --to 2.0.0 --yes", exitFailed, "may not read the CRD")

		f.run("instances migrate --rules ./rules --to 2.0.0 --yes", 0, "1 migrated", "is stored as v1 alone")
		wantStored(t, "migrate.test", `["v1"]{"color":"red"}`)
	})
	t.Run("a new kind is refused", func(t *testing.T) {
		f := start(t, "kind.test", "kind: IPPool, version: v1")
		f.write("new.yaml", f.read("old.yaml")+"---\n"+poolCRD("kind.test", "IPPool", next))
		const export = "kubectl get Pool.kind.test --all-namespaces -o yaml"
		f.run("instances migrate --rules ./rules --to 2.0.0 --yes", exitFailed, "for files only", export)
		f.run("apply kind ./new.yaml --rules ./rules --to 2.0.0 --yes", exitBlocked, "for files only", export)
		f.run("apply kind ./new.yaml --rules ./rules --to 2.0.0 --yes --accept migration", 0)
		wantStored(t, "kind.test", `["v1beta1"]{"colour":"red"}`)

		f.write("instances.yaml", s.Kubectl(t, strings.Fields(export)[1:]...))
		f.run("instances migrate -f ./instances.yaml --rules ./rules --to 2.0.0 --write", 0)
		s.KubectlStdin(t, f.read("instances.yaml"), "apply", "-f", "-")
		if got := s.Kubectl(t, "get", "ippools.kind.test", "a", "-o", "jsonpath={.spec.color}"); got != "red" {
			t.Errorf("the new instance has the color %q", got)
		}
	})
}
