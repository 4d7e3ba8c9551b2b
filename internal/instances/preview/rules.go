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

// rulesLabel is set to "true" on a ConfigMap of a release to say that each of its values is a file of migration
// rules.
const rulesLabel = "opgrade.dev/migrations"

// NewMigration returns the migration that an upgrade from installed to next runs. If given is nil, it uses the rules
// that next ships. If to is empty, it migrates to next's version. The objects of both releases must be in their
// namespaces, and installed may be incomplete or empty.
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
	case m.To == "": // The release has no version, so its own rules run up to their last step.
		if m.To = m.Rules.LastVersion(); m.To == "" {
			return Migration{}, nil
		}
	}
	m.tally = newTally()
	m.Owners = slices.Concat(identities(installed.Objects), identities(next.Objects))
	return m, m.Target("").Validate()
}

// asVersion returns text if it is a version that can be ordered, and "" for anything else, such as the tag "latest".
func asVersion(text string) string {
	if (migration.Target{Version: text}).Validate() != nil {
		return ""
	}
	return text
}

// ShippedRules parses the rules in those ConfigMaps among the objects that have the label opgrade.dev/migrations.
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
