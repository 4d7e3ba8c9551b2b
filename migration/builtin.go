package migration

import (
	"embed"
	"fmt"
	"strings"
)

//go:embed builtin/*.yaml
var builtIn embed.FS

// BuiltInNames lists the rule sets that come with opgrade.
func BuiltInNames() []string { return []string{"jaeger", "opentelemetry"} }

// BuiltIn returns one of the rule sets that [BuiltInNames] lists. The rules for the operator's main kind come first.
func BuiltIn(name string) (Set, error) {
	data, err := builtIn.ReadFile("builtin/" + name + ".yaml")
	if err != nil {
		return nil, fmt.Errorf("there are no built-in rules %q, only %s", name, strings.Join(BuiltInNames(), " and "))
	}
	set, err := Parse(name, data)
	if err != nil || name != "opentelemetry" {
		return set, err
	}
	instrumentation, err := instrumentationRules()
	return append(set, instrumentation), err
}
