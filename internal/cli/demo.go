package cli

import (
	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/demo"
)

func (a *app) demoCommand() *cobra.Command {
	var keep bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Upgrade an example operator on a throw-away API server",
		Long: `Start a real API server on loopback, and run real commands on an example operator. Your
kubeconfig is not touched. The first run installs the API server into your cache folder.`,
		Example: `  opgrade demo

  # Leave the server running to experiment with, until Ctrl-C
  opgrade demo --keep`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return demo.Run(cmd.Context(), demo.Options{Opgrade: Run, Out: a.Out, ErrOut: a.ErrOut, Keep: keep})
		},
	}
	cmd.Flags().BoolVar(&keep, "keep", false, "leave the server running afterwards, until Ctrl-C")
	return cmd
}
