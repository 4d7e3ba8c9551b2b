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

// LoadRules reads built-in rules by their name, or else a rule file from a path or URL.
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
