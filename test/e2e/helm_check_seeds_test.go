package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
)

var helmSeeds = flag.Int("helm-seeds", 12, "how many generated upgrades to compare with the real Helm")

func kilnDefinition(kind string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: %[2]ss.$NS.example.com}, spec: {group: $NS.example.com, scope: Namespaced,
  names: {kind: %[1]s, plural: %[2]ss}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema:
  {type: object, properties: {spec: {type: object, properties: {heat: {type: integer}, size: {type: integer}}}}}}}]}}`,
		kind, strings.ToLower(kind))
}

func kilnInstance(kind, name string) string {
	return fmt.Sprintf("{apiVersion: $NS.example.com/v1, kind: %s, metadata: {name: %s}, spec: {heat: 1, size: 1}}",
		kind, name)
}

// kiln is a chart that a test installs, changes and upgrades.
type kiln struct {
	*world
	files map[string]string
	// flags are passed to both helm upgrade and opgrade helm check.
	flags []string
	edits []kilnEdit
}

// kilnEdit is a field that was edited in the cluster, and the value that it had afterwards.
type kilnEdit struct{ kind, name, jsonPath, value string }

func newKiln(w *world) *kiln {
	return &kiln{world: w, files: map[string]string{
		"Chart.yaml":           "{apiVersion: v2, name: kiln, version: 1.0.0}",
		"values.yaml":          "{glaze: clear, door: shut}",
		"crds/dials.yaml":      kilnDefinition("Dial"),
		"templates/dial.yaml":  kilnInstance("Dial", "main"),
		"templates/pools.yaml": kilnDefinition("Pool"),
		"templates/space.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: $NS-data}}",
		"templates/settings.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings},
  data: {glaze: "{{ .Values.glaze }}", door: "{{ .Values.door }}", fuel: wood}}`,
		"templates/claim.yaml": `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: clay},
  spec: {accessModes: [ReadWriteOnce], storageClassName: "", resources: {requests: {storage: 1Gi}}}}`,
		"templates/class.yaml": `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: $NS},
  provisioner: example.com/kiln, parameters: {pool: clay}}`,
		"templates/operator.yaml": `{apiVersion: apps/v1, kind: Deployment, metadata: {name: kiln},
  spec: {selector: {matchLabels: {app: kiln}}, template: {metadata: {labels: {app: kiln, tier: one}},
  spec: {containers: [{name: manager, image: "example.com/kiln:1.0.0", args: [--fire],
  env: [{name: LEVEL, value: info}, {name: MODE, value: slow}], resources: {limits: {memory: 64Mi}}}]}}}}`,
	}}
}

func (k *kiln) chart() string {
	var pairs []string
	for name, content := range k.files {
		pairs = append(pairs, name, content)
	}
	return k.folder(pairs...)
}

// change replaces text in a file of the chart, unless an earlier change has removed the file.
func (k *kiln) change(file, old, next string) {
	if content, exists := k.files[file]; exists {
		k.files[file] = strings.Replace(content, old, next, 1)
	}
}

func (k *kiln) value(e kilnEdit) string {
	return k.kubectl("get", k.resource(e.kind), e.name, "--ignore-not-found", "-o", "jsonpath="+e.jsonPath)
}

func (k *kiln) resource(kind string) string {
	return strings.Replace(kind, "Dial", "dials.$NS.example.com", 1)
}

func (k *kiln) edit(kind, name, jsonPath, patchType, patch string) {
	k.kubectl("patch", k.resource(kind), name, "--type", patchType, "-p", patch)
	e := kilnEdit{kind: kind, name: name, jsonPath: jsonPath}
	e.value = k.value(e)
	k.edits = append(k.edits, e)
}

func (k *kiln) editContainer(jsonPath, fields string) {
	k.edit("Deployment", "kiln", "{.spec.template.spec.containers[0]"+jsonPath+"}", "strategic",
		`{"spec":{"template":{"spec":{"containers":[{"name":"manager",`+fields+`}]}}}}`)
}

// tryHelm runs a real Helm, which is "helm" or "helm3", and returns what it printed.
func (k *kiln) tryHelm(program string, args ...string) (string, error) {
	if _, err := exec.LookPath(program); err != nil {
		k.t.Skipf("%s is not on the PATH", program)
	}
	cmd := exec.CommandContext(k.t.Context(), program, append(args, "--kubeconfig", k.Kubeconfig, "-n", k.ns)...)
	home := k.t.TempDir()
	cmd.Env = append(os.Environ(),
		"HELM_CACHE_HOME="+home, "HELM_CONFIG_HOME="+home, "HELM_DATA_HOME="+home, "KUBECACHEDIR="+home)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", program, args[0], err, &stderr)
	}
	return string(out), nil
}

