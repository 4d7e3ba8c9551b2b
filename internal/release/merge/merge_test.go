package merge

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/kube"
)

func parse(t testing.TB, text string) *kube.Object {
	t.Helper()
	o := &kube.Object{}
	raw, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		err = json.Unmarshal(raw, &o.Object)
	}
	if err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return o
}

// Each of these templates is an object in which a test row's text replaces the @.
const (
	inSpec      = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: x}, spec: {@}}"
	inPod       = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: x}, spec: {template: {spec: {@}}}}"
	inContainer = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: x}, spec: {template: {spec: {containers: [{name: c, @}]}}}}"
	inRole      = "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: x}, @}"
	inCustom    = "{apiVersion: example.com/v1, kind: Gadget, metadata: {name: x}, spec: {@}}"
	inCSV       = "{apiVersion: operators.coreos.com/v1alpha1, kind: ClusterServiceVersion, metadata: {name: x}, " +
		"spec: {install: {spec: {deployments: [{name: d, spec: {template: {spec: {containers: [{name: c, @}]}}}}]}}}}"

	gadgetCRD = `{spec: {versions: [{name: v1, schema: {openAPIV3Schema: {properties: {spec: {properties: {
		mode: {default: calm},
		parts: {x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [id]}}}}}}}]}}`
)

func framed(t testing.TB, frame, text string) *kube.Object {
	t.Helper()
	return parse(t, strings.Replace(frame, "@", text, 1))
}

// outcomes gives each edit as its outcome and the end of its path.
func outcomes(edits []Edit) string {
	var all []string
	for _, e := range edits {
		path := e.Path
		for _, frame := range []string{"spec.install.spec.deployments[name=d].", "spec.template.", "spec.", "containers[name=c]."} {
			path = strings.TrimPrefix(path, frame)
		}
		all = append(all, string(e.Outcome)+" "+path)
	}
	return strings.Join(all, "; ")
}

