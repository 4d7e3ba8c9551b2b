package e2e

import (
	"encoding/base64"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
)

// walkObject is an object that the random walk's releases ship.
type walkObject struct {
	// name is the kind and the name, as in Deployment/operator.
	name string
	// resource is the plural under which the server has the kind.
	resource string
	// manifest is the part of the object that is the same in every release.
	manifest string
	// optional says that some releases leave the object out.
	optional bool
}

const (
	walkCRD        = "CustomResourceDefinition/gadgets.$NS.example.com"
	walkDeployment = "Deployment/operator"
	walkInstance   = "Gadget/default"

	walkContainer = "spec.template.spec.containers[name=manager]"
	walkImage     = walkContainer + ".image"
)

// walkObjects returns the objects in an order in which they can be created.
func walkObjects() []walkObject {
	const rbac = "apiVersion: rbac.authorization.k8s.io/v1"
	return []walkObject{
		{name: walkCRD, resource: "customresourcedefinitions", manifest: gadgets},
		{name: "ServiceAccount/operator", resource: "serviceaccounts", manifest: "apiVersion: v1"},
		{name: "ConfigMap/settings", resource: "configmaps", manifest: "apiVersion: v1"},
		{name: "ConfigMap/extras", resource: "configmaps", manifest: "apiVersion: v1", optional: true},
		{name: "Secret/credentials", resource: "secrets", manifest: "{apiVersion: v1, type: Opaque, data: {user: b3A=}}"},
		{name: "Role/operator", resource: "roles", manifest: rbac},
		{name: "RoleBinding/operator", resource: "rolebindings", manifest: rbac + `
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: operator}
subjects: [{kind: ServiceAccount, name: operator, namespace: $NS}]`},
		{name: "Service/operator", resource: "services", optional: true, manifest: `
apiVersion: v1
spec: {selector: {app: operator}, ports: [{name: web, port: 80, protocol: TCP, targetPort: 80}]}`},
		{name: walkDeployment, resource: "deployments", manifest: `
apiVersion: apps/v1
spec:
  progressDeadlineSeconds: 1
  selector: {matchLabels: {app: operator}}
  template:
    metadata: {labels: {app: operator, tier: control}}
    spec: {serviceAccountName: operator, containers: [{name: manager}]}`},
		{name: walkInstance, resource: "gadgets", optional: true, manifest: "apiVersion: $NS.example.com/v1"},
	}
}

// walkField is a value that releases and administrators set, change and remove.
type walkField struct {
	fieldRef
	// set gives the field the nth of its values, or removes it if n is 0.
	set func(object map[string]any, n int)
	// required says that the field is never removed.
	required bool
	// atomic says that the field lies in a list or map that server-side apply replaces as a whole.
	atomic bool
	// immutable says that changing the field recreates the object. Only releases change it, and never administrators.
	immutable bool
}

func walkFields() []walkField {
	text := func(format string) func(int) any { return func(n int) any { return fmt.Sprintf(format, n) } }
	word, number := text("value-%d"), func(n int) any { return int64(n) }
	secret := func(n int) any { return base64.StdEncoding.EncodeToString(fmt.Append(nil, "password-", n)) }
	fields := []walkField{
		plainField(walkCRD, "metadata.labels.team", word),
		plainField("ServiceAccount/operator", "metadata.annotations.role", word),
		plainField("ConfigMap/settings", "data.level", word),
		plainField("ConfigMap/settings", "data.region", word),
		plainField("ConfigMap/settings", "metadata.labels.team", word),
		plainField("ConfigMap/extras", "data.theme", word),
		plainField("Secret/credentials", "data.password", secret),
		plainField("Secret/credentials", "data.token", secret),
		ruleField("pods"), ruleField("services"), ruleField("endpoints"),
		plainField("RoleBinding/operator", "metadata.labels.team", word),
		plainField("Service/operator", "metadata.annotations.balancer", word),
		elementField("Service/operator", "spec.ports[port=443,protocol=TCP].targetPort", number,
			map[string]any{"name": "tls", "port": int64(443), "protocol": "TCP"}),
		plainField(walkDeployment, "spec.template.metadata.annotations.scrape", word),
		plainField(walkDeployment, walkContainer+".resources.requests.cpu", text("%d1m")),
		plainField(walkDeployment, walkContainer+".resources.limits.memory", text("%d1Mi")),
		elementField(walkDeployment, walkContainer+".env[name=PROXY].value", word, map[string]any{"name": "PROXY"}),
		elementField(walkDeployment, walkContainer+".env[name=ZONE].value", word, map[string]any{"name": "ZONE"}),
		flagField("--level"), flagField("--workers"), flagField("--resync"),
		plainField(walkInstance, "spec.size", number),
		plainField(walkInstance, "spec.options.colour", word),
	}
	replicas := plainField(walkDeployment, "spec.replicas", number)
	image := plainField(walkDeployment, walkImage, text("example.com/operator:1.%d.0"))
	replicas.required, image.required = true, true

	disk := plainField(walkDeployment, "spec.template.spec.nodeSelector.disk", word)
	pool := plainField(walkDeployment, "spec.template.spec.nodeSelector.pool", word)
	disk.atomic, pool.atomic = true, true

	selector := plainField(walkDeployment, "spec.selector.matchLabels.tier", func(int) any { return "control" })
	role := plainField("RoleBinding/operator", "roleRef.name", text("role-%d"))
	selector.immutable, role.immutable, role.required = true, true, true
	return append(fields, replicas, image, disk, pool, selector, role)
}

