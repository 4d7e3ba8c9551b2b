package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"opgrade.dev/opgrade/internal/inventory"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/text"
)

// clusterView is a cluster's inventory in words, for every format but JSON.
type clusterView struct {
	inventory.Overview
	Header   []string
	Rows     [][]string
	Sections []inventorySection
}

// inventorySection is a list under a heading. It is not shown if it is empty.
type inventorySection struct {
	Title   string
	Entries []inventoryEntry
}

// inventoryEntry is one remark. Subject names the operator that it is about, if any.
type inventoryEntry struct {
	Subject, Message string
	Details          []string
	Fix, Command     string
}

// Overview prints a row for each operator on a cluster, and then its risks and what could not be seen.
func (p Printer) Overview(o inventory.Overview) error {
	switch p.Format {
	case FormatJSON:
		return p.JSON(o)
	case FormatHTML:
		return p.inventoryPage(inventory.NewFleet(o))
	default:
		out := p.renderer()
		p.addCluster(out, newClusterView(o))
		return p.print(out)
	}
}

func (p Printer) addCluster(out Renderer, view clusterView) {
	if len(view.Rows) > 0 {
		out.Table(view.Header, view.Rows)
	} else {
		out.Line("No operators were found.")
	}
	p.addSections(out, view.Sections...)
}

func (p Printer) addSections(out Renderer, sections ...inventorySection) {
	for _, section := range sections {
		if len(section.Entries) == 0 {
			continue
		}
		if p.Format == FormatMarkdown {
			out.Line("\n### " + escapeMarkdown(section.Title) + "\n")
		} else {
			out.Line("")
			out.Title(section.Title)
		}
		for _, entry := range section.Entries {
			p.addEntry(out, entry)
		}
	}
}

func (p Printer) addEntry(out Renderer, e inventoryEntry) {
	first, further, prose, code := "  ", "      ", text.Printable, text.Printable
	if p.Format == FormatMarkdown {
		first, further, prose, code = "- ", "  - ", escapeMarkdown, codeSpan
	}
	if e.Subject != "" {
		first += prose(e.Subject) + ": "
	}
	out.Line(first + prose(e.Message))
	for _, detail := range e.Details {
		out.Line(further + prose(detail))
	}
	if e.Fix != "" {
		out.Line(further + "Fix: " + prose(e.Fix))
	}
	if e.Command != "" {
		out.Line(further + code(e.Command))
	}
}

func newClusterView(o inventory.Overview) clusterView {
	view, all := clusterView{Overview: o}, o.All()
	outdated := slices.ContainsFunc(all, func(operator inventory.Operator) bool { return operator.Update != nil })
	view.Header = []string{
		"Operator", "Namespace", "Installer", "Version", "Chart or bundle", "Health", "Instances", "API groups",
	}
	const afterChart = 5
	if outdated {
		view.Header = slices.Insert(view.Header, afterChart, "Newest")
	}
	risks, updates := inventorySection{Title: "Risks"}, inventorySection{Title: "Newer versions"}
	kubernetes, unseen := inventorySection{Title: "Kubernetes " + o.KubeVersion}, inventorySection{Title: "Not checked"}
	addRisks := func(subject string, found []inventory.Risk) {
		for _, r := range found {
			section := &risks
			if r.Kind == inventory.KubeVersionLimit || r.Kind == inventory.RemovedAPI {
				section = &kubernetes
			}
			section.Entries = append(section.Entries,
				inventoryEntry{Subject: subject, Message: r.Message, Details: r.Details, Fix: r.Fix})
		}
	}
	for _, operator := range all {
		row := operatorRow(operator)
		if outdated {
			row = slices.Insert(row, afterChart, newestCell(operator.Update))
		}
		view.Rows, updates.Entries = append(view.Rows, row), append(updates.Entries, updateEntries(operator)...)
		addRisks(operator.Title(), operator.Risks)
		unseen.add(operator.Title(), operator.Unchecked...)
	}
	addRisks("", o.Risks)
	for _, installation := range o.Installations {
		risks.add(installation.Installation, installation.Warnings...)
	}
	unseen.add("This list is incomplete", o.Warnings...)
	if o.KubeVersion != "" && len(kubernetes.Entries) == 0 {
		kubernetes.add("", "nothing found in the limits that operators declare, or in the APIs of their manifests")
	}
	view.Sections = []inventorySection{risks, updates, kubernetes, unseen}
	return view
}

func (s *inventorySection) add(subject string, messages ...string) {
	for _, message := range messages {
		s.Entries = append(s.Entries, inventoryEntry{Subject: subject, Message: message})
	}
}

func operatorRow(o inventory.Operator) []string {
	var groups []string
	for _, crd := range o.CRDs {
		_, group, _ := strings.Cut(crd.Name, ".")
		groups = append(groups, group)
	}
	instances, packaged := "unknown", o.Bundle
	if o.Instances != nil {
		instances = strconv.Itoa(*o.Instances)
	}
	if o.Chart.Name != "" {
		packaged = o.Chart.Name + "-" + o.Chart.Version
	}
	return []string{
		o.Title(), cmp.Or(firstFew(o.Namespaces), o.Namespace, "-"), cmp.Or(o.Installer, "unknown"), version(o.Version),
		cmp.Or(packaged, "-"), healthCell(o.Health, o.Unfinished), instances,
		cmp.Or(firstFew(slices.Compact(groups)), "-"),
	}
}

// firstFew lists up to three items in full, and shortens a longer list.
func firstFew(items []string) string {
	if most := 2; len(items) > most+1 {
		return text.List(items[:most], len(items))
	}
	return strings.Join(items, ", ")
}

func healthCell(health inventory.Health, unfinished history.Status) string {
	if unfinished == "" {
		return string(health)
	}
	return fmt.Sprintf("%s, upgrade %s", health, unfinished)
}

func newestCell(u *inventory.Update) string {
	switch {
	case u == nil || u.Newest == "":
		return "unknown"
	case !u.Outdated:
		return "up to date"
	}
	return u.Newest
}

// updateEntries describes an operator's newer version, or why that is unknown.
func updateEntries(o inventory.Operator) []inventoryEntry {
	u := o.Update
	switch {
	case u != nil && u.Reason != "":
		return []inventoryEntry{{Subject: o.Title(), Message: "unknown: " + u.Reason}}
	case u == nil || !u.Outdated:
		return nil
	}
	message := fmt.Sprintf("%s → %s", u.Installed, u.Newest)
	if u.AppVersion != "" && u.AppVersion != u.Newest {
		message += fmt.Sprintf(" (operator %s)", u.AppVersion)
	}
	if message += ", from " + u.Source; u.Allowed != "" {
		message += fmt.Sprintf("; %s is told to go no further than %s", o.Installer, u.Allowed)
	}
	return []inventoryEntry{{Subject: o.Title(), Message: message, Command: u.Command}}
}
