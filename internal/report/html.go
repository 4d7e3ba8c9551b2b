package report

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"regexp"
	"slices"
	"strings"
	"time"

	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/text"
)

//go:embed html
var pageTemplates embed.FS

// FormatHTML is one self-contained page. Only plans can be printed in it, so only PlanFormat accepts its name.
const FormatHTML Format = "html"

// PlanFormat is the Format of a command that prints plans. It implements pflag.Value.
type PlanFormat struct{ *Format }

// PlanFormats returns the names of the formats in which a plan can be printed.
func PlanFormats() []string { return append(Formats(), string(FormatHTML)) }

// Set parses a format's name.
func (f PlanFormat) Set(name string) error { return f.setOneOf(PlanFormats(), name) }

// page is the data of html/page.html.
type page struct {
	// Title and Introduction head a page that lists its plans. Both are empty on the page of a single plan.
	Title, Introduction string
	Plans               []pagePlan
}

// Sources are the paths or URLs of an old release and a new one.
type Sources struct{ Old, New string }

// String returns "OLD → NEW", or "" if there are no sources.
func (s Sources) String() string {
	if s == (Sources{}) {
		return ""
	}
	return sourceName(s.Old) + " → " + sourceName(s.New)
}

// credentialsInURL matches a URL, and captures all but its user and its query, which may hold a password or a token.
var credentialsInURL = regexp.MustCompile(`^(\w+://)(?:[^/?#]*@)?([^?#]*).*`)

func sourceName(ref string) string {
	if ref == "-" {
		return "standard input"
	}
	return credentialsInURL.ReplaceAllString(ref, "$1$2")
}

// pagePlan is a PlanView arranged for the page.
type pagePlan struct {
	PlanView
	// Anchor is the plan's element ID, and the prefix of the IDs within it.
	Anchor string
	// Tone is the style of the verdict: "block", "warn" or "clear".
	Tone string
	// Offline is true if two releases were compared without a cluster.
	Offline bool
	// Compared names those releases.
	Compared string
	// Severities and Checks are the choices of the two filters.
	Severities, Checks []filterChoice
	FindingGroups      []findingGroup
	ChangeGroups       []changeGroup
	Adopted, Steps     []string
}

// filterChoice is one value that findings can be filtered by, and the number of findings that have it.
type filterChoice struct {
	Name  string
	Count int
}

// findingGroup holds findings that have the same severity, check and fix, so that the page says those once.
type findingGroup struct {
	Severity   check.Severity
	Check, Fix string
	// CheckIndex is the check's position in pagePlan.Checks. The style sheet filters by it, and so holds no names.
	CheckIndex int
	// Shown are visible from the start, and Folded after a click. A block is never folded.
	Shown, Folded []pageFinding
}

// pageFinding is a finding whose details are split into those that are visible from the start and the rest.
type pageFinding struct {
	FindingView
	ShownDetails, FoldedDetails []string
}

// These limit what is visible from the start of findings that do not block.
const (
	// shownFindings is a number of findings in one group.
	shownFindings = 6
	// shownDetails and shownDetailBytes are the number and the total length of the details of one finding.
	shownDetails     = 6
	shownDetailBytes = 800
)

// Walk prints one page with the plans of the hops that a walk along a catalog's upgrade path has reached. The path
// names the CSV of every hop.
func (p Printer) Walk(path []string, plans []*plan.Plan) error {
	if len(path) < 2 {
		return p.page(page{}, plans...)
	}
	return p.page(page{
		Title: fmt.Sprintf("Upgrade path of %s to %s", plans[0].Installation, path[len(path)-1]),
		Introduction: fmt.Sprintf("The path is %s. Each hop is planned and checked once the one before is running, "+
			"and this page covers %d of %s.", strings.Join(path, " → "), len(plans), text.Count(len(path), "hop")),
	}, plans...)
}