func TestMerge(t *testing.T) {
	t.Parallel()
	const a, b, c = "{verbs: [get], resources: [a]}", "{verbs: [get, list], resources: [b]}", "{verbs: [get], resources: [c]}"
	pods := func(verbs string) string { return "{verbs: [" + verbs + "], apiGroups: [''], resources: [pods]}" }
	for _, row := range []struct{ name, frame, base, live, next, want, edits string }{
		{"the release changes", inSpec, "replicas: 2", "replicas: 2", "replicas: 3", "replicas: 3", ""},
		{"the release removes", inSpec, "replicas: 2", "replicas: 2", "", "", ""},
		{"someone changes", inSpec, "replicas: 2", "replicas: 5", "replicas: 2", "replicas: 5", "kept replicas"},
		{"someone removes", inSpec, "paused: true", "", "paused: true", "", "kept paused"},
		{"both, the same", inSpec, "replicas: 2", "replicas: 5", "replicas: 5", "replicas: 5", ""},
		{"both, differently", inSpec, "replicas: 2", "replicas: 5", "replicas: 3", "replicas: 5", "conflict replicas"},
		{"changed and removed", inSpec, "replicas: 2", "replicas: 5", "", "replicas: 5", "conflict replicas"},
		{"to the default", inSpec, "replicas: 2", "replicas: 1", "replicas: 2", "replicas: 1", "kept replicas"},

		{"a default", inSpec, "", "replicas: 1", "replicas: 3", "replicas: 3", ""},
		{"a dropped zero", inPod, "hostNetwork: false", "", "hostNetwork: true", "hostNetwork: true", ""},
		{"a removed false", inPod, "automountServiceAccountToken: false", "", "automountServiceAccountToken: false", "", "kept automountServiceAccountToken"},
		{"a respelt quantity", inContainer, "resources: {limits: {cpu: 0.5}}", "resources: {limits: {cpu: 500m}}", "resources: {limits: {cpu: 1}}", "resources: {limits: {cpu: 1}}", ""},
		{"a default that goes stale", inContainer, "image: a", "image: a, imagePullPolicy: Always", "image: 'a:1'", "image: 'a:1'", ""},
		{"a default after a pin", inContainer, "image: a", "image: 'a:1', imagePullPolicy: Always", "image: a", "image: 'a:1', imagePullPolicy: Always", "kept image"},

		{"a stale union member", inSpec, "", "strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%}}", "strategy: {type: Recreate}", "strategy: {type: Recreate}", ""},
		{"an edited union member", inSpec, "", "strategy: {rollingUpdate: {maxSurge: 2}}", "strategy: {type: Recreate}", "strategy: {rollingUpdate: {maxSurge: 2}}", "conflict strategy"},
		{
			"a probe's other fields", inContainer, "livenessProbe: {exec: {command: [a]}}", "livenessProbe: {exec: {command: [a]}, timeoutSeconds: 9}",
			"livenessProbe: {grpc: {port: 1}}", "livenessProbe: {grpc: {port: 1}, timeoutSeconds: 9}", "kept livenessProbe.timeoutSeconds",
		},
		{
			"an edited probe is dropped", inContainer, "livenessProbe: {grpc: {port: 1}}", "livenessProbe: {grpc: {port: 1}, timeoutSeconds: 9}",
			"", "livenessProbe: {grpc: {port: 1}, timeoutSeconds: 9}", "conflict livenessProbe",
		},
		{
			"a struct is dropped by field", inContainer, "securityContext: {runAsUser: 1}", "securityContext: {runAsUser: 1, privileged: false}",
			"", "securityContext: {privileged: false}", "kept securityContext.privileged",
		},
		{"another volume source", inPod, "volumes: [{name: v, secret: {secretName: s}}]", "volumes: [{name: v, emptyDir: {}}]", "volumes: [{name: v, secret: {secretName: t}}]", "volumes: [{name: v, emptyDir: {}}]", "conflict volumes[name=v]"},

		{"flags respelt", inContainer, "args: [-a, b, -c=d]", "args: [-a, b, -c=d, --debug]", "args: [--a=b, --c, e, --f]", "args: [--a=b, --c, e, --f, --debug]", "kept args[--debug]"},
		{"a flag's value", inContainer, "args: [--a, b, --c=1]", "args: [--a=x, --c=1]", "args: [--a=b, --c=2]", "args: [--a=x, --c=2]", "kept args[--a]"},
		{"a flag removed", inContainer, "args: [--a, --b]", "args: [--b]", "args: [--a, --b, --c]", "args: [--b, --c]", "kept args[--a]"},
		{"a flag changed twice", inContainer, "args: [--v=1]", "args: [--v, '5']", "args: [--v=2]", "args: [--v, '5']", "conflict args[--v]"},
		{"only respelt by someone", inContainer, "args: [--a=b]", "args: [--a, b]", "args: [--a=b]", "args: [--a, b]", ""},
		{"before a positional", inContainer, "args: [serve, --a]", "args: [--debug, serve, --a]", "args: [serve, --b]", "args: [--debug, serve, --b]", "kept args[--debug]"},
		{"a repeated flag", inContainer, "args: [--x=1]", "args: [--x=1, --x=2]", "args: [--x=0]", "args: [--x=0, --x=2]", "kept args[--x=2]"},
		{"repeated flags as a set", inContainer, "args: [-x=a, -x=b, -x=c]", "args: [-x=b, -x=c]", "args: [-x=a, -x=b]", "args: [-x=b]", "kept args[--x=a]"},
		{
			"one port, two numbers", inContainer, "ports: [{name: p, containerPort: 1}]", "ports: [{name: p, containerPort: 2}]",
			"ports: [{name: p, containerPort: 3}]", "ports: [{name: p, containerPort: 2, protocol: TCP}]", "conflict ports",
		},
		{"a negative value", inContainer, "args: [--n, '-1']", "args: [--n, '-2']", "args: [--n, '-1', --m]", "args: [--n, '-2', --m]", "kept args[--n]"},
		{"any other list", inContainer, "command: [a]", "command: [a, b]", "command: [a, c]", "command: [a, b]", "conflict command"},
		{"flags of a removed container", inPod, "containers: [{name: c, args: [--a]}]", "containers: []", "containers: [{name: c, args: [--b]}]", "containers: []", "conflict containers[name=c]"},

		{"a node selector", inPod, "nodeSelector: {a: b}", "nodeSelector: {a: b, p: q}", "nodeSelector: {c: d}", "nodeSelector: {c: d, p: q}", "kept nodeSelector.p"},
		{
			"tolerations", inPod, "tolerations: [{key: a, effect: X}]", "tolerations: [{key: a, effect: X}, {key: a, effect: Z}]",
			"tolerations: [{key: a, effect: X, value: v}]", "tolerations: [{key: a, effect: X, value: v}, {key: a, effect: Z}]", "kept tolerations[key=a,effect=Z]",
		},
		{"rules", inRole, "rules: [" + a + "]", "rules: [" + a + ", " + c + "]", "rules: [" + b + "]", "rules: [" + b + ", " + c + "]", "kept rules[get c]"},
		{"a removed rule is extended", inRole, "rules: [" + pods("get") + "]", "", "rules: [" + pods("get, list") + "]", "", "conflict rules[get,list pods]"},
		{
			"a narrowed rule is extended", inRole, "rules: [" + pods("get, list") + "]", "rules: [" + pods("get") + "]",
			"rules: [" + pods("'*'") + "]", "rules: [" + pods("get") + "]", "conflict rules[* pods]; kept rules[get pods]",
		},
		{
			"a widened rule is extended", inRole, "rules: [" + pods("get") + "]", "rules: [" + pods("get, list") + "]",
			"rules: [" + pods("get, watch") + "]", "rules: [" + pods("get, watch") + ", " + pods("get, list") + "]", "kept rules[get,list pods]",
		},
		{"a removed rule shrinks", inRole, "rules: [" + pods("get, list") + "]", "", "rules: [" + pods("get") + "]", "", "kept rules[get pods]"},
		{
			"a removed rule takes in another", inRole, "rules: [" + pods("get, list, watch") + ", " + pods("get") + "]", "rules: [" + pods("get") + "]",
			"rules: [" + pods("get, list") + "]", "", "conflict rules[get,list pods]",
		},
		{"a removed rule is replaced", inRole, "rules: [" + pods("get") + "]", "", "rules: [" + pods("list") + "]", "rules: [" + pods("list") + "]", ""},
		{"a reordered rule", inRole, "rules: [" + b + "]", "rules: [{verbs: [list, get], resources: [b]}]", "", "", ""},
		{"the release's order", inContainer, "env: [{name: A}, {name: B}]", "env: [{name: A}, {name: B}, {name: M}]", "env: [{name: B}, {name: A}]", "env: [{name: B}, {name: A}, {name: M}]", "kept env[name=M]"},
		{"someone's order", inContainer, "env: [{name: A}, {name: B}]", "env: [{name: B}, {name: A}]", "env: [{name: A}, {name: B}]", "env: [{name: B}, {name: A}]", ""},
		{"in a CSV", inCSV, "image: a, args: [--a]", "image: a, args: [--a, --debug]", "image: b, args: [--b]", "image: b, args: [--b, --debug]", "kept args[--debug]"},

		{"a schema's default", inCustom, "", "mode: calm", "mode: wild", "mode: wild", ""},
		{"a schema's keys", inCustom, "parts: [{id: a}]", "parts: [{id: a}, {id: m}]", "parts: [{id: b}]", "parts: [{id: b}, {id: m}]", "kept parts[id=m]"},
		{"a list without keys", inCustom, "list: [a]", "list: [a, m]", "list: [b]", "list: [a, m]", "conflict list"},
		{"a null that means something", inCustom, "free: {a: 1}", "free: {a: 1}", "free: {grpc: null}", "free: {grpc: null}", ""},
	} {
		t.Run(row.name, func(t *testing.T) {
			t.Parallel()
			result := Merge(Input{
				Base: framed(t, row.frame, row.base), Live: framed(t, row.frame, row.live), New: framed(t, row.frame, row.next),
				Definitions: []*kube.Object{parse(t, strings.ReplaceAll(gadgetCRD, "\t", " "))},
			})
			if diff := cmp.Diff(framed(t, row.frame, row.want).Object, result.Merged.Object); diff != "" {
				t.Errorf("merged (-want +got):\n%s", diff)
			}
			if got := outcomes(result.Edits); got != row.edits {
				t.Errorf("edits: %q, want %q", got, row.edits)
			}
		})
	}
}

