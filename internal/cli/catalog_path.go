package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/report"
	"opgrade.dev/opgrade/internal/source/catalog"
	"opgrade.dev/opgrade/internal/text"
)

// catalogPath is the JSON output of opgrade catalog path.
type catalogPath struct {
	Package string `json:"package"`
	Channel string `json:"channel"`
	From    string `json:"from"`
	// Path names the CSVs to install, in order.
	Path []string `json:"path"`
	// Deprecations lists the deprecation notices of the package, the channel, the starting version and each hop.
	Deprecations []string `json:"deprecations,omitempty"`
}

func (a *app) catalogPathCommand() *cobra.Command {
	var format report.Format
	var from, to, channelName string
	cmd := &cobra.Command{
		Use:   "path CATALOG PACKAGE --from VERSION",
		Short: "Show the upgrade path from one version to another",
		Long: `Show the upgrade path from one version to another, following the catalog's replaces, skips and
skipRange. Each upgrade on the path is a hop. The starting version need not be in the catalog.`,
		Example: `  opgrade catalog path ./catalog widget --from 1.0.0
  opgrade catalog path ./catalog widget --from widget.v1.0.0 --to 2.0.0 --channel fast -o json`,
		Args: arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if from == "" {
				return errors.New("--from is required: give the installed version, or its CSV's name")
			}
			p, err := a.catalogs().ReadPackage(cmd.Context(), args[0], args[1])
			if err != nil {
				return err
			}
			channel, err := p.Channel(channelName)
			if err != nil {
				return err
			}
			start := p.Locate(from)
			hops, err := channel.Path(start, to)
			if err != nil {
				return err
			}
			result, rows := drawPath(p, channel, start, hops)
			return a.printer(format).Table(result, []string{"Path", "Edge", "Notes"}, rows)
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "the `VERSION` or CSV name to start from")
	cmd.Flags().StringVar(&to, "to", "", "the `VERSION` or CSV name to end at (default: the channel's head)")
	cmd.Flags().StringVar(&channelName, "channel", "", "the `CHANNEL` to follow (default: the package's default channel)")
	a.pullFlags(cmd)
	outputFlag(cmd, &format)
	return cmd
}

// drawPath returns an upgrade path both as JSON output and as table rows.
func drawPath(
	p *catalog.Package, channel *catalog.Channel, start catalog.Position, hops []catalog.Hop,
) (catalogPath, [][]string) {
	result := catalogPath{
		Package: p.Name, Channel: channel.Name, From: start.String(), Path: []string{},
		Deprecations: channelDeprecations(p, channel),
	}
	if e, err := channel.Entry(start.String()); err == nil {
		result.Deprecations = labelled(result.Deprecations, e.Name+" deprecated", e.Deprecated)
	}
	summary := text.Count(len(hops), "hop") + " in channel " + channel.Name
	if len(hops) == 0 {
		summary = "already there in channel " + channel.Name
	}
	rows := [][]string{{start.String(), "", strings.Join(append([]string{summary}, result.Deprecations...), "; ")}}
	for i, hop := range hops {
		branch := "├─► "
		if i == len(hops)-1 {
			branch = "└─► "
		}
		edge := string(hop.Edge)
		if hop.Edge == catalog.SkipRange {
			edge += " " + hop.SkipRange
		}
		rows = append(rows, []string{branch + hop.Name, edge, strings.Join(labelled(nil, "deprecated", hop.Deprecated), "")})
		result.Path = append(result.Path, hop.Name)
		result.Deprecations = labelled(result.Deprecations, hop.Name+" deprecated", hop.Deprecated)
	}
	return result, rows
}
