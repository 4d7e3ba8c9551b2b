package report

import (
	"bytes"
	"cmp"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/inventory"
	"opgrade.dev/opgrade/internal/text"
)

// matrixColumns is how many operators one table of text or Markdown has. The others continue in further tables.
const matrixColumns = 6

// fleetView is the data of html/inventory.html, and of the matrix in text and Markdown.
type fleetView struct {
	Summary   string
	Operators []inventory.Spread
	Rows      []matrixRow
	// Skews has an entry for each operator that runs at several versions.
	Skews []inventoryEntry
	// CheckIndexes is empty. The style sheet, which plans share, asks for it.
	CheckIndexes []int
}

// matrixRow is one cluster, with a cell for each operator.
type matrixRow struct {
	clusterView
	Cells []matrixCell
}

// matrixCell is what a cluster runs of one operator.
type matrixCell struct {
	Text string
	// Tone is the cell's style on the page: "block", "warn" or empty.
	Tone string
}

// Fleet prints a matrix of clusters and operators, and then each cluster as Overview does.
func (p Printer) Fleet(fleet inventory.Fleet) error {
	if p.Format == FormatJSON {
		return p.JSON(fleet)
	}
	if p.Format == FormatHTML {
		return p.inventoryPage(fleet)
	}
	view, out := newFleetView(fleet), p.renderer()
	out.Title(view.Summary)
	for from := 0; from == 0 || from < len(view.Operators); from += matrixColumns {
		p.addMatrix(out, view, from, min(from+matrixColumns, len(view.Operators)))
	}
	p.addSections(out, inventorySection{Title: "Version skew", Entries: view.Skews})
	for _, row := range view.Rows {
		if row.Error == "" {
			out.Line("")
			out.Title(row.Title())
			out.Line("")
			p.addCluster(out, row.clusterView)
		}
	}
	return p.print(out)
}

// addMatrix adds the table of some of the operators. The first table also has the reason of each unread cluster.
func (p Printer) addMatrix(out Renderer, view fleetView, from, to int) {
	header, rows := []string{"Cluster"}, [][]string{}
	for _, operator := range view.Operators[from:to] {
		if operator.Skew {
			operator.Name += " (skew)"
		}
		header = append(header, operator.Name)
	}
	withReasons := from == 0 && slices.ContainsFunc(view.Rows, func(r matrixRow) bool { return r.Error != "" })
	if withReasons {
		header = append(header, "Problem")
	}
	for _, r := range view.Rows {
		row := []string{r.Context}
		for _, cell := range r.Cells[from:to] {
			row = append(row, cell.Text)
		}
		if withReasons {
			row = append(row, r.Error)
		}
		rows = append(rows, row)
	}
	// A Renderer takes a header for opgrade's own words, which it puts in capitals or leaves unescaped.
	if p.Format == FormatMarkdown {
		out.Line("")
		out.Table(mapped(header, escapeMarkdown), rows)
	} else {
		out.Table(nil, append([][]string{header}, rows...))
	}
}

func newFleetView(fleet inventory.Fleet) fleetView {
	// The operators with skew come first, because a wide matrix scrolls or continues in further tables.
	var skewed, even []inventory.Spread
	for _, operator := range fleet.Matrix {
		if operator.Skew {
			skewed = append(skewed, operator)
		} else {
			even = append(even, operator)
		}
	}
	view, unread := fleetView{Operators: slices.Concat(skewed, even)}, 0
	for _, overview := range fleet.Clusters {
		row := matrixRow{clusterView: newClusterView(overview)}
		for _, operator := range view.Operators {
			row.Cells = append(row.Cells, newMatrixCell(overview, operator))
		}
		if view.Rows = append(view.Rows, row); overview.Error != "" {
			unread++
		}
	}
	for _, operator := range skewed {
		view.Skews = append(view.Skews, inventoryEntry{Subject: operator.Name, Message: describeSkew(operator)})
	}
	view.Summary = text.Count(len(fleet.Matrix), "operator") + " on " +
		text.Count(len(fleet.Clusters)-unread, "cluster")
	if unread > 0 {
		view.Summary += fmt.Sprintf("; %d more could not be read", unread)
	}
	return view
}

func newMatrixCell(overview inventory.Overview, operator inventory.Spread) (cell matrixCell) {
	var texts []string
	for _, p := range operator.Placements {
		if p.Context != overview.Context {
			continue
		}
		var remarks []string
		if p.Behind {
			remarks, cell.Tone = append(remarks, "behind"), cmp.Or(cell.Tone, "warn")
		}
		if p.Health != inventory.Healthy {
			remarks = append(remarks, string(p.Health))
		}
		if p.Unfinished != "" {
			remarks = append(remarks, "upgrade "+string(p.Unfinished))
		}
		noFault := []inventory.Health{inventory.Healthy, inventory.NotFound, inventory.Unknown}
		if p.Unfinished != "" || !slices.Contains(noFault, p.Health) {
			cell.Tone = "block"
		}
		if texts = append(texts, version(p.Version)); len(remarks) > 0 {
			texts[len(texts)-1] += " (" + strings.Join(remarks, ", ") + ")"
		}
	}
	absent := "-"
	if overview.Error != "" || len(overview.Warnings) > 0 { // The operator may be among what could not be read.
		absent = "?"
	}
	cell.Text = cmp.Or(strings.Join(texts, "; "), absent)
	return cell
}

// describeSkew says which clusters run each version of an operator.
func describeSkew(operator inventory.Spread) string {
	versions, contexts := []string{operator.Newest}, map[string][]string{}
	for _, p := range operator.Placements {
		if contexts[p.Version] = append(contexts[p.Version], p.Context); !slices.Contains(versions, p.Version) {
			versions = append(versions, p.Version)
		}
	}
	where := func(v string) string { return version(v) + " on " + firstFew(contexts[v]) }
	return strings.Join(mapped(versions, where), "; ")
}

// Title names the cluster, and its version of Kubernetes.
func (v clusterView) Title() string {
	title := cmp.Or(v.Context, v.Server)
	if v.Kubernetes != "" {
		title += ", Kubernetes " + v.Kubernetes
	}
	return title
}

// inventoryPage prints a fleet as one self-contained page. It prints nothing if the page cannot be completed.
func (p Printer) inventoryPage(fleet inventory.Fleet) error {
	templates, err := template.New("inventory.html").Funcs(template.FuncMap{"printable": text.Printable}).
		ParseFS(pageTemplates, "html/inventory.html", "html/page.css")
	if err != nil {
		return err
	}
	var out bytes.Buffer
	if err := templates.Execute(&out, newFleetView(fleet)); err != nil {
		return err
	}
	_, err = out.WriteTo(p.Out)
	return err
}