// holderOf returns the map that holds the path's last field, and that field's name. It creates what is missing.
func holderOf(object map[string]any, path string) (map[string]any, string) {
	steps := strings.Split(path, ".")
	for _, step := range steps[:len(steps)-1] {
		if step == "containers[name=manager]" {
			if object["containers"] == nil {
				object["containers"] = []any{map[string]any{"name": "manager"}}
			}
			object = kube.Maps(object, "containers")[0]
			continue
		}
		if object[step] == nil {
			object[step] = map[string]any{}
		}
		object = kube.Map(object, step)
	}
	return object, steps[len(steps)-1]
}

func plainField(object, path string, value func(int) any) walkField {
	return walkField{fieldRef: fieldRef{object, path}, set: func(o map[string]any, n int) {
		holder, name := holderOf(o, path)
		if delete(holder, name); n != 0 {
			holder[name] = value(n)
		}
	}}
}

// listField returns a field that is set by adding a whole list element, and removed by deleting that element.
func listField(object, path string, element func(int) any) walkField {
	open := strings.LastIndex(path, "[")
	key, _, _ := strings.Cut(path[open+1:], "]")
	return walkField{fieldRef: fieldRef{object, path}, set: func(o map[string]any, n int) {
		holder, name := holderOf(o, path[:open])
		list, _ := holder[name].([]any)
		switch i := slices.IndexFunc(list, func(item any) bool { return elementKey(name, item) == key }); {
		case i >= 0 && n == 0:
			holder[name] = slices.Delete(list, i, i+1)
		case i >= 0:
			list[i] = element(n)
		case n != 0:
			holder[name] = append(list, element(n))
		}
	}}
}

func elementField(object, path string, value func(int) any, rest map[string]any) walkField {
	return listField(object, path, func(n int) any {
		element := maps.Clone(rest)
		element[path[strings.LastIndex(path, ".")+1:]] = value(n)
		return element
	})
}

func flagField(flag string) walkField {
	f := listField(walkDeployment, walkContainer+".args["+flag+"]", func(n int) any { return fmt.Sprint(flag, "=", n) })
	f.atomic = true
	return f
}

// ruleField returns a field that is one RBAC rule. It has only one possible value, because a rule has no key, so a
// changed rule would count as a different rule.
func ruleField(resource string) walkField {
	f := listField("Role/operator", "rules[get "+resource+"]", func(int) any {
		return map[string]any{"apiGroups": []any{""}, "resources": []any{resource}, "verbs": []any{"get"}}
	})
	f.atomic = true
	return f
}

// walkRelease describes a generated release.
type walkRelease struct {
	// serial counts the releases, and gives the version.
	serial int
	// values has the number that is passed to each field's set function, or 0 for a field that the release lacks.
	values map[fieldRef]int
	// omitted marks the optional objects that the release lacks.
	omitted map[string]bool
	// schema changes when the CRD's schema does.
	schema int
	// broken says that the release's image never starts.
	broken bool
}

func (r walkRelease) version() string { return fmt.Sprintf("1.%d.0", r.serial) }

// next returns a release that differs from r in about a fifth of its fields.
func (r walkRelease) next(random *rand.Rand) walkRelease {
	next := walkRelease{serial: r.serial + 1, values: map[fieldRef]int{}, omitted: map[string]bool{}, schema: r.schema}
	for _, f := range walkFields() {
		switch {
		case r.serial > 0 && f.path != walkImage && random.IntN(5) > 0:
			next.values[f.fieldRef] = r.values[f.fieldRef]
		case f.required || random.IntN(3) > 0:
			next.values[f.fieldRef] = next.serial
		}
	}
	for _, o := range walkObjects() {
		next.omitted[o.name] = o.optional && random.IntN(6) == 0
	}
	if random.IntN(4) == 0 {
		next.schema = next.serial
	}
	return next
}

// objects renders the release.
func (r walkRelease) objects(w *world) objectSet {
	objects := objectSet{}
	for _, o := range walkObjects() {
		if !r.omitted[o.name] {
			objects[o.name] = o.render(w)
		}
	}
	for _, f := range walkFields() {
		if o := objects[f.object]; o != nil && r.values[f.fieldRef] != 0 {
			f.set(o.Object, r.values[f.fieldRef])
		}
	}
	version := kube.Maps(objects[walkCRD].Object, "spec", "versions")[0]
	kube.Map(version, "schema", "openAPIV3Schema")["description"] = fmt.Sprint("Gadget ", r.schema)
	if r.broken {
		container, name := holderOf(objects[walkDeployment].Object, walkImage)
		container[name] = "example.com/broken:" + r.version()
	}
	return objects
}

func (o walkObject) render(w *world) *kube.Object {
	object := &kube.Object{Object: parseYAML[map[string]any](w.t, w.expand(o.manifest))}
	kind, name, _ := strings.Cut(w.expand(o.name), "/")
	object.SetKind(kind)
	object.SetName(name)
	if o.name != walkCRD {
		object.SetNamespace(w.ns)
	}
	return object
}

// nameOnly returns an object that has nothing but the name of o, as the start of a partial server-side apply.
func nameOnly(o *kube.Object) *kube.Object {
	bare := &kube.Object{}
	bare.SetGroupVersionKind(o.GroupVersionKind())
	bare.SetName(o.GetName())
	return bare
}
