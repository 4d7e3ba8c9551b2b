package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/release"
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

// Migration is a set of rules, and where to take instances with them.
type Migration struct {
	Rules  migration.Set
	Target migration.Target
}

// Plan works out what becomes of one instance. It writes nothing, and does not change o.
func (m Migration) Plan(o *release.Object) Item {
	item := Item{Before: o, Decision: migration.Decide(o, m.Target)}
	rules := m.Rules.For(item.ID().GroupKind())
	switch d := item.Decision; {
	case rules == nil:
		return item.with(Skipped, "there are no rules for its kind")
	case d.Verdict == migration.Current:
		return item.with(Unchanged, "")
	case d.Verdict != migration.Due:
		return item.with(Skipped, d.Message)
	}
	result, err := rules.Migrate(o, item.Decision.Version, m.Target.Version, item.Decision.Strategy)
	if err != nil {
		return item.with(Failed, err.Error())
	}
	item.After, item.Steps, item.Warnings, item.moved = result.Object, result.Steps, result.Warnings, result.Moved
	return item.with(Pending, "")
}
