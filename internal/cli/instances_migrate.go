package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/instances/migrate"
	"opgrade.dev/opgrade/internal/report"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/text"
	"opgrade.dev/opgrade/migration"
)

// formatYAML is an extra output format that only instances migrate -f supports.
const formatYAML report.Format = "yaml"

type migrateOptions struct {
	instanceSelection
	instanceWrite
	rules   string
	target  migration.Target
	files   []string
	save    bool
	noStamp bool
}

func (a *app) instancesMigrateCommand() *cobra.Command {
	o := migrateOptions{instanceWrite: instanceWrite{verb: "migrate", format: report.FormatText}}
	cmd := &cobra.Command{
		Use:   "migrate [RESOURCE [NAME...] | -f FILE] --rules RULES --to VERSION",
		Short: "Move instances to a later version, on a cluster or in files",
		Long: `Run the migration steps that each instance has not had yet. An instance is skipped if it is
unmanaged, has the upgrade strategy None, or belongs to an operator that --owner does not name.
If one instance fails, the others are still migrated.

On a cluster, migrate shows the diffs and asks for confirmation. RESOURCE defaults to the kind
that the rules are for. With -f it needs no cluster, and changes files only with --write.

Rules can convert instances to a new API version, group or kind. On a cluster, a new version is
followed by the storage migration, and a new group or kind is refused.`,
		Example: `  # On the cluster
  opgrade instances migrate widgets --rules rules.yaml --to 2.0.0

  # In Git, keeping comments and order
  opgrade instances migrate -f collectors/ --rules opentelemetry --from 0.98.0 --to 0.122.0 --write`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.validate(args); err != nil {
				return err
			}
			rules, err := a.loadRules(cmd.Context(), o.rules)
			if err != nil {
				return err
			}
			o.target.OwnerLabel, o.goal = o.ownerLabel, "to "+o.target.Version
			m := migrate.Migration{Rules: rules, Target: o.target, Origin: rulesOrigin(o.rules), NoStamp: o.noStamp}
			if len(o.files) > 0 {
				return a.migrateFiles(cmd.Context(), o, m)
			}
			return a.migrateLive(cmd.Context(), o, m, args)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.rules, "rules", "",
		"a rule `FILE`, a release that ships rules, or the built-in opentelemetry or jaeger")
	flags.StringVar(&o.target.Version, "to", "", "the `VERSION` to migrate to")
	flags.StringVar(&o.target.Unversioned, "from", "", "the `VERSION` to assume for instances that record none")
	flags.StringVar(&o.target.Owner, "owner", "", "also migrate the instances of this `OWNER`")
	flags.StringArrayVarP(&o.files, "filename", "f", nil,
		"migrate a `FILE`, folder, URL or - instead of the cluster (repeatable)")
	flags.BoolVar(&o.save, "write", false, "with -f, save the migrated files")
	flags.BoolVar(&o.noStamp, "no-stamp", false, "with -f, leave an instance alone if only its recorded version would change")
	flags.FuncP("output", "o", "`format`: text, json or markdown; with -f also yaml", o.setFormat)
	complete(cmd, "output", append(report.Formats(), string(formatYAML))...)
	o.instanceSelection.addFlags(cmd)
	o.instanceWrite.addFlags(cmd)
	a.pullFlags(cmd)
	return cmd
}

func (o *migrateOptions) setFormat(name string) error {
	if strings.EqualFold(name, string(formatYAML)) {
		o.format = formatYAML
		return nil
	}
	return o.format.Set(name)
}

func (o *migrateOptions) validate(args []string) error {
	switch inFiles := len(o.files) > 0; {
	case inFiles && len(args) > 0:
		return errors.New("give either a RESOURCE on the cluster or -f FILE, with -f before each file")
	case o.rules == "":
		return errors.New("--rules is missing; give a rule file, or one of " +
			strings.Join(migration.BuiltInNames(), " and "))
	case o.target.Version == "":
		return errors.New("--to is missing; give the version to migrate to")
	case !inFiles && (o.save || o.noStamp || o.format == formatYAML):
		return errors.New("--write, --no-stamp and -o yaml are for files; pass -f FILE")
	case o.rules == "-" && slices.Contains(o.files, "-"):
		return errors.New("standard input can be only one of --rules and -f; save the other to a file")
	case inFiles && o.selector != "":
		return errors.New("--selector is for a cluster; with -f, name the files to migrate")
	case o.save && o.dryRun:
		return errors.New("--write and --dry-run contradict each other; leave one out")
	case o.save && slices.ContainsFunc(o.files, func(ref string) bool { return ref == "-" || manifest.IsURL(ref) }):
		return errors.New("--write cannot save standard input or a URL; print the result with -o yaml")
	}
	return cmp.Or(checkVersion("--to", o.target.Version), checkVersion("--from", o.target.Unversioned))
}

func (a *app) migrateLive(ctx context.Context, o migrateOptions, m migrate.Migration, args []string) error {
	// Built-in rules start with those for the operator's main kind.
	if len(args) == 0 && len(m.Rules) > 1 && !migrate.IsBuiltIn(o.rules) {
		return errors.New("the rules are for several kinds; give the RESOURCE to migrate, or -f FILE")
	} else if len(args) == 0 {
		args = []string{m.Rules[0].Kind.String()}
	}
	f, err := a.selectInstances(ctx, o.instanceSelection, args)
	if err != nil {
		return err
	}
	items, err := f.Plan(ctx, m)
	if err != nil {
		return err
	}
	if err := m.RefuseNewKind(items); err != nil {
		return err
	}
	suggestFlags(items)
	write := func(f migrate.Selection) migrate.Items { return f.Migrate(ctx, m, items) }
	if err := a.writeInstances(ctx, o.instanceWrite, f, items, write); err != nil {
		return err
	}
	return a.storeConverted(ctx, o, f, m.NewVersion(f.Kind))
}

// suggestFlags appends to each skipped item's message the flag that would let it be migrated.
func suggestFlags(items migrate.Items) {
	for i, item := range items {
		switch item.Decision.Reason {
		case migration.ReasonNoVersion:
			items[i].Message += "; give the version that it is written for with --from"
		case migration.ReasonForeignOwner:
			items[i].Message += "; to migrate it anyway, pass --owner " + text.Shell(item.Decision.Owner)
		default:
		}
	}
}
