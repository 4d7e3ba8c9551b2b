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

// BuiltIn returns one of the rule sets that [BuiltInNames] lists.
func BuiltIn(name string) (Set, error) {
	data, err := builtIn.ReadFile("builtin/" + name + ".yaml")
	if err != nil {
		return nil, fmt.Errorf("there are no built-in rules %q, only %s", name, strings.Join(BuiltInNames(), " and "))
	}
	return Parse(name, data)
}