// pendingPage prints the upgrades that wait for approval, each as a plan that has only findings and notes.
func (p Printer) pendingPage(all []approval.Waiting) error {
	content := page{Title: "Upgrades that wait for approval"}
	if len(all) == 0 {
		content.Introduction = "No upgrade waits for approval."
	}
	var plans []*plan.Plan
	for _, w := range all {
		notes := pendingRemarks(w)
		if w.Policy != "" {
			notes = append(notes, fmt.Sprintf("Policy: %s. Reason: %s.", w.Policy, cmp.Or(string(w.Reason), "none yet")))
		}
		if !w.NextWindow.IsZero() {
			notes = append(notes, "The next window opens at "+w.NextWindow.Format(time.RFC3339)+".")
		}
		plans = append(plans, &plan.Plan{
			Operation: plan.Check, Installation: w.Operator(), From: w.From, To: w.To,
			Blocked: w.Blocked, Findings: w.Findings, Notes: notes,
		})
	}
	p.AcceptOnly = true // The suggested flags are for the approve command.
	return p.page(content, plans...)
}

// page adds the plans to content and prints it. It prints nothing if the page cannot be completed.
func (p Printer) page(content page, plans ...*plan.Plan) error {
	for i, shown := range plans {
		arranged := newPagePlan(shown, fmt.Sprintf("plan-%d", i+1), p.AcceptOnly)
		arranged.Compared = p.Sources.String()
		content.Plans = append(content.Plans, arranged)
	}
	// html/template keeps text from becoming markup, but leaves control and invisible characters as they are. The
	// template therefore passes all text from releases and clusters through printable.
	functions := template.FuncMap{"printable": text.Printable, "count": text.Count}
	templates, err := template.New("page.html").Funcs(functions).ParseFS(pageTemplates, "html/*")
	if err != nil {
		return err
	}
	var out bytes.Buffer
	if err := templates.Execute(&out, content); err != nil {
		return err
	}
	_, err = out.WriteTo(p.Out)
	return err
}

// CheckIndexes returns the positions that a check can have in the filter of any of the page's plans.
func (p page) CheckIndexes() []int {
	var indexes []int
	for _, shown := range p.Plans {
		for len(indexes) < len(shown.Checks) {
			indexes = append(indexes, len(indexes))
		}
	}
	return indexes
}

func newPagePlan(p *plan.Plan, anchor string, acceptOnly bool) pagePlan {
	view := newPlanView(p, acceptOnly)
	result := pagePlan{PlanView: view, Anchor: anchor, Tone: "clear", ChangeGroups: changeGroups(view.Changes)}
	result.Offline = view.Cluster == "" && p.Operation != plan.Check
	for _, f := range view.Findings {
		result.addFinding(f)
		if f.Severity == check.Warn {
			result.Tone = "warn"
		}
	}
	if view.Blocked {
		result.Tone = "block"
	}
	for _, id := range p.Adopted {
		result.Adopted = append(result.Adopted, id.String())
	}
	for _, step := range p.Steps {
		result.Steps = append(result.Steps, step.Title)
	}
	return result
}

// addFinding counts a finding in the filters, and puts it in its group.
func (p *pagePlan) addFinding(f FindingView) {
	countChoice(&p.Severities, string(f.Severity))
	checkIndex := countChoice(&p.Checks, f.Check)
	i := slices.IndexFunc(p.FindingGroups, func(g findingGroup) bool {
		return g.Severity == f.Severity && g.Check == f.Check && g.Fix == f.Fix
	})
	if i < 0 {
		i = len(p.FindingGroups)
		p.FindingGroups = append(p.FindingGroups,
			findingGroup{Severity: f.Severity, Check: f.Check, Fix: f.Fix, CheckIndex: checkIndex})
	}
	if group := &p.FindingGroups[i]; f.Severity == check.Block || len(group.Shown) < shownFindings {
		group.Shown = append(group.Shown, foldDetails(f))
	} else {
		group.Folded = append(group.Folded, foldDetails(f))
	}
}

func foldDetails(f FindingView) pageFinding {
	length := 0
	for i, detail := range f.Details {
		if length += len(detail); f.Severity != check.Block && (i == shownDetails || length > shownDetailBytes) {
			return pageFinding{FindingView: f, ShownDetails: f.Details[:i], FoldedDetails: f.Details[i:]}
		}
	}
	return pageFinding{FindingView: f, ShownDetails: f.Details}
}

// countChoice counts one more finding for the named choice, which it adds if need be, and returns its position.
func countChoice(choices *[]filterChoice, name string) int {
	i := slices.IndexFunc(*choices, func(c filterChoice) bool { return c.Name == name })
	if i < 0 {
		i, *choices = len(*choices), append(*choices, filterChoice{Name: name})
	}
	(*choices)[i].Count++
	return i
}
