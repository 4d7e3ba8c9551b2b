package preview

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/text"
	"opgrade.dev/opgrade/migration"
)

// RulesOrigin says how a printed command can load the rules that are in use. With the zero value, the command has a
// placeholder.
type RulesOrigin struct {
	// Ref is the argument of --rules: a rule file, the name of built-in rules, or a release that ships rules.
	Ref string
	// Command, if set, prints the release that ships the rules, and takes the place of Ref.
	Command string
}

// MigrateFiles returns the command that migrates files in place. An empty from becomes a placeholder.
func (r RulesOrigin) MigrateFiles(from, to string, files ...string) string {
	command, rules := "opgrade instances migrate", cmp.Or(r.Ref, "RULES")
	if r.Command != "" {
		command, rules = r.Command+" | "+command, "-"
	}
	for _, file := range files {
		command += " -f " + text.Shell(file)
	}
	return fmt.Sprintf("%s --rules %s --from %s --to %s --write",
		command, text.Shell(rules), text.Shell(cmp.Or(from, "OLD_VERSION")), text.Shell(to))
}

// ConvertByExport returns the steps that convert live instances to another group or kind, one to a line.
func (r RulesOrigin) ConvertByExport(kind schema.GroupKind, from, to string) []string {
	const file = "instances.yaml"
	return []string{
		"1. Export them: kubectl get " + text.Shell(kind.String()) + " --all-namespaces -o yaml > " + file,
		"2. Convert them: " + r.MigrateFiles(from, to, file),
		"3. Once the new CRD is installed, apply them: kubectl apply -f " + file,
		"4. Delete the old instances as the operator's release notes say.",
	}
}

// Converted returns the API version and kind that an instance in a file has after the migration.
func (m Migration) Converted(o *kube.Object) schema.GroupVersionKind {
	if d := migration.Decide(o, m.Target(migration.OwnerOf(o, ""))); d.Verdict == migration.Due ||
		d.Reason == migration.ReasonNoVersion {
		if result, err := m.Rules.Migrate(o, cmp.Or(d.Version, "0.0.0"), m.To, d.Strategy); err == nil {
			return result.Object.GroupVersionKind()
		}
	}
	return o.GroupVersionKind()
}

// newKindFinding blocks an upgrade whose rules would convert live instances to another group or kind.
func (m Migration) newKindFinding(kind schema.GroupKind, ids []kube.ID) check.Finding {
	instances := text.Count(len(ids), kind.Kind+" instance")
	return check.Finding{
		ID: check.NewID(check.Migration, kind.String(), "new-kind"), Check: check.Migration, Severity: check.Block,
		Message: fmt.Sprintf("the rules convert %s, but %v", instances, migration.ErrNewKind),
		Details: m.Origin.ConvertByExport(kind, m.From, m.To),
		Fix:     "export and convert them as shown, then accept this; the upgrade leaves the old instances as they are",
	}.About(ids...)
}
