package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/sandbox"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

// instancesCase is a command line, its exit status, and parts of what it prints.
type instancesCase struct {
	line   string
	status int
	want   []string
}

func runInstances(t *testing.T, stdin string, args ...string) (out, errOut string, status int) {
	t.Helper()
	var stdout, stderr strings.Builder
	status = Run(t.Context(), append([]string{"instances"}, args...), strings.NewReader(stdin), &stdout, &stderr)
	return stdout.String(), stderr.String(), status
}

func (c instancesCase) run(t *testing.T, stdin string, more ...string) {
	t.Helper()
	out, errOut, status := runInstances(t, stdin, append(strings.Fields(c.line), more...)...)
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	for _, part := range c.want {
		if status != c.status || !strings.Contains(squeeze(out+errOut), squeeze(part)) {
			t.Errorf("%s: got status %d and\n%s%s\nwant status %d and %q", c.line, status, out, errOut, c.status, part)
		}
	}
	if strings.Contains(c.line, "-o json") && out != "" && !json.Valid([]byte(out)) {
		t.Errorf("%s: standard output is not one JSON document:\n%s", c.line, out)
	}
}

const jaegerManifest = `apiVersion: jaegertracing.io/v1
kind: Jaeger
metadata:
  name: shop
spec:
  storage:
    options:
      es.max-num-spans: 5 # enough
`

func TestInstancesMigrateFiles(t *testing.T) {
	t.Parallel()
	const migrate = "migrate -f - --rules jaeger --to 1.20.0 "
	for _, c := range []instancesCase{
		{migrate + "--from 1.19.0", 0, []string{"- es.max-num-spans: 5 # enough\n+ es.max-doc-count: 5 # enough", "1 instance: 1 to migrate.", "pass --write"}},
		{migrate + "--from 1.19.0 -o markdown", 0, []string{"```diff"}},
		{migrate + "--from 1.19.0 -o yaml", 0, []string{"name: shop\n annotations:\n opgrade.dev/version: 1.20.0\nspec:"}},
		{migrate + "--from 1.19.0 -o json", 0, []string{`"es.max-doc-count": 5`}},
		{migrate + "--from 1.30.0 -o json", 0, []string{`"es.max-num-spans": 5`, "newer than 1.20.0"}},
		{migrate, 1, []string{"it has no version; give the version that it is written for with --from"}},
		{migrate + "--from latest", 1, []string{`--from: "latest" is not a version`}},
		{migrate + "--write", 1, []string{"cannot save standard input"}},
		{migrate + "jaegers", 1, []string{"either a RESOURCE"}},
		{"migrate -f - --rules opentelemetry --to 1", 1, []string{"no OpenTelemetryCollector.opentelemetry.io, Instrumentation.opentelemetry.io here"}},
		{"migrate -f - --rules jaeger", 1, []string{"--to is missing"}},
		{"migrate -f - --to 1", 1, []string{"--rules is missing"}},
		{"migrate jaegers --rules jaeger --to 1 --write", 1, []string{"are for files"}},
		{"adopt jaegers --owner new/op", 1, []string{`"new/op" is not an owner`}},
		{"adopt jaegers", 1, []string{"--owner is missing"}},
	} {
		c.run(t, jaegerManifest)
	}
}

func TestInstancesMigrateShowsNoSecretBesideAChange(t *testing.T) {
	t.Parallel()
	const secret = "---\n{apiVersion: v1, kind: Secret, stringData: {password: hunter2}}\n"
	out, errOut, _ := runInstances(t, jaegerManifest+secret, strings.Fields("migrate -f - --rules jaeger --from 1.19.0 --to 1.20.0")...)
	if !strings.Contains(out, "max-doc-count") || strings.Contains(out+errOut, "hunter2") {
		t.Errorf("got\n%s%s", out, errOut)
	}
}

