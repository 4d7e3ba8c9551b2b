package cli

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/instances/propose"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/chart"
	"opgrade.dev/opgrade/internal/text"
)

func (a *app) rulesCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "rules",
		Short: "Draft and test the rules that migrate an operator's instances",
		Long:  `These commands are for an operator's authors. They need neither a cluster nor Go.`,
		Example: `  opgrade rules init v1.9.0.yaml v2.0.0.yaml --to 2.0.0 > rules.yaml
  opgrade rules test rules.yaml testdata/ --crd v2.0.0.yaml`,
	}, a.rulesInitCommand(), a.rulesTestCommand())
}

func (a *app) rulesInitCommand() *cobra.Command {
	var to string
	cmd := &cobra.Command{
		Use:   "init OLD NEW --to VERSION",
		Short: "Print a first draft of rules from two releases",
		Long: `Compare the CRDs of two releases, and print a rule file. It proposes a move where a field has vanished
and a similar one has appeared, and a conversion where an API version is no longer served. Each
other breaking change is marked with TODO. Where a value would be lost, the draft fails every
instance that has it, until you decide. OLD and NEW may also be charts.` + sourcesHelp,
		Example: `  opgrade rules init v1.9.0.yaml v2.0.0.yaml --to 2.0.0 > rules.yaml`,
		Args:    arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.draftRules(cmd.Context(), args[0], args[1], to)
		},
	}
	cmd.Flags().StringVar(&to, "to", "", "the `VERSION` of the new release, which the drafted steps get")
	a.pullFlags(cmd)
	return cmd
}

func (a *app) draftRules(ctx context.Context, oldRef, nextRef, to string) error {
	if to == "" {
		return errors.New("--to is missing; give the version of the new release")
	} else if oldRef == "-" && nextRef == "-" {
		return errors.New("standard input can be only one of OLD and NEW; save the other to a file")
	} else if err := checkVersion("--to", to); err != nil {
		return err
	}
	old, err := a.releaseObjects(ctx, oldRef)
	if err != nil {
		return err
	}
	next, err := a.releaseObjects(ctx, nextRef)
	if err != nil {
		return err
	}
	draft, err := propose.Rules(old, next, to)
	if err != nil {
		return err
	}
	if draft.Empty() {
		a.say("The new CRDs break no instance of the old ones, so no rules are needed.")
		return nil
	}
	file, err := draft.YAML()
	if err != nil {
		return err
	}
	if _, err := io.WriteString(a.Out, file); err != nil {
		return err
	}
	if gaps := draft.Gaps(); gaps > 0 {
		a.say("The draft has %s for you to fill, marked with TODO.", text.Count(gaps, "gap"))
	}
	return nil
}

// releaseObjects returns the objects of a source, or of a chart with its default values, for a command that needs only
// the CRDs or the migration rules among them.
func (a *app) releaseObjects(ctx context.Context, ref string) ([]*kube.Object, error) {
	const namespace = "default"
	if chart.Is(ref) {
		opened, err := chart.Open(ctx, chart.Location{Chart: ref})
		if err != nil {
			return nil, err
		}
		output, err := chart.Request{Chart: opened, Name: opened.Name(), Namespace: namespace}.Run(ctx)
		if err != nil {
			return nil, err
		}
		return output.Release().Objects, nil
	}
	release, err := a.readSources(ctx, []string{ref})
	if err != nil {
		return nil, err
	}
	rendered, err := release.Render(ctx, source.Environment{Namespace: namespace})
	return rendered.Release.Objects, err
}
