package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/instances/migrate"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/report"
	"opgrade.dev/opgrade/internal/text"
	"opgrade.dev/opgrade/migration"
)

func (a *app) instancesCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "instances",
		Short: "List, adopt and migrate an operator's custom resources",
		Long: `These commands work on the instances (custom resources) of one CRD. RESOURCE is any name that
kubectl accepts for the CRD. The commands cover all namespaces, unless you pass -n or name instances.`,
		Example: `  opgrade instances list widgets
  opgrade instances migrate widgets --rules rules.yaml --to 2.0.0`,
	}, a.instancesListCommand(), a.instancesAdoptCommand(), a.instancesMigrateCommand(), a.migrateStorageCommand())
}

// instanceSelection holds the flags that select instances on a cluster.
type instanceSelection struct {
	selector, ownerLabel string
	allNamespaces        bool
}

func (s *instanceSelection) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&s.selector, "selector", "l", "", "select only the instances with these `LABELS`")
	cmd.Flags().BoolVarP(&s.allNamespaces, "all-namespaces", "A", false, "cover all namespaces, even with -n")
	cmd.Flags().Bool("all", false, "cover every instance, which is the default")
	_ = cmd.Flags().MarkHidden("all") // It exists only because kubectl users expect it.
	cmd.Flags().StringVar(&s.ownerLabel, "owner-label", migration.OwnerLabel, "the `LABEL` that names an instance's owner")
}

// selectInstances returns the selection that args describe: RESOURCE, RESOURCE NAME... or RESOURCE/NAME...
func (a *app) selectInstances(ctx context.Context, s instanceSelection, args []string) (migrate.Selection, error) {
	resource, _, _ := strings.Cut(args[0], "/")
	f := migrate.Selection{Namespace: *a.kube.Namespace, Selector: s.selector}
	for i, arg := range args {
		if name, named := strings.CutPrefix(arg, resource+"/"); named || i > 0 {
			f.Names = append(f.Names, name)
		}
	}
	switch {
	case len(f.Names) > 0 && (s.selector != "" || s.allNamespaces):
		return f, errors.New("names cannot be combined with --selector or --all-namespaces")
	case len(f.Names) > 0:
		f.Namespace = a.namespace()
	case s.allNamespaces:
		f.Namespace = ""
	}
	config, err := a.restConfig()
	if err != nil {
		return f, err
	}
	if f.Client, err = cluster.New(config); err != nil {
		return f, err
	}
	f.Kind, err = migrate.Find(ctx, f.Client, resource)
	return f, err
}

// instanceWrite holds the options that the adopt and migrate commands share.
type instanceWrite struct {
	format      report.Format
	yes, dryRun bool
	diffs       int
	// verb is the action as messages name it: "adopt" or "migrate".
	verb string
	// goal completes the heading, as in "to 2.0.0".
	goal string
}

func (w *instanceWrite) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&w.yes, "yes", "y", false, "do not ask for confirmation")
	cmd.Flags().BoolVar(&w.dryRun, "dry-run", false, "show the plan, and write nothing")
	cmd.Flags().IntVar(&w.diffs, "diffs", 10, "show the diffs of at most `N` instances")
}

// writeInstances shows the planned items, asks for confirmation, calls write, and shows the result.
func (a *app) writeInstances(
	ctx context.Context, w instanceWrite, f migrate.Selection, items migrate.Items, write func(migrate.Selection) migrate.Items,
) error {
	where := f.Client.Server
	if name := a.contextName(); name != "" {
		where = fmt.Sprintf("context %s, %s", name, where)
	}
	verb := strings.ToUpper(w.verb[:1]) + w.verb[1:]
	heading := fmt.Sprintf("%s %s %s (%s)", verb, f.Kind.GroupResource(), w.goal, where)
	pending := items.Count(migrate.Pending)
	last := w.dryRun || pending == 0
	printer := a.printer(w.format)
	// With JSON output, standard output must hold only the result, so the plan goes to standard error.
	if w.format == report.FormatJSON && !last {
		printer = report.Printer{Out: a.ErrOut, Format: report.FormatText}
	}
	if err := printer.InstancePlan(heading, w.verb, items, w.diffs); err != nil || last {
		return errors.Join(err, instanceFailures(items))
	}
	if !w.yes {
		if err := a.confirm(ctx, fmt.Sprintf("%s %s?", verb, text.Count(pending, "instance"))); err != nil {
			return err
		}
	}
	step := "Writing " + text.Count(pending, "instance")
	a.progress.Show(plan.Event{Step: step})
	f.Progress = func(done, total int) {
		a.progress.Show(plan.Event{Step: step, Detail: fmt.Sprintf("%d of %d", done, total)})
	}
	results := write(f)
	if err := a.printer(w.format).InstanceResult(w.verb, results); err != nil {
		return err
	}
	if ctx.Err() != nil && results.Count(migrate.Written) < pending {
		return errors.New("interrupted; run the command again to finish")
	}
	return instanceFailures(results)
}

// instanceFailures returns an error that counts the failed instances. The printed report has already given the
// reasons.
func instanceFailures(items migrate.Items) error {
	if failed := items.Count(migrate.Failed); failed > 0 {
		return fmt.Errorf("%s failed", text.Count(failed, "instance"))
	}
	return nil
}

// checkVersion returns an error if a flag's value is neither empty nor a valid version.
func checkVersion(flag, version string) error {
	if err := (migration.Target{Version: version}).Validate(); version != "" && err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	return nil
}
