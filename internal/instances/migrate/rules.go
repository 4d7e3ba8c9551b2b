package migrate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/instances/preview"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/migration"
)

// IsBuiltIn reports whether ref names built-in rules.
func IsBuiltIn(ref string) bool {
	return slices.Contains(migration.BuiltInNames(), strings.ToLower(ref))
}

// LoadRules returns the built-in rules with this name. Any other ref is a path, a URL or "-", and holds either rules or
// the manifests of a release that ships them.
func LoadRules(ctx context.Context, stdin io.Reader, ref string) (migration.Set, error) {
	if IsBuiltIn(ref) {
		return migration.BuiltIn(strings.ToLower(ref))
	}
	file, err := manifest.Reader{Stdin: stdin}.File(ctx, ref)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; rules are a file, or one of %s", err, strings.Join(migration.BuiltInNames(), " and "))
	} else if err != nil {
		return nil, err
	}
	if objects, err := manifest.Decode(file.Name, bytes.NewReader(file.Data)); err == nil && len(objects) > 0 {
		return RulesOf(file.Name, objects)
	}
	return migration.Parse(file.Name, file.Data)
}

// RulesOf returns the rules that a release ships. It fails if there are none.
func RulesOf(name string, release []*kube.Object) (migration.Set, error) {
	rules, err := preview.ShippedRules(release)
	if err == nil && rules == nil {
		err = fmt.Errorf("%s is not a rule file, and has no ConfigMap with the label opgrade.dev/migrations", name)
	}
	return rules, err
}

func kindsOf(set migration.Set) string {
	kinds := make([]string, len(set))
	for i, rules := range set {
		kinds[i] = rules.Kind.String()
	}
	return strings.Join(kinds, ", ")
}
