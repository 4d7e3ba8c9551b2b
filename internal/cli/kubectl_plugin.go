package cli

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
)

// configureAsPlugin configures root as a kubectl plugin if the executable has a plugin's name. It returns the arguments to run
// root with.
func configureAsPlugin(root *cobra.Command, path string, args []string) []string {
	switch strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".exe") {
	case "kubectl-opgrade":
	case "kubectl_complete-opgrade": // kubectl runs this name for shell completion.
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	default:
		return args
	}
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl opgrade"}
	root.CompletionOptions.DisableDefaultCmd = true // kubectl's own completion script covers its plugins.
	prefixExamples(root)
	return args
}

// exampleCommand matches "opgrade" only in a shell's command position, not where it is the name of an installation.
var exampleCommand = regexp.MustCompile(`(?m)(^ *|[|(] *|&& )opgrade `)

// prefixExamples rewrites the examples of a command and its subcommands to start with "kubectl opgrade".
func prefixExamples(cmd *cobra.Command) {
	cmd.Example = exampleCommand.ReplaceAllString(cmd.Example, "${1}kubectl opgrade ")
	for _, child := range cmd.Commands() {
		prefixExamples(child)
	}
}
