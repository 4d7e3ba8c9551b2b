package migrationtest_test

import (
	"fmt"
	"log"
	"os"

	"opgrade.dev/opgrade/migration"
	"opgrade.dev/opgrade/migration/migrationtest"
)

// In a test, migrationtest.Run(t, rules, dir) does this for every case in dir.
func ExampleVerify() {
	const dir = "../testdata/widget"
	text, err := os.ReadFile(dir + "/rules.yaml")
	if err != nil {
		log.Fatal(err)
	}
	rules, err := migration.Parse("rules.yaml", text)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(migrationtest.Verify(rules, dir, "rename")) // rename.before.yaml becomes rename.after.yaml.

	rules[0].Steps = nil
	fmt.Println(migrationtest.Verify(rules, dir, "legacy")) // Without its check, legacy.before.yaml does not fail.
	// Output:
	// <nil>
	// the migration succeeded, want an error with "the legacy mode is gone"
}