// owned gives a container's fields to managers, as in "kubectl-create": `"f:image":{}`.
func owned(t testing.TB, container string, managers map[string]string) *kube.Object {
	live := framed(t, inContainer, container)
	var entries []any
	for manager, fields := range managers {
		operation := "Update"
		if manager == kube.Manager {
			operation = "Apply"
		}
		set := parse(t, `{"f:spec":{"f:template":{"f:spec":{"f:containers":{'k:{"name":"c"}':{`+fields+`}}}}}}`).Object
		entries = append(entries, map[string]any{"manager": manager, "operation": operation, "fieldsType": "FieldsV1", "fieldsV1": set})
	}
	kube.Map(live.Object, "metadata")["managedFields"] = entries
	return live
}

func TestWhoChangedIt(t *testing.T) {
	t.Parallel()
	const image = "spec.template.spec.containers[name=c].image"
	ours := map[string]string{kube.Manager: `"f:image":{}`}
	for _, row := range []struct {
		name  string
		in    Input
		edits string
	}{
		{"admission, as opgrade wrote", Input{Live: owned(t, "image: mirror/a", ours), Recorded: true}, ""},
		{"someone, before opgrade carried it", Input{Live: owned(t, "image: mine", ours), Recorded: true, KnownEdits: []string{image}}, "conflict image"},
		{"an attempt", Input{Live: owned(t, "image: x", ours), Attempts: []*kube.Object{framed(t, inContainer, "image: x")}}, ""},
		{"the server, which owns nothing", Input{Live: owned(t, "image: a, workingDir: /x", ours)}, ""},
		{"whoever installed an altered file", Input{Live: owned(t, "image: a, workingDir: /x", map[string]string{"kubectl-create": `"f:workingDir":{}`})}, "kept workingDir"},
	} {
		row.in.Base, row.in.New = framed(t, inContainer, "image: a"), framed(t, inContainer, "image: b")
		if got := outcomes(Merge(row.in).Edits); got != row.edits {
			t.Errorf("%s: edits %q, want %q", row.name, got, row.edits)
		}
	}
}

