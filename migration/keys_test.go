package migration_test

import (
	"testing"

	"opgrade.dev/opgrade/migration"
)

func TestAMigrationChangesNoFilteredLabelOrAnnotation(t *testing.T) {
	rules := parse(t, "defaults: [{path: spec.image, since: {1.0.0: 'widget:{version}'}}]")
	o := instance(t, rules, "")
	o.SetAnnotations(map[string]string{"team": "a", "example.opgrade.dev/note": "kept"})
	migrated := migrate(t, rules, o, "1.0.0", "2.0.0", migration.Merge).Object
	equal(t, "unfiltered annotations", 4, len(migrated.GetAnnotations()))
	equal(t, "filtered annotations", o.GetAnnotations(), migration.WithoutOwnKeys(migrated.GetAnnotations()))
	equal(t, "owner label", 0, len(migration.WithoutOwnKeys(map[string]string{migration.OwnerLabel: "ns.operator"})))
}
