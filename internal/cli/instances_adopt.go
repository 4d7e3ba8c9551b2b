package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/instances/migrate"
)

func (a *app) instancesAdoptCommand() *cobra.Command {
	var (
		selection instanceSelection
		adoption  migrate.Adoption
		write     = instanceWrite{verb: "adopt"}
	)
	cmd := &cobra.Command{
		Use:   "adopt RESOURCE [NAME...] --owner OWNER",
		Short: "Transfer instances to another operator",
		Long: `Transfer instances to another operator. An operator reconciles only the instances that it owns, so
nothing reconciles those of an operator that has moved or been removed. An owner has the form
<namespace>.<operator name>.`,
		Example: `  # The operator has moved to another namespace
  opgrade instances adopt widgets --from old.widget-operator --owner new.widget-operator`,
		Args: arguments(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkOwner(adoption.Owner); err != nil {
				return err
			}
			if !strings.Contains(adoption.Owner, ".") {
				a.say("Note that an operator is usually known as <namespace>.<operator name>, which it logs at start.")
			}
			if cmd.Flags().Changed("from") && adoption.From == "" {
				return errors.New("--from is empty; name an owner, or leave it out to take the instances of every owner")
			}
			adoption.Label, write.goal = selection.ownerLabel, "for "+adoption.Owner
			f, err := a.selectInstances(cmd.Context(), selection, args)
			if err != nil {
				return err
			}
			items, err := f.PlanAdoption(cmd.Context(), adoption)
			if err != nil {
				return err
			}
			adopt := func(f migrate.Selection) migrate.Items { return f.Adopt(cmd.Context(), adoption, items) }
			return a.writeInstances(cmd.Context(), write, f, items, adopt)
		},
	}
	cmd.Flags().StringVar(&adoption.Owner, "owner", "", "the new `OWNER`")
	cmd.Flags().StringVar(&adoption.Owner, "to", "", "the same as --owner")
	cmd.MarkFlagsMutuallyExclusive("owner", "to")
	cmd.Flags().StringVar(&adoption.From, "from", "", "select only the instances of this `OWNER`")
	selection.addFlags(cmd)
	write.addFlags(cmd)
	outputFlag(cmd, &write.format)
	return cmd
}

var ownerForm = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$`)

// checkOwner rejects a typo such as namespace/name, which would be hashed into an owner label that matches no
// operator.
func checkOwner(owner string) error {
	if owner == "" {
		return errors.New("--owner is missing; give the new owner as <namespace>.<operator name>")
	}
	if !ownerForm.MatchString(owner) {
		return fmt.Errorf("%q is not an owner; write <namespace>.<operator name>, as the operator logs it at start", owner)
	}
	return nil
}
