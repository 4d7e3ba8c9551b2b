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

// arguments returns a validator that accepts from least to most arguments, and otherwise shows the usage. A negative
// most means no upper limit.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return fmt.Errorf("usage: %s; see `%s --help`", cmd.UseLine(), cmd.CommandPath())
		}
		return nil
	}
}

// group makes cmd a parent that only holds subcommands. Unlike cobra's default, a misspelt subcommand is an error.
func group(cmd *cobra.Command, children ...*cobra.Command) *cobra.Command {
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(children...)
	return cmd
}

// complete registers fixed values for the shell completion of a flag.
func complete(cmd *cobra.Command, flag string, values ...string) {
	completion := cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
	_ = cmd.RegisterFlagCompletionFunc(flag, completion) // This fails only for an unknown flag.
}

// completeInstallation completes a command's first argument with the names of the cluster's installations.
func (a *app) completeInstallation(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	u, err := a.connect()
	if len(args) > 0 || err != nil {
		return nil, cobra.ShellCompDirectiveDefault
	}
	names, _ := u.Installations(cmd.Context())
	return names, cobra.ShellCompDirectiveNoFileComp
}

// planOutputFlag adds --output and --full to a command that prints a plan or findings.
func (a *app) planOutputFlag(cmd *cobra.Command, format *report.Format) {
	*format = report.FormatText
	cmd.Flags().VarP(report.PlanFormat{Format: format}, "output", "o", "text, json, markdown or html")
	complete(cmd, "output", report.PlanFormats()...)
	cmd.Flags().BoolVar(&a.full, "full", false, "show every change and finding in full, however long that is")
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

// checkList is the flag value for --accept and --deny. It splits check names at commas, but never a finding's ID,
// which may itself contain commas.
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
	cmd.Flags().StringArrayVar(&decisions.Keep, "keep", nil,
		"resolve the conflict with this `ID` by keeping the edit (repeatable)")
	cmd.Flags().StringArrayVar(&decisions.Take, "take", nil,
		"discard the edit with this `ID` and use the release's value (repeatable)")
	const usage = "resolve all other conflicts with `keep|take`; keep never applies to an image"
	cmd.Flags().Func("on-conflict", usage, func(value string) error {
		decisions.OnConflict = map[string]merge.Outcome{"keep": merge.Kept, "take": merge.Taken}[value]
		if decisions.OnConflict == "" {
			return errors.New("use keep or take")
		}
		return nil
	})
	complete(cmd, "on-conflict", "keep", "take")
}

// validateDecisions returns an error if an edit is passed to both --keep and --take.
func validateDecisions(decisions plan.Decisions) error {
	for _, id := range decisions.Keep {
		if slices.Contains(decisions.Take, id) {
			return fmt.Errorf("%s is given to both --keep and --take; choose one", id)
		}
	}
	return nil
}

func mirrorFlag(cmd *cobra.Command, mirrors *kube.Mirrors) {
	*mirrors = kube.Mirrors{}
	const usage = "pull images from a mirror, given as `OLD=NEW`; remembered until you pass OLD=OLD (repeatable)"
	cmd.Flags().Func("registry", usage, func(value string) error {
		if old, mirror, _ := strings.Cut(value, "="); !mirrors.Add(old, mirror) {
			return errors.New("use OLD=NEW, as in quay.io=mirror.example.com/quay")
		}
		return nil
	})
}

// kubeVersionFlag adds --kube-version. Its help starts with purpose, which says what the command does with the version.
func kubeVersionFlag(cmd *cobra.Command, kubernetes *kube.Kubernetes, purpose string) {
	usage := purpose + " this `VERSION` of Kubernetes, such as 1.35"
	cmd.Flags().Func("kube-version", usage, func(value string) (err error) {
		*kubernetes, err = kube.ParseKubernetes(value)
		return err
	})
}

func watchFlag(cmd *cobra.Command, namespaces *[]string) {
	usage := "make a bundle's operator watch only this `NAMESPACE` (repeatable); remembered until it is given as \"\""
	cmd.Flags().Func("watch-namespace", usage, func(value string) error {
		*namespaces = append(*namespaces, strings.Split(value, ",")...)
		return nil
	})
}

// backupFlag adds --backup-dir. The default is under the user's state folder, where backups persist and are unlikely
// to be committed to Git.
func backupFlag(cmd *cobra.Command, folder *string) {
	home, _ := os.UserHomeDir() // Without a home folder, the path is relative to the working folder.
	stateHome := cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(home, ".local", "state"))
	*folder = filepath.Join(stateHome, "opgrade", "backups")
	const usage = "back up instances to this `FOLDER` before they are migrated, lose data or become invalid " +
		"(default: ~/.local/state/opgrade/backups)"
	cmd.Flags().Func("backup-dir", usage, func(value string) error {
		*folder = cmp.Or(value, *folder)
		return nil
	})
	_ = cmd.MarkFlagDirname("backup-dir") // This fails only for an unknown flag.
}
