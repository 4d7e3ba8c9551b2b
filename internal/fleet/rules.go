package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/migration"
)

// LoadRules reads built-in rules by their name, or else a rule file from a path or URL.
func LoadRules(ctx context.Context, ref string) (migration.Set, error) {
	if slices.Contains(migration.BuiltInNames(), strings.ToLower(ref)) {
		return migration.BuiltIn(strings.ToLower(ref))
	}
	data, err := read(ctx, ref)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; rules are a file, or one of %s", err, strings.Join(migration.BuiltInNames(), " and "))
	} else if err != nil {
		return nil, err
	}
	return migration.Parse(source.Name(ref), data)
}

func read(ctx context.Context, ref string) ([]byte, error) {
	r, err := source.Open(ctx, ref, source.MaxSize)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source.Name(ref), err)
	}
	return data, nil
}

func kindsOf(set migration.Set) string {
	kinds := make([]string, len(set))
	for i, rules := range set {
		kinds[i] = rules.Kind.String()
	}
	return strings.Join(kinds, ", ")
}