func TestInstancesMigrateWritesAFolderOnlyWhenTold(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "shop.yaml"), []byte(jaegerManifest), 0o600); err != nil {
		t.Fatal(err)
	}
	const migrate = "migrate --rules jaeger --from 1.19.0 --to 1.20.0 "
	for _, c := range []instancesCase{
		{migrate, 0, []string{"1 to migrate"}},
		{migrate + "--write", 0, []string{"1 migrated"}},
		{migrate + "--write", 0, []string{"1 unchanged"}},
	} {
		c.run(t, "", "-f", dir)
	}
}

func TestInstancesOnACluster(t *testing.T) {
	t.Parallel()
	s := sandboxtest.New(t, sandbox.Options{})
	s.KubectlStdin(t, `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: jaegers.jaegertracing.io}
spec:
  group: jaegertracing.io
  scope: Namespaced
  names: {kind: Jaeger, plural: jaegers}
  versions:
  - {name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}`,
		"apply", "-f", "-")
	s.AwaitCRD(t, "crd/jaegers.jaegertracing.io")
	jaeger := func(namespace, name, labels, spec string) string {
		return "---\napiVersion: jaegertracing.io/v1\nkind: Jaeger\nmetadata: {namespace: " + namespace + ", name: " + name + ", labels: {" + labels +
			"}, annotations: {opgrade.dev/version: 1.19.0}}\nspec: {" + spec + "}\n"
	}
	const old = `storage: {options: {es.max-num-spans: 5}}, ui: "a: \r\nb: 1 \n"`
	s.KubectlStdin(t, jaeger("default", "free", "", old)+jaeger("kube-public", "owned", "opgrade.dev/owner: old.op", old)+
		jaeger("default", "held", "", "upgradeStrategy: none")+jaeger("default", "twice", "", "agent: {options: {a.b: 1, a: {b: 2}}}"), "create", "-f", "-")

	const migrate = "migrate jaegers --rules jaeger --to 1.20.0 "
	for _, c := range []instancesCase{
		{migrate + "--dry-run free", 0, []string{"- es.max-num-spans: 5\n+ es.max-doc-count: 5", "ui: | a: b: 1", s.Config.Host}},
		{"migrate --rules jaeger --to 1.20.0 -n kube-public --dry-run", 0, []string{"1 instance: 1 skipped."}},
		{"adopt jaegers/free jaegers/held --to new.op --dry-run", 0, []string{"2 instances: 2 to adopt."}},
		{"adopt jaegers --all --owner op --dry-run", 0, []string{"4 to adopt.", "usually known as"}},
		{migrate + "free", 1, []string{"pass --yes"}},
		{"migrate jaegers --rules opentelemetry --to 1", 1, []string{"not for Jaeger.jaegertracing.io"}},
		{migrate + "--yes", 1, []string{"4 instances: 1 migrated, 2 skipped, 1 failed.", "pass --owner old.op", "is set twice"}},
		{"list jaeger", 0, []string{
			"default free - managed Merge 1.20.0 current",
			"default held - managed None 1.19.0 left-behind: its upgrade strategy is None",
			"kube-public owned old.op managed Merge 1.19.0 due: its owner has not migrated it to 1.20.0",
		}},
		{"list jaegers/absent", 1, []string{`"absent" not found`}},
		{"list jaegers -l opgrade.dev/owner --to 1.19.0 -o json", 0, []string{`"owner": "old.op"`, `"verdict": "current"`}},
		{"adopt jaegers --from old.op --owner new.op --yes", 0, []string{"+ opgrade.dev/owner: new.op", "1 adopted, 3 skipped"}},
		{migrate + "-n kube-public --owner old.op --yes", 0, []string{"1 instance: 1 skipped."}},
		{migrate + "-n kube-public --owner new.op --yes -o json", 0, []string{`"outcome": "written"`}},
	} {
		c.run(t, "", "--kubeconfig", s.Kubeconfig)
	}
	if got := s.Kubectl(t, "get", "jaegers", "-A", "-o", "jsonpath={.items[*].status.version}"); got != "1.20.0 1.20.0" {
		t.Errorf("status.version: got %q for the two migrated instances", got)
	}
}
