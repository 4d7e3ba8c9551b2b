package cli

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/report"
	"opgrade.dev/opgrade/internal/source/catalog"
)

func (a *app) catalogCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "catalog",
		Short: "Inspect a file-based catalog",
		Long: `Inspect an OLM file-based catalog. This needs no cluster.

A CATALOG is a folder, a JSON or YAML file, an http(s) or file URL, or oci://IMAGE.`,
		Example: `  opgrade catalog list ./catalog
  opgrade catalog path ./catalog widget --from 1.0.0`,
	}, a.catalogListCommand(), a.catalogPathCommand())
}

func (a *app) catalogListCommand() *cobra.Command {
	var format report.Format
	cmd := &cobra.Command{
		Use:   "list CATALOG [PACKAGE]",
		Short: "List a catalog's packages and channels, or one package's versions",
		Example: `  opgrade catalog list oci://quay.io/operatorhubio/catalog:latest
  opgrade catalog list ./catalog widget`,
		Args: arguments(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 2 {
				p, err := a.catalogs().ReadPackage(cmd.Context(), args[0], args[1])
				if err != nil {
					return err
				}
				listed := &catalog.Catalog{Source: p.Source(), Packages: []*catalog.Package{p}}
				return a.printer(format).Table(listed, []string{"Channel", "Name", "Version", "Notes"}, entryRows(p))
			}
			listed, err := a.catalogs().Read(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			header := []string{"Package", "Channel", "Head", "Versions", "Notes"}
			return a.printer(format).Table(listed, header, channelRows(listed))
		},
	}
	a.pullFlags(cmd)
	outputFlag(cmd, &format)
	return cmd
}

func channelRows(listed *catalog.Catalog) [][]string {
	var rows [][]string
	for _, p := range listed.Packages {
		if len(p.Channels) == 0 {
			rows = append(rows, []string{p.Name, "", "", "0", channelNotes(p, &catalog.Channel{})})
		}
		for _, c := range p.Channels {
			rows = append(rows, []string{p.Name, c.Name, c.Head, strconv.Itoa(len(c.Entries)), channelNotes(p, c)})
		}
	}
	return rows
}

func entryRows(p *catalog.Package) [][]string {
	var rows [][]string
	if len(p.Channels) == 0 {
		rows = append(rows, []string{"", "", "", channelNotes(p, &catalog.Channel{})})
	}
	for _, c := range p.Channels {
		rows = append(rows, []string{c.Name, "", "", channelNotes(p, c)})
		for _, e := range slices.SortedStableFunc(slices.Values(c.Entries), newestFirst) {
			notes := labelled(nil, "deprecated", e.Deprecated)
			if e.Name == c.Head {
				notes = slices.Insert(notes, 0, "head")
			}
			rows = append(rows, []string{"", e.Name, e.Version.String(), strings.Join(notes, "; ")})
		}
	}
	return rows
}

// newestFirst orders catalog entries by descending version. It also orders builds of one version, which semantic
// versioning treats as equal.
func newestFirst(a, b catalog.Entry) int {
	return cmp.Or(
		b.Version.Compare(a.Version),
		catalog.CompareReleases(b.Release, a.Release),
		slices.Compare(b.Version.Build, a.Version.Build),
	)
}

func channelNotes(p *catalog.Package, c *catalog.Channel) string {
	var notes []string
	if c.Name != "" && c.Name == p.DefaultChannel {
		notes = append(notes, "default")
	}
	notes = labelled(notes, "broken", cmp.Or(p.Problem, c.Problem))
	return strings.Join(append(notes, channelDeprecations(p, c)...), "; ")
}

func channelDeprecations(p *catalog.Package, c *catalog.Channel) []string {
	return labelled(labelled(nil, "package deprecated", p.Deprecated), "channel deprecated", c.Deprecated)
}

// labelled appends "label: message" to notes as a single line, unless the message is empty.
func labelled(notes []string, label, message string) []string {
	if message == "" {
		return notes
	}
	return append(notes, label+": "+strings.Join(strings.Fields(message), " "))
}
