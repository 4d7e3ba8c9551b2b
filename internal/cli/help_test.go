package cli

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// everyCommand returns cmd and all the commands below it.
func everyCommand(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		all = append(all, everyCommand(child)...)
	}
	return all
}

func TestEveryCommandIsInAGroup(t *testing.T) {
	root := Commands()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		if !root.ContainsGroup(cmd.GroupID) {
			t.Errorf("%s is in no group", cmd.CommandPath())
		}
	}
}

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	invocation := regexp.MustCompile(`(?m)(?:^ *|\| )opgrade ([^|>&#\n]*)`)
	for _, cmd := range everyCommand(Commands()) {
		t.Run(cmd.CommandPath(), func(t *testing.T) {
			shown := false
			for _, match := range invocation.FindAllStringSubmatch(strings.ReplaceAll(cmd.Example, "\\\n", ""), -1) {
				used, err := parseCommandLine(strings.Fields(strings.ReplaceAll(match[1], "'", "")))
				if err != nil {
					t.Errorf("opgrade %s: %v", match[1], err)
				}
				shown = shown || slices.ContainsFunc(everyCommand(cmd), func(c *cobra.Command) bool {
					return c.CommandPath() == used.CommandPath()
				})
			}
			if !shown {
				t.Error("no example runs the command")
			}
		})
	}
}

// parseCommandLine finds the command that words name, and validates its flags and arguments without running it.
func parseCommandLine(words []string) (*cobra.Command, error) {
	cmd, rest, err := Commands().Find(words)
	if err != nil {
		return cmd, err
	}
	if err := cmd.ParseFlags(rest); err != nil {
		return cmd, err
	}
	return cmd, cmd.ValidateArgs(cmd.Flags().Args())
}
