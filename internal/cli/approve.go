package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"opgrade.dev/opgrade/internal/approval/installplan"
	"opgrade.dev/opgrade/internal/controller/pending"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/report"
	"opgrade.dev/opgrade/internal/upgrade"
)

// approver holds the flags for one run of the approve command.
type approver struct {
	*app
	request installplan.Request
	format  report.Format
	expect  string
	yes     bool
	dryRun  bool
	noWait  bool
	timeout time.Duration

	backupFolder string
}

func (a *app) approveCommand() *cobra.Command {
	ap := &approver{app: a}
	cmd := &cobra.Command{
		Use:   "approve NAMESPACE/PACKAGE | EXTENSION",
		Short: "Check a waiting upgrade, show its plan, and approve it",
		Long: `Check an operator's waiting upgrade, show its plan, and approve exactly that plan.
This works without the controller or a policy, and a policy's versions and windows do not apply.

For a ClusterExtension of OLM v1, approve moves the version pin and waits for OLM. If a tool such as
Flux or Argo CD manages the extension, it prints the change instead, and exits with status 3.`,
		Example: `  opgrade approve operators/cert-manager

  # In a script: only this version, and only if nothing blocks
  opgrade approve operators/cert-manager --to cert-manager.v1.16.1 --yes

  # A pinned ClusterExtension of OLM v1
  opgrade approve argocd --to 0.7.0`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return ap.run(cmd.Context(), args[0]) },
	}
	flags := cmd.Flags()
	a.planOutputFlag(cmd, &ap.format)
	overrideFlags(cmd, &ap.request.Overrides)
	backupFlag(cmd, &ap.backupFolder)
	flags.StringSliceVar(&ap.request.To, "to", nil,
		"block unless this `CSV` is the one that waits; repeat it for other operators in the same plan; "+
			"under OLM v1, the version to move to")
	flags.StringVar(&ap.expect, "expect", "", "block unless the plan has this `DIGEST`")
	flags.BoolVarP(&ap.yes, "yes", "y", false, "do not ask for confirmation; needs --to, and a blocked plan still stops")
	flags.BoolVar(&ap.dryRun, "dry-run", false, "only show the plan")
	flags.BoolVar(&ap.noWait, "no-wait", false, "do not wait for OLM v1 to install an extension's new version")
	flags.DurationVar(&ap.timeout, "timeout", upgrade.DefaultTimeout, "the time to wait for OLM v1")
	a.pullFlags(cmd)
	return cmd
}

func (ap *approver) run(ctx context.Context, operator string) error {
	request := &ap.request
	request.Namespace, request.Package, _ = strings.Cut(operator, "/")
	if len(validation.IsDNS1123Subdomain(operator)) == 0 {
		request.Namespace, request.Package = "", operator
	} else if len(validation.IsDNS1123Label(request.Namespace)) > 0 || request.Package == "" {
		return fmt.Errorf("%q is not NAMESPACE/PACKAGE or a ClusterExtension's name; see `opgrade pending`", operator)
	}
	if ap.timeout <= 0 {
		return errors.New("--timeout must be positive; --no-wait skips waiting")
	}
	if ap.yes && len(request.To) == 0 {
		return errors.New("--yes needs --to CSV, so that a script never approves a version that nobody has seen")
	}
	return ap.approve(ctx)
}

func (ap *approver) approve(ctx context.Context) error {
	u, err := ap.connect()
	if err != nil {
		return err
	}
	reviewed, err := pending.Review(ctx, u.Cluster, ap.puller, ap.stateNamespace, ap.request)
	if errors.Is(err, installplan.ErrAlreadyApproved) {
		ap.say("%s is already approved; nothing was written.", strings.Join(ap.request.To, ", "))
		return nil
	} else if err != nil {
		return err
	}
	reviewed.Plan.Context, reviewed.Plan.Server = ap.contextName(), u.Cluster.Server
	ap.yes = ap.yes || reviewed.SourceChange != "" // There is nothing to confirm, because nothing will be written.
	if err := ap.decide(ctx, reviewed.Plan); err != nil || ap.dryRun {
		return err
	}
	if !ap.yes { // Instances may have changed while the user was deciding.
		if err := reviewed.Recheck(ctx, u.Cluster, ap.puller, ap.stateNamespace, ap.request, ap.expect); err != nil {
			return err
		}
	}
	if err := u.Save(ctx, ap.backupFolder, ap.request.Package, reviewed.NeedBackup); err != nil {
		return err
	}
	return ap.write(ctx, reviewed)
}

// write records the approval and waits for its effect, or says what to change in another tool's source.
func (ap *approver) write(ctx context.Context, reviewed pending.Approval) error {
	if reviewed.SourceChange != "" {
		ap.say("Nothing was written. To approve %s, merge this into the source of %s:",
			reviewed.Plan.To, reviewed.Plan.Changes[0].Object)
		for line := range strings.Lines(reviewed.SourceChange) {
			ap.say("  %s", strings.TrimSuffix(line, "\n"))
		}
		return errChanges
	}
	if err := reviewed.Approve(ctx); errors.Is(err, installplan.ErrChanged) {
		return fmt.Errorf("%w, so it was not approved; run the command again", err)
	} else if err != nil {
		return err
	}
	ap.say("%s is approved, and %s.", reviewed.Plan.To, reviewed.Next)
	if reviewed.Wait == nil || ap.noWait {
		return nil
	}
	if err := reviewed.Wait(ctx, ap.timeout); err != nil {
		return err
	}
	ap.say("%s is installed.", reviewed.Plan.To)
	return nil
}

// decide shows the plan and asks for confirmation. It returns nil if the user confirms or passed --yes, or if this is
// a dry run that nothing blocks.
func (ap *approver) decide(ctx context.Context, shown *plan.Plan) error {
	shown.Expect(ap.expect)
	printer := ap.printer(ap.format)
	printer.AcceptOnly = true
	if err := printer.Plan(shown); err != nil {
		return err
	}
	switch {
	case shown.Blocked:
		return upgrade.ErrBlocked
	case ap.yes || ap.dryRun:
		return nil
	}
	return ap.confirmPlan(ctx, "Approve "+shown.To+" on", shown, ap.format)
}
