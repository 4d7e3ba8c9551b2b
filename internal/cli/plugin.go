package cli

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
)

// fitToName makes root a kubectl plugin if the program's file is named as one, and returns the arguments to run it with.
func fitToName(root *cobra.Command, path string, args []string) []string {
	switch strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".exe") {
	case "kubectl-opgrade":
	case "kubectl_complete-opgrade": // kubectl runs this one to complete the plugin's arguments.
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	default:
		return args
	}
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl opgrade"}
	root.CompletionOptions.DisableDefaultCmd = true // kubectl's own script serves its plugins.
	prefixExamples(root)
	return args
}

// exampleCommand matches opgrade where a shell takes it for a program, and so not an installation of that name.
var exampleCommand = regexp.MustCompile(`(?m)(^ *|[|(] *|&& )opgrade `)

func prefixExamples(cmd *cobra.Command) {
	cmd.Example = exampleCommand.ReplaceAllString(cmd.Example, "${1}kubectl opgrade ")
	for _, child := range cmd.Commands() {
		prefixExamples(child)
	}
}