func (k *kiln) mustHelm(program string, args ...string) string {
	k.t.Helper()
	out, err := k.tryHelm(program, args...)
	if err != nil {
		k.t.Fatal(err)
	}
	return out
}

func (k *kiln) install(program string) {
	k.mustHelm(program, "install", "kiln", k.chart(), "--set", "glaze=blue")
	k.AwaitCRD(k.t, k.expand("crd/pools.$NS.example.com"))
	k.create(kilnInstance("Pool", "mine"))
	k.change("Chart.yaml", "1.0.0", "1.1.0")
	k.change("templates/operator.yaml", "1.0.0", "1.1.0")
}

// harmlessEvents returns the edits and chart changes that never make a client-side upgrade fail.
func harmlessEvents() map[string]func(*kiln) {
	const operator = "templates/operator.yaml"
	return map[string]func(*kiln){
		"edit the memory": func(k *kiln) {
			k.editContainer(".resources.limits.memory", `"resources":{"limits":{"memory":"1Gi"}}`)
		},
		"add a variable": func(k *kiln) {
			k.editContainer(`.env[?(@.name=="PROXY")].value`, `"env":[{"name":"PROXY","value":"on"}]`)
		},
		"delete a variable": func(k *kiln) {
			k.editContainer(`.env[?(@.name=="LEVEL")].value`, `"env":[{"name":"LEVEL","$patch":"delete"}]`)
		},
		"add an argument": func(k *kiln) { k.editContainer(".args", `"args":["--fire","--debug"]`) },
		"edit a setting":  func(k *kiln) { k.edit("ConfigMap", "settings", "{.data.fuel}", "merge", `{"data":{"fuel":"gas"}}`) },
		"edit the dial":   func(k *kiln) { k.edit("Dial", "main", "{.spec.heat}", "merge", `{"spec":{"heat":9}}`) },
		"keep the pools": func(k *kiln) {
			k.kubectl("annotate", "crd/pools.$NS.example.com", "helm.sh/resource-policy=keep")
		},
		"ship more memory":   func(k *kiln) { k.change(operator, "64Mi", "128Mi") },
		"ship another heat":  func(k *kiln) { k.change("templates/dial.yaml", "heat: 1", "heat: 2") },
		"ship another size":  func(k *kiln) { k.change("templates/dial.yaml", "size: 1", "size: 2") },
		"drop a variable":    func(k *kiln) { k.change(operator, ", {name: MODE, value: slow}", "") },
		"drop a setting":     func(k *kiln) { k.change("templates/settings.yaml", ", fuel: wood", "") },
		"drop the pools":     func(k *kiln) { delete(k.files, "templates/pools.yaml") },
		"drop the claim":     func(k *kiln) { delete(k.files, "templates/claim.yaml") },
		"drop the namespace": func(k *kiln) { delete(k.files, "templates/space.yaml") },
		"move the pools to crds": func(k *kiln) {
			delete(k.files, "templates/pools.yaml")
			k.files["crds/pools.yaml"] = kilnDefinition("Pool")
		},
		"extend the dials": func(k *kiln) { k.change("crds/dials.yaml", "{heat:", "{fan: {type: integer}, heat:") },
		"set a value":      func(k *kiln) { k.flags = append(k.flags, "--set", "door=open") },
		"reuse the values": func(k *kiln) { k.flags = append(k.flags, "--reset-then-reuse-values") },
		"take ownership":   func(k *kiln) { k.flags = append(k.flags, "--take-ownership") },
	}
}

// riskyEvents returns the chart changes on which Helm may fail.
func riskyEvents() []func(*kiln) {
	return []func(*kiln){
		func(k *kiln) { k.change("templates/class.yaml", "pool: clay", "pool: sand") },
		func(k *kiln) { k.change("templates/operator.yaml", "{app: kiln}", "{app: kiln, tier: one}") },
		func(k *kiln) { k.change("templates/operator.yaml", "args:", "colour: red, args:") },
		func(k *kiln) { k.change("templates/dial.yaml", "spec: {", "spec: {fan: 1, ") },
		func(k *kiln) {
			k.files["templates/extra.yaml"] = "{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}"
			k.kubectl("create", "configmap", "extra")
		},
		func(k *kiln) {
			k.files["templates/vents.yaml"] = kilnDefinition("Vent")
			k.files["templates/vent.yaml"] = kilnInstance("Vent", "top")
		},
		func(k *kiln) { k.files["templates/dials.yaml"] = kilnDefinition("Dial") },
	}
}

// reported returns the kinds of the objects about which a check has a finding of that severity.
func reported(p *plan.Plan, name check.Name, severity check.Severity) []string {
	kinds := map[string]bool{}
	for _, f := range p.Findings {
		if f.Check == name && f.Severity == severity {
			kinds[append(f.Objects, kube.ID{})[0].Kind] = true
		}
	}
	return slices.Sorted(maps.Keys(kinds))
}

