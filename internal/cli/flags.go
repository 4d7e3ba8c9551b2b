package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/report"
)

// arguments checks the number of arguments, and shows the usage if it is wrong. A negative most means any.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return fmt.Errorf("usage: %s; see `%s --help`", cmd.UseLine(), cmd.CommandPath())
		}
		return nil
	}
}

// group makes a command that only holds others. Unlike cobra's default, a misspelt subcommand fails.
func group(cmd *cobra.Command, children ...*cobra.Command) *cobra.Command {
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(children...)
	return cmd
}

func complete(cmd *cobra.Command, flag string, values ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)) // Fails only for an unknown flag.
}

// completeInstallation completes a first argument from the cluster.
func (a *app) completeInstallation(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	u, err := a.connect()
	if len(args) > 0 || err != nil {
		return nil, cobra.ShellCompDirectiveDefault
	}
	names, _ := u.Installations(cmd.Context())
	return names, cobra.ShellCompDirectiveNoFileComp
}

func outputFlag(cmd *cobra.Command, format *report.Format) {
	*format = report.FormatText
	cmd.Flags().VarP(format, "output", "o", "text, json or markdown")
	complete(cmd, "output", report.Formats()...)
}

func overrideFlags(cmd *cobra.Command, overrides *check.Overrides) {
	cmd.Flags().Var(checkList{&overrides.Accept}, "accept", "turn the blocks of a `CHECK|ID` into warnings (repeatable)")
	cmd.Flags().Var(checkList{&overrides.Deny}, "deny", "turn the warnings of a `CHECK` into blocks (repeatable)")
	var names []string
	for _, name := range check.Names() {
		names = append(names, string(name))
	}
	complete(cmd, "accept", names...)
	complete(cmd, "deny", names...)
}

// checkList takes checks with commas between them, and an ID whole, since that may hold commas.
type checkList struct{ values *[]string }

func (checkList) String() string { return "" }
func (checkList) Type() string   { return "check" }

func (l checkList) Set(value string) error {
	values := []string{value}
	if !strings.Contains(value, ":") {
		values = strings.Split(value, ",")
	}
	*l.values = append(*l.values, values...)
	return check.Overrides{Accept: values}.Validate()
}

func decisionFlags(cmd *cobra.Command, decisions *plan.Decisions) {
	cmd.Flags().StringArrayVar(&decisions.Keep, "keep", nil, "settle the conflict with this `ID` by keeping the edit (repeatable)")
	cmd.Flags().StringArrayVar(&decisions.Take, "take", nil, "give up the edit with this `ID` for the release's value (repeatable)")
	cmd.Flags().Func("on-conflict", "`keep|take` for every other conflict; keep never covers an image", func(value string) error {
		decisions.OnConflict = map[string]merge.Outcome{"keep": merge.Kept, "take": merge.Taken}[value]
		if decisions.OnConflict == "" {
			return errors.New("use keep or take")
		}
		return nil
	})
	complete(cmd, "on-conflict", "keep", "take")
}

func consistent(decisions plan.Decisions) error {
	for _, id := range decisions.Keep {
		if slices.Contains(decisions.Take, id) {
			return fmt.Errorf("%s is given to both --keep and --take; choose one", id)
		}
	}
	return nil
}

func mirrorFlag(cmd *cobra.Command, mirrors *kube.Mirrors) {
	*mirrors = kube.Mirrors{}
	cmd.Flags().Func("registry", "pull images from a mirror, given as `OLD=NEW`; remembered until OLD=OLD (repeatable)", func(value string) error {
		old, mirror, _ := strings.Cut(value, "=")
		if old == "" || mirror == "" || strings.ContainsAny(mirror, "=, ") || strings.Contains(value, "://") {
			return errors.New("use OLD=NEW, as in quay.io=mirror.example.com/quay")
		}
		(*mirrors)[strings.TrimSuffix(old, "/")] = strings.TrimSuffix(mirror, "/")
		return nil
	})
}

func watchFlag(cmd *cobra.Command, namespaces *[]string) {
	usage := "have a bundle's operator watch only this `NAMESPACE` (repeatable); remembered until it is given as \"\""
	cmd.Flags().Func("watch-namespace", usage, func(value string) error {
		*namespaces = append(*namespaces, strings.Split(value, ",")...)
		return nil
	})
}

// backupFlag defaults to a folder that lasts, and that is in nobody's Git repository.
func backupFlag(cmd *cobra.Command, folder *string) {
	home, _ := os.UserHomeDir() // Without one, the folder is below the working one.
	*folder = filepath.Join(cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(home, ".local", "state")), "opgrade", "backups")
	const usage = "save instances in this `FOLDER` before they are harmed or migrated (default: ~/.local/state/opgrade/backups)"
	cmd.Flags().Func("backup-dir", usage, func(value string) error {
		*folder = cmp.Or(value, *folder)
		return nil
	})
	_ = cmd.MarkFlagDirname("backup-dir") // Fails only for an unknown flag.
}