func TestInfer(t *testing.T) {
	t.Parallel()
	edit := func(field string) map[string]string {
		return map[string]string{"kubectl-create": `".":{},"f:name":{}`, "kubectl-edit": `"f:` + field + `":{}`}
	}
	for _, row := range []struct {
		name, live        string
		managers          map[string]string
		next, want, edits string
	}{
		{"the installer's value", "workingDir: a", map[string]string{"kubectl-create": `"f:name":{},"f:workingDir":{}`}, "", "", ""},
		{"an edited value", "workingDir: m", edit("workingDir"), "workingDir: b", "workingDir: m", "kept workingDir"},
		{"an edited image", "image: m", edit("image"), "image: b", "image: m", "conflict image"},
		{"a list with all of the new", "args: [--a, --m]", edit("args"), "args: [--a]", "args: [--a, --m]", "kept args[--m]"},
		{"any other list", "args: [--a, --m]", edit("args"), "args: [--a, --b]", "args: [--a, --m]", "conflict args"},
		{"a second kubectl", "workingDir: m", map[string]string{"kubectl-create": `"f:name":{}`, "kubectl": `"f:workingDir":{}`}, "", "workingDir: m", "kept workingDir"},
		{"an unknown installer", "workingDir: a", map[string]string{"ci": `"f:name":{},"f:workingDir":{}`}, "workingDir: b", "workingDir: b", ""},
		{"a forgotten installation", "args: [--a, --m]", map[string]string{kube.Manager: `"f:name":{},"f:args":{}`}, "args: [--a]", "args: [--a, --m]", "conflict args"},
		{"no managers", "workingDir: m", nil, "workingDir: b", "workingDir: m", "kept workingDir"},
	} {
		t.Run(row.name, func(t *testing.T) {
			t.Parallel()
			in := Input{Live: owned(t, row.live, row.managers), New: framed(t, inContainer, row.next)}
			in.Base, in.GuessedFields = Infer(in)
			result := Merge(in)
			if diff := cmp.Diff(framed(t, inContainer, row.want).Object, result.Merged.Object); diff != "" {
				t.Errorf("merged (-want +got):\n%s", diff)
			}
			if got := outcomes(result.Edits); got != row.edits {
				t.Errorf("edits: %q, want %q", got, row.edits)
			}
		})
	}
}
