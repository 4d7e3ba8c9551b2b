package cli

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/release/plan"
)

func (a *app) rollbackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollback NAME [REVISION]",
		Short: "Return to an earlier revision, keeping your edits",
		Long: `Return to an earlier revision, with the same plan and checks as an upgrade. Without REVISION,
return to the previous release or, after a failure, to the last revision that succeeded.`,
		Example: `  opgrade rollback olm

  # See the plan for revision 3
  opgrade rollback olm 3 --dry-run`,
		Args:              arguments(1, 2),
		ValidArgsFunction: a.completeInstallation,
	}
	f := a.newFlow(cmd, plan.Rollback, true)
	cmd.Flags().BoolVar(&f.request.Adopt, "adopt", false, "take back objects that another tool or installation manages now")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		f.request.Installation = args[0]
		if len(args) > 1 {
			if f.request.Revision, err = strconv.Atoi(args[1]); err != nil || f.request.Revision < 1 {
				return fmt.Errorf("%q is not a revision's number; see `opgrade history %s`", args[1], args[0])
			}
		}
		u, err := a.connect()
		if err != nil {
			return err
		}
		return f.run(cmd.Context(), u)
	}
	return cmd
}
