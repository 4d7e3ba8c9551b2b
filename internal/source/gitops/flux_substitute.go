package gitops

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"

	"opgrade.dev/opgrade/internal/kube"
)

const substituteMark = "kustomize.toolkit.fluxcd.io/substitute"

type postBuild struct {
	Substitute         map[string]string
	SubstituteFrom     []dataReference
	SubstituteStrategy string
}

// variables are those of a Kustomization's postBuild.
type variables struct {
	values map[string]string
	// secret holds the names of the values that come from Secrets.
	secret map[string]bool
	// encrypted holds the names of the variables that are set, but cannot be read.
	encrypted map[string]bool
	// incomplete is true if a ConfigMap or Secret that must exist is not in the repository, so any variable may be set.
	incomplete bool
	// active is false if Flux would leave the objects as they are.
	active bool
}

// variables returns nil if the Kustomization has no postBuild.
func (d *draft) variables(spec *postBuild) *variables {
	if spec == nil {
		return nil
	}
	v := &variables{values: map[string]string{}, secret: map[string]bool{}, encrypted: map[string]bool{}}
	set := func(values map[string]string, secret bool) {
		for name, value := range values {
			v.values[name], v.secret[name] = strings.ReplaceAll(value, "\n", ""), secret
			delete(v.encrypted, name)
		}
	}
	for _, ref := range spec.SubstituteFrom {
		from := d.data(ref, false)
		v.incomplete = v.incomplete || !from.found && !ref.Optional
		set(from.plain, ref.Kind == "Secret")
		maps.Copy(v.encrypted, from.encrypted)
	}
	set(spec.Substitute, false)
	v.active = len(v.values) > 0 || len(v.encrypted) > 0 || v.incomplete || spec.SubstituteStrategy == "Always"
	return v
}

// variableUse matches the start of a variable, and any operator that gives it a default.
var variableUse = lazyRegexp(`\$+\{#?(\w+)(:?[-=+?])?`)

// substitute replaces the variables in an object's YAML text. A variable that is certainly unset is empty, as in Flux.
// One that is set, or may be set, to something that cannot be read stays as it is written, unless it has a default.
func (v *variables) substitute(e entry) (entry, error) {
	if v == nil || !containsAny(toJSON(e.object.Object), "${", "$$") ||
		e.object.GetLabels()[substituteMark] == "disabled" || e.object.GetAnnotations()[substituteMark] == "disabled" {
		return e, nil
	}
	written := asYAML(e.object.Object)
	values := v.valuesFor(written, &e)
	if !v.active {
		return e, nil
	}
	id := kube.IDOf(e.object)
	substituted, err := envsubst.Eval(written, func(name string) (string, bool) { return values[name], true })
	if err != nil { // The error may quote the object.
		return e, fmt.Errorf("%s has a malformed ${...}; write $${ for a literal ${", id)
	}
	entries, err := decodeEntries(id.String()+" with its variables replaced", []byte(substituted))
	if err != nil {
		return e, err
	} else if len(entries) != 1 {
		return e, fmt.Errorf("%s is no longer one object when its variables are replaced", id)
	}
	e.object = entries[0].object
	return e, nil
}

// valuesFor returns the value of each variable in a text, and notes in e those that are unknown or secret.
func (v *variables) valuesFor(written string, e *entry) map[string]string {
	values := map[string]string{}
	for _, use := range variableUse().FindAllStringSubmatch(written, -1) {
		name, hasDefault, escaped := use[1], use[2] != "", strings.Index(use[0], "{")%2 == 0
		value, known := v.values[name]
		unreadable := v.encrypted[name] || !known && v.incomplete
		switch {
		case escaped:
		case known && !unreadable:
			if values[name] = value; v.secret[name] {
				e.secrets = append(e.secrets, value)
			}
		case unreadable || !hasDefault:
			if e.unknown = append(e.unknown, name); unreadable && !hasDefault {
				values[name] = "${" + name + "}"
			}
		}
	}
	e.unknown = slices.Compact(slices.Sorted(slices.Values(e.unknown)))
	return values
}
