package migrate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/migration"
)

// LoadRules returns the built-in rules with this name. Any other ref is the path or URL of a file of rules.
func LoadRules(ctx context.Context, ref string) (migration.Set, error) {
	if slices.Contains(migration.BuiltInNames(), strings.ToLower(ref)) {
		return migration.BuiltIn(strings.ToLower(ref))
	}
	file, err := manifest.Reader{}.File(ctx, ref)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; rules are a file, or one of %s", err, strings.Join(migration.BuiltInNames(), " and "))
	} else if err != nil {
		return nil, err
	}
	return migration.Parse(file.Name, file.Data)
}

func kindsOf(set migration.Set) string {
	kinds := make([]string, len(set))
	for i, rules := range set {
		kinds[i] = rules.Kind.String()
	}
	return strings.Join(kinds, ", ")
}
