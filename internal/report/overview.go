package report

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"opgrade.dev/opgrade/internal/inventory"
)

// Overview prints a line for each installation, and one for each operator that opgrade did not install.
func (p Printer) Overview(o inventory.Overview) error {
	if p.Format == FormatJSON {
		return p.JSON(o)
	}
	out := p.renderer()
	if rows := installationRows(o); len(rows) > 0 {
		out.Table([]string{"Name", "Version", "Revision", "Status", "Health", "Edits"}, rows)
	} else {
		out.Line("No installations.")
	}
	if len(o.Operators) > 0 {
		out.Line("\nNot installed by opgrade:\n")
		header := []string{"Operator", "Installer", "Version", "API groups", "Instances", "Old stored versions"}
		out.Table(header, operatorRows(o.Operators))
	}
	for _, s := range o.Installations {
		for _, warning := range s.Warnings {
			out.Paragraph(s.Installation + ": " + warning)
		}
	}
	for _, warning := range o.Warnings {
		out.Paragraph("This list is incomplete: " + warning)
	}
	return p.print(out)
}

func installationRows(o inventory.Overview) [][]string {
	var rows [][]string
	for _, s := range o.Installations {
		rows = append(rows, []string{
			s.Installation, runningVersion(s), strconv.Itoa(s.Number), string(s.Status),
			healthWord(s), strconv.Itoa(len(s.Edits)),
		})
	}
	for _, damage := range o.Damaged {
		rows = append(rows, []string{damage.Installation, "unknown", "-", "unreadable", "unknown", "-"})
	}
	return rows
}

func operatorRows(operators []inventory.Operator) [][]string {
	var rows [][]string
	for _, operator := range operators {
		var groups, old []string
		for _, crd := range operator.CRDs {
			plural, group, _ := strings.Cut(crd.Name, ".")
			groups = append(groups, group)
			if len(crd.OldStoredVersions) > 0 {
				old = append(old, plural+": "+strings.Join(crd.OldStoredVersions, ", "))
			}
		}
		instances := "unknown"
		if operator.Instances != nil {
			instances = strconv.Itoa(*operator.Instances)
		}
		groups = slices.Compact(groups)
		if most := 2; len(groups) > most+1 {
			groups = append(groups[:most], strconv.Itoa(len(groups)-most)+" more")
		}
		rows = append(rows, []string{
			operator.Name, cmp.Or(operator.Installer, "unknown"), version(operator.Version),
			strings.Join(groups, ", "), instances, cmp.Or(strings.Join(old, "; "), "-"),
		})
	}
	return rows
}
