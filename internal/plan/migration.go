package plan

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/release"
	"opgrade.dev/opgrade/migration"
)

// Migration is the rules of an upgrade, and which instances they are run on. The zero one migrates nothing.
type Migration struct {
	Rules migration.Set
	// From is the version that an instance without one counts as. If it is empty, such an instance is left behind.
	From, To string
	// Owners are the identities that the operator may have, as they appear in a label.
	Owners []string
}

// Target returns the target for the instances that have this owner, which may be none.
func (m Migration) Target(owner string) migration.Target {
	target := migration.Target{Version: m.To, Unversioned: m.From}
	if slices.Contains(m.Owners, owner) {
		target.Owner = owner
	}
	return target
}

// Migrators lets the checks judge instances as they will be after the migration.
func (m Migration) Migrators() map[schema.GroupKind]check.Migrator {
	migrators := map[schema.GroupKind]check.Migrator{}
	for _, rules := range m.Rules {
		migrators[rules.Kind] = m.Migrate
	}
	return migrators
}

// Migrate is the check.Migrator for every kind that there are rules for.
func (m Migration) Migrate(o *release.Object) (migrated *release.Object, leftBehind string) {
	d := migration.Decide(o, m.Target(migration.OwnerOf(o, "")))
	if d.Verdict == migration.LeftBehind {
		return nil, d.Message
	} else if d.Verdict != migration.Due {
		return nil, ""
	}
	result, err := m.Rules.For(release.IDOf(o).GroupKind()).Migrate(o, d.Version, m.To, d.Strategy)
	if err != nil {
		return nil, "the rules fail at " + err.Error()
	}
	return result.Object, ""
}

// Values returns what an instance says: everything but its type, metadata and status. It shares o's maps.
func Values(o *release.Object) map[string]any {
	values := maps.Clone(o.Object)
	for _, key := range []string{"apiVersion", "kind", "metadata", "status"} {
		delete(values, key)
	}
	return values
}

// Identities returns the owners under which the workloads among objects may claim instances: each one's
// namespace, with its OPERATOR_NAME or its own name, and any identity in that namespace that it is passed.
func Identities(objects []*release.Object) []string {
	index := release.Index(objects)
	var identities []string
	for _, o := range objects {
		for _, container := range release.Containers(o) {
			variables, prefix := environment(container, o.GetNamespace(), index), o.GetNamespace()+"."
			if name := variables["OPERATOR_NAME"]; name == "" {
				identities = append(identities, prefix+o.GetName())
			} else if namespace := variables["POD_NAMESPACE"]; namespace != "" {
				identities = append(identities, namespace+"."+name)
			} else {
				identities = append(identities, prefix+name)
			}
			for _, argument := range release.Field[[]any](container, "args") {
				text, _ := argument.(string)
				if value := text[strings.LastIndex(text, "=")+1:]; strings.HasPrefix(value, prefix) {
					identities = append(identities, value)
				}
			}
		}
	}
	for i, identity := range identities {
		identities[i] = migration.OwnerValue(identity)
	}
	slices.Sort(identities)
	return slices.Compact(identities)
}

// environment returns the variables of a container whose values are in the release.
func environment(container map[string]any, namespace string, index map[release.ID]*release.Object) map[string]string {
	data := func(ref map[string]any) map[string]any {
		if o := index[release.ID{Kind: "ConfigMap", Namespace: namespace, Name: release.Field[string](ref, "name")}]; o != nil {
			return release.Map(o.Object, "data")
		}
		return nil
	}
	variables := map[string]string{}
	for _, from := range release.Maps(container, "envFrom") {
		for key, value := range data(release.Map(from, "configMapRef")) {
			variables[release.Field[string](from, "prefix")+key], _ = value.(string)
		}
	}
	for _, variable := range release.Maps(container, "env") {
		value := release.Field[string](variable, "value")
		if ref := release.Map(variable, "valueFrom", "configMapKeyRef"); ref != nil {
			value = release.Field[string](data(ref), release.Field[string](ref, "key"))
		}
		variables[release.Field[string](variable, "name")] = value
	}
	return variables
}
