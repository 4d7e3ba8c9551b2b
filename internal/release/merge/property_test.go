package merge

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"opgrade.dev/opgrade/internal/kube"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line can still choose another.
	_ = flag.Set("rapid.checks", "300")
	os.Exit(m.Run())
}

// model is a Deployment as independent fields, each 0 for absent or one of three values.
type model map[string]int

// fields maps the model's fields to the end of their paths.
func fields() map[string]string {
	return map[string]string{
		"label": "labels.k", "delay": "minReadySeconds", "pool": "nodeSelector.pool", "zone": "nodeSelector.zone",
		"alpha": "args[--alpha]", "beta": "args[--beta]", "A": "env[name=A]", "B": "env[name=B]",
		"cpu": "resources.limits.cpu", "memory": "resources.limits.memory", "taint": "tolerations[key=t,effect=NoExecute]", "command": "command",
	}
}

// object spells the model as a Deployment. With other set, it uses the other spellings of flags and quantities.
func (m model) object(t testing.TB, other bool) *kube.Object {
	part := func(format string, names ...string) string {
		var parts []string
		for _, name := range names {
			if m[name] != 0 {
				parts = append(parts, fmt.Sprintf(format, name, m[name]))
			}
		}
		return strings.Join(parts, ", ")
	}
	flagFormat, quantityFormat := "--%s=v%d", "%s: '%d'"
	if other {
		flagFormat, quantityFormat = "-%s, v%d", "%s: %d000m"
	}
	return parse(t, fmt.Sprintf(
		"{apiVersion: apps/v1, kind: Deployment, metadata: {name: x, labels: {%s}}, spec: {template: {spec: {nodeSelector: {%s}, tolerations: [%s], "+
			"containers: [{name: c, args: [%s], env: [%s], resources: {limits: {%s}}, command: [%s]}]}}, %s}}",
		part("k: %s%d", "label"), part("%s: v%d", "pool", "zone"), part("{key: t, effect: NoExecute, value: %s%d}", "taint"),
		part(flagFormat, "alpha", "beta"), part("{name: %s, value: v%d}", "A", "B"), part(quantityFormat, "cpu", "memory"),
		part("%s%d", "command"), part("minReadySeconds: %.0s%d", "delay")))
}

func drawModel(t *rapid.T, label string) model {
	m := model{}
	for _, name := range slices.Sorted(maps.Keys(fields())) {
		m[name] = rapid.IntRange(0, 3).Draw(t, label+" "+name)
	}
	return m
}

// table is the package comment's table, one field at a time.
func table(base, live, next model, decision Outcome) (model, map[string]Outcome) {
	merged, edits := model{}, map[string]Outcome{}
	for name := range fields() {
		switch {
		case live[name] == base[name] || live[name] == next[name]:
			merged[name] = next[name]
		case next[name] == base[name]:
			merged[name], edits[name] = live[name], Kept
		case decision == Taken:
			merged[name], edits[name] = next[name], Taken
		default:
			merged[name], edits[name] = live[name], decision
		}
	}
	return merged, edits
}

func editsByField(edits []Edit) map[string]Outcome {
	found := map[string]Outcome{}
	for _, edit := range edits {
		key := edit.Path
		for name, path := range fields() {
			if strings.Contains(edit.Path, "."+path) {
				key = name
			}
		}
		found[key] = edit.Outcome
	}
	return found
}

// read is the reverse of model.object. It uses none of the merge's own comparisons, so it checks them independently.
func read(o *kube.Object) model {
	m := model{}
	digit := func(value any) int {
		text := strings.TrimSuffix(strings.Trim(fmt.Sprint(value), "[]"), "000m")
		if value == nil || text == "" {
			return 0
		}
		return int(text[len(text)-1] - '0')
	}
	pod, container := kube.Map(o.Object, "spec", "template", "spec"), kube.Containers(o)[0]
	m["label"], m["delay"] = digit(kube.Map(o.Object, "metadata", "labels")["k"]), digit(kube.Map(o.Object, "spec")["minReadySeconds"])
	m["pool"], m["zone"] = digit(kube.Map(pod, "nodeSelector")["pool"]), digit(kube.Map(pod, "nodeSelector")["zone"])
	m["cpu"], m["memory"] = digit(kube.Map(container, "resources", "limits")["cpu"]), digit(kube.Map(container, "resources", "limits")["memory"])
	m["command"], m["taint"], m["A"], m["B"] = digit(container["command"]), 0, 0, 0
	for _, toleration := range kube.Maps(pod, "tolerations") {
		m["taint"] = digit(toleration["value"])
	}
	for _, variable := range kube.Maps(container, "env") {
		m[variable["name"].(string)] = digit(variable["value"])
	}
	for _, name := range []string{"alpha", "beta"} {
		if _, after, found := strings.Cut(fmt.Sprint(container["args"]), name); found {
			m[name] = digit(after[:3])
		} else {
			m[name] = 0
		}
	}
	return m
}

func TestMergeFollowsTheTable(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(r *rapid.T) {
		base, live, next := drawModel(r, "base"), drawModel(r, "live"), drawModel(r, "new")
		decision := rapid.SampledFrom([]Outcome{Conflict, Kept, Taken}).Draw(r, "decision")
		in := Input{
			Base: base.object(t, rapid.Bool().Draw(r, "base's spelling")),
			Live: live.object(t, rapid.Bool().Draw(r, "live spelling")),
			New:  next.object(t, rapid.Bool().Draw(r, "new spelling")),
			Decide: func(e Edit) Outcome {
				if e.Outcome == Conflict {
					return decision
				}
				return e.Outcome
			},
		}
		result := Merge(in)
		want, wantEdits := table(base, live, next, decision)
		if diff := cmp.Diff(want, read(result.Merged)) + cmp.Diff(want, read(result.Desired)); diff != "" {
			r.Fatalf("merged, then sent (-want +got):\n%s", diff)
		}
		if diff := cmp.Diff(wantEdits, editsByField(result.Edits)); diff != "" {
			r.Fatalf("edits (-want +got):\n%s", diff)
		}

		// With the new release as the base, nothing changes, and what was kept is kept without asking.
		again := Merge(Input{Base: in.New, Live: result.Merged, New: in.New})
		_, wantEdits = table(next, want, next, Conflict)
		if diff := cmp.Diff(wantEdits, editsByField(again.Edits)); diff != "" || len(again.Diffs) > 0 {
			r.Fatalf("a second merge changes %v, and has the edits (-want +got):\n%s", again.Diffs, diff)
		}
	})
}
