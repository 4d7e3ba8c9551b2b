package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/report"
	"opgrade.dev/opgrade/internal/upgrade"
)

// flow holds the steps that every command with a plan shares: make the plan, show it, ask for confirmation, and apply
// it.
type flow struct {
	*app
	request  upgrade.Request
	format   report.Format
	yes      bool
	exitCode bool
	dryRun   bool
	// hideNotes leaves out the NOTES.txt of a chart.
	hideNotes bool
	// collect, if set, receives each plan instead of the plan being printed.
	collect func(*plan.Plan)
	waves   waveFlags
	// delegate, if set, receives each request instead of the flow planning and applying it. --wave sets it.
	delegate func(context.Context, upgrade.Request) error
	// confirmed, if set, reports whether the user has already seen and confirmed a plan, as one of several.
	confirmed func(*upgrade.Plan) bool
	// inNamespace, if set, takes the place of -n.
	inNamespace *string
	// sources is set only by diff.
	sources report.Sources
}

// newFlow returns a flow and adds its flags to cmd. The flags for applying a plan are added only if the command
// writes.
func (a *app) newFlow(cmd *cobra.Command, operation plan.Operation, writes bool) *flow {
	f := &flow{app: a, request: upgrade.Request{Operation: operation}, dryRun: !writes}
	flags := cmd.Flags()
	a.planOutputFlag(cmd, &f.format)
	overrideFlags(cmd, &f.request.Overrides)
	if operation != plan.Uninstall {
		decisionFlags(cmd, &f.request.Decisions)
	}
	flags.StringVar(&f.request.Expect, "expect", "", "block unless the plan has this `DIGEST`")
	if operation == plan.Upgrade {
		f.waves.add(cmd)
		flags.Lookup("expect").Usage += "; with --wave, one of several, separated by commas"
		flags.BoolVar(&f.request.RollbackOnFailure, "rollback-on-failure", false,
			"roll back to the last successful revision if this one fails")
	}
	if !writes {
		flags.BoolVar(&f.exitCode, "exit-code", false, "exit with status 3 if the plan has changes")
		return f
	}
	backupFlag(cmd, &f.request.BackupFolder)
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask for confirmation; a blocked plan still stops")
	flags.BoolVar(&f.request.NoWait, "no-wait", false, "do not wait for workloads to become ready")
	flags.DurationVar(&f.request.Timeout, "timeout", upgrade.DefaultTimeout, "the total time to wait")
	if operation != plan.Upgrade {
		flags.BoolVar(&f.dryRun, "dry-run", false, "only show the plan")
	}
	return f
}

func (f *flow) validate() error {
	if !f.dryRun && f.request.Timeout <= 0 {
		return errors.New("--timeout must be positive; --no-wait skips waiting")
	}
	return validateDecisions(f.request.Decisions)
}

// run plans the flow's request and, unless it is a dry run, applies it.
func (f *flow) run(ctx context.Context, u *upgrade.Upgrader) error {
	f.request.Namespace, f.request.DefaultNamespace = f.askedNamespace(), f.namespace()
	if f.delegate != nil {
		return f.delegate(ctx, f.request)
	}
	if err := f.validate(); err != nil {
		return err
	}
	f.request.WillApply = !f.dryRun
	p, err := u.Plan(ctx, f.request)
	if err != nil {
		return err
	}
	p.Context = f.contextName()
	if err := f.present(ctx, p); err != nil || f.dryRun {
		return err
	}
	revision, err := u.Apply(ctx, p)
	switch {
	case err != nil:
		return err
	case p.Operation == plan.Uninstall:
		f.say("%s is uninstalled.", p.Installation)
	case p.Operation == plan.Orphan:
		f.say("%s is forgotten; its objects stay.", p.Installation)
	case p.Idle():
		f.say("%s is up to date at revision %d; nothing was written.", p.Installation, revision.Number)
	default:
		f.say("%s is at revision %d.", strings.TrimSpace(p.Installation+" "+p.To), revision.Number)
		if notes := strings.TrimSpace(p.ChartNotes()); notes != "" && !f.hideNotes {
			f.say("The chart's notes:")
			for line := range strings.Lines(notes) {
				f.say("  %s", strings.TrimRight(strings.ReplaceAll(line, "\t", "  "), "\r\n"))
			}
		}
	}
	return nil
}

// askedNamespace returns the namespace that the user asked for, or "".
func (f *flow) askedNamespace() string { return *cmp.Or(f.inNamespace, f.kube.Namespace) }

// present shows a plan, and asks for confirmation if it is about to be written.
func (f *flow) present(ctx context.Context, p *upgrade.Plan) error {
	if f.confirmed != nil && f.confirmed(p) {
		return nil
	}
	if err := f.show(p.Plan); err != nil || f.dryRun || p.Idle() {
		return err
	}
	return f.ask(ctx, p.Plan)
}

func (f *flow) ask(ctx context.Context, p *plan.Plan) error {
	if f.yes {
		return nil
	}
	return f.confirmPlan(ctx, "Apply this plan to", p, f.format)
}

// show prints a plan. It returns upgrade.ErrBlocked or errChanges if the plan calls for a non-zero exit status.
func (f *flow) show(p *plan.Plan) error {
	printer := f.printer(f.format)
	printer.Sources = f.sources
	if f.collect != nil {
		f.collect(p)
	} else if err := printer.Plan(p); err != nil {
		return notShown(err)
	}
	switch {
	case p.Blocked:
		return upgrade.ErrBlocked
	case f.exitCode && hasChanges(p):
		return errChanges
	}
	return nil
}

// notShown returns the error for a plan that could not be printed. It deliberately does not wrap the cause, so that
// RunAs reports it even if that is a closed pipe.
func notShown(cause error) error {
	return errors.New("the plan could not be shown, so nothing was written: " + cause.Error())
}

func hasChanges(p *plan.Plan) bool {
	changes := func(c *plan.Change) bool { return c.Action != plan.Retain }
	return slices.ContainsFunc(p.Changes, changes) || p.RewritesInstances()
}
