package preview

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/migration"
)

// rulesLabel, set to "true", marks a ConfigMap of a release whose every value is a rule file.
const rulesLabel = "opgrade.dev/migrations"

// NewMigration returns the migration that an upgrade from installed to next runs: by the given rules, or if
// those are nil by next's own, to the version to, or if that is empty to next's. The objects of both releases
// must be in their namespaces. Whatever is known of installed will do, even nothing.
func NewMigration(given migration.Set, to string, installed, next source.Release) (m Migration, err error) {
	if m.Rules = given; given == nil {
		if m.Rules, err = ShippedRules(next.Objects); err != nil {
			return Migration{}, err
		}
	}
	m.From, m.To = asVersion(installed.Version), cmp.Or(to, asVersion(next.Version))
	switch {
	case m.Rules == nil && to != "":
		return Migration{}, errors.New("--to says how far to migrate, but the release ships no rules; pass --rules")
	case m.To == "" && given != nil:
		return Migration{}, errors.New("the release has no version to migrate the instances to; pass --to VERSION")
	case m.To == "": // A release's own rules end where it stands.
		if m.To = lastStep(m.Rules); m.To == "" {
			return Migration{}, nil
		}
	}
	m.tally = newTally()
	m.Owners = slices.Concat(identities(installed.Objects), identities(next.Objects))
	return m, m.Target("").Validate()
}

// asVersion drops what cannot be ordered, such as the tag "latest".
func asVersion(text string) string {
	if (migration.Target{Version: text}).Validate() != nil {
		return ""
	}
	return text
}

func lastStep(set migration.Set) (version string) {
	for _, rules := range set {
		for _, step := range rules.Steps {
			if version == "" || kube.Lower(version, step.Version) {
				version = step.Version
			}
		}
	}
	return version
}

// ShippedRules returns the rules in the ConfigMaps among objects that are marked as such.
func ShippedRules(objects []*kube.Object) (migration.Set, error) {
	var all migration.Set
	for _, o := range objects {
		if kube.TypeOf(o) != kube.ConfigMap || !strings.EqualFold(o.GetLabels()[rulesLabel], "true") {
			continue
		}
		data := kube.Map(o.Object, "data")
		for _, key := range slices.Sorted(maps.Keys(data)) {
			name := kube.IDOf(o).String() + ":" + key
			set, err := migration.Parse(name, []byte(kube.Field[string](data, key)))
			if err != nil {
				return nil, fmt.Errorf("the release's migration rules: %w", err)
			}
			for _, rules := range set {
				if all.For(rules.Kind) != nil {
					return nil, fmt.Errorf("%s: the release has other rules for %s too; choose with --rules", name, rules.Kind)
				}
			}
			all = append(all, set...)
		}
	}
	return all, nil
}