func TestHelmCheckAgreesWithHelm(t *testing.T) {
	t.Parallel()
	modes := []struct {
		install, upgrade string
		flags            []string
	}{
		{install: "helm3", upgrade: "helm3"},
		{install: "helm", upgrade: "helm"},
		{install: "helm3", upgrade: "helm"},
		{install: "helm", upgrade: "helm", flags: []string{"--force-conflicts"}},
		{install: "helm3", upgrade: "helm", flags: []string{"--server-side=true"}},
		{install: "helm", upgrade: "helm", flags: []string{"--server-side=false"}},
	}
	for seed := range *helmSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random, mode, k := rand.New(rand.NewPCG(uint64(seed), 0)), modes[seed%len(modes)], newKiln(newWorld(t))
			k.install(mode.install)
			k.flags = slices.Clone(mode.flags)
			events := harmlessEvents()
			for _, name := range slices.Sorted(maps.Keys(events)) {
				if random.IntN(4) == 0 {
					t.Log(name)
					events[name](k)
				}
			}
			if risky, i := riskyEvents(), random.IntN(2*len(riskyEvents())); i < len(risky) {
				t.Log("risky change", i)
				risky[i](k)
			}
			k.compare(mode.upgrade)
		})
	}
}

// compare runs both of opgrade's checks and then the upgrade itself.
func (k *kiln) compare(program string) {
	args := append([]string{"kiln", k.chart()}, k.flags...)
	checked := k.run(k.t.Context(), "", slices.Concat([]string{"helm", "check", "-o", "json"}, args)...)
	if checked.status == 1 {
		k.t.Fatal(checked)
	}
	p := new(decode[plan.Plan](k.t, checked.stdout))
	k.comparePiped(program, args[1], p)

	_, failure := k.tryHelm(program, append([]string{"upgrade"}, args...)...)
	k.t.Logf("%s upgrade %v\nfindings: %v\nHelm's error: %v", program, k.flags, findingIDs(p), failure)
	if fails := slices.ContainsFunc(p.Findings, func(f check.Finding) bool {
		return f.Severity == check.Block && f.Check != check.DataLoss
	}); fails != (failure != nil) {
		k.t.Fatalf("opgrade says that Helm fails: %t\n%+v", fails, p.Findings)
	} else if fails {
		return
	}
	var deleted, reverted []string
	for _, at := range [][]string{
		{"CustomResourceDefinition", "pools.$NS.example.com"}, {"Namespace", "$NS-data"}, {"PersistentVolumeClaim", "clay"},
	} {
		if o := k.get(at...); o == nil || o.GetDeletionTimestamp() != nil {
			deleted = append(deleted, at[0])
		}
	}
	k.wantList("deleted", reported(p, check.DataLoss, check.Block), deleted...)
	for _, e := range k.edits {
		if k.value(e) != e.value {
			reverted = append(reverted, e.kind)
		}
	}
	slices.Sort(reverted)
	k.wantList("reverted", reported(p, check.HelmEdit, check.Warn), slices.Compact(reverted)...)
	glaze := k.kubectl("get", "configmap/settings", "-o", "jsonpath={.data.glaze}")
	if warned := reported(p, check.DroppedValue, check.Warn) != nil; warned != (glaze != "blue") {
		k.t.Errorf("opgrade says that a value is dropped: %t; the glaze is %s", warned, glaze)
	}
	stale := strings.Contains(k.files["crds/dials.yaml"], "fan") && k.files["templates/dials.yaml"] == "" &&
		!strings.Contains(k.kubectl("get", "crd/dials.$NS.example.com", "-o", "jsonpath={.spec}"), "fan")
	if warned := reported(p, check.StaleCRD, check.Warn) != nil; warned != stale {
		k.t.Errorf("opgrade says that a CRD is stale: %t, want %t", warned, stale)
	}
}

// comparePiped requires that opgrade check, given the output of helm template, finds all but the dropped values.
func (k *kiln) comparePiped(program, chart string, want *plan.Plan) {
	if k.files["templates/dials.yaml"] != "" {
		return // The output has this CRD twice.
	}
	rendered := k.mustHelm(program, "template", "kiln", chart, "--include-crds", "--is-upgrade", "--set", "glaze=blue")
	flags := slices.DeleteFunc(slices.Clone(k.flags), func(flag string) bool {
		return slices.Contains([]string{"--set", "door=open", "--reset-then-reuse-values"}, flag)
	})
	piped := k.run(k.t.Context(), rendered, append([]string{"check", "-", "-o", "json"}, flags...)...)
	k.wantList("the findings of check -", findingIDs(new(decode[plan.Plan](k.t, piped.stdout))),
		slices.DeleteFunc(findingIDs(want), func(id string) bool { return strings.Contains(id, "dropped-value") })...)
}
