package report

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/review"
	"opgrade.dev/opgrade/internal/text"
)

// These formats put findings on the lines of a repository, so only a review can be printed in them.
const (
	FormatSARIF  Format = "sarif"
	FormatGitHub Format = "github"
	FormatGitLab Format = "gitlab"
)

// ReviewFormat is the Format of a command that prints a review. It implements pflag.Value.
type ReviewFormat struct{ *Format }

// Set parses a format's name.
func (f ReviewFormat) Set(name string) error { return f.setOneOf(ReviewFormats(), name) }

// ReviewFormats returns the names of the formats in which a review can be printed.
func ReviewFormats() []string {
	return append(PlanFormats(), string(FormatSARIF), string(FormatGitHub), string(FormatGitLab))
}

// Review prints the review of a change to a GitOps repository.
func (p Printer) Review(result *review.Result) error {
	p.AcceptOnly = true
	out := p.Out
	var printed bytes.Buffer
	p.Out = &printed
	var err error
	switch view := newReviewView(result); p.Format {
	case FormatJSON:
		err = p.JSON(result)
	case FormatSARIF:
		err = p.JSON(newSARIF(result))
	case FormatGitLab:
		err = p.JSON(codeQuality(result))
	case FormatHTML:
		err = p.reviewPage(view)
	case FormatMarkdown:
		printed.WriteString(p.reviewComment(view))
	case FormatGitHub:
		_, err = io.WriteString(out, workflowCommands(result)+view.summary+". "+view.verdict+"\n")
		return err
	default:
		printed.WriteString(p.reviewText(view))
	}
	if err != nil {
		return err
	}
	p.Out = out
	return p.print(bytes.NewBufferString(withoutLogCommands(printed.String(), p.Format)))
}

var (
	// commandAnywhere matches the start of what GitHub's and Azure's runners take for a command anywhere in a log.
	commandAnywhere = regexp.MustCompile(`##(vso)?\[`)
	// commandAtLineStart matches the start of GitHub's newer form, which may be indented or coloured.
	commandAtLineStart = regexp.MustCompile(`(?m)^((?:\s|\x1b\[[0-9;]*m)*)::`)
)

// withoutLogCommands keeps the text of a pull request from being taken for a command by the CI job that logs it.
func withoutLogCommands(document string, format Format) string {
	bracket := `\u005b`
	switch format {
	case FormatHTML:
		bracket = "&#91;"
	case FormatText, FormatMarkdown:
		bracket = `\[`
	default:
	}
	return commandAtLineStart.ReplaceAllString(commandAnywhere.ReplaceAllString(document, "##${1}"+bracket), `${1}:\:`)
}

const unreadFilesShown = 10

// reviewView is what a person is shown of a review, without markup.
type reviewView struct {
	title, summary, verdict string
	blocked                 bool
	// units is sorted by rank.
	units []unitView
	notes []string
	// advice introduces unblockFlags. Both are empty if nothing blocks.
	advice       string
	unblockFlags []string
}

// unitView is one unit of a review, as a plan.
type unitView struct {
	title string
	// place names the line that changes the unit, and the entry folder.
	place string
	plan  *plan.Plan
	rank  int
}

// rankOf is lowest for the units that a reader wants first. A unit that blocks comes before any other, one that changes
// before one that is only affected, and a chart before the unit that declares it.
func rankOf(u review.Unit) int {
	rank := 0
	for _, isFirst := range []bool{
		check.Blocked(u.Findings), u.Status != review.Unchanged, len(u.Findings) > 0, u.From+u.To != "",
	} {
		if rank *= 2; !isFirst {
			rank++
		}
	}
	return rank
}

func newReviewView(result *review.Result) reviewView {
	all := &plan.Plan{Operation: plan.Upgrade, Server: result.Server, Blocked: result.Blocked}
	view := reviewView{
		title:   fmt.Sprintf("Review against %s (merge base %.12s)", result.Against, result.MergeBase),
		blocked: result.Blocked, notes: slices.Clone(result.Notes),
	}
	changed, unchanged := 0, 0
	for _, c := range result.Clusters {
		unchanged += c.Unchanged
		for _, u := range c.Units {
			view.units, all.Findings = append(view.units, newUnitView(result, c, u)), append(all.Findings, u.Findings...)
			if u.Status == review.Unchanged {
				unchanged++
			} else {
				changed++
			}
		}
		for _, u := range c.Unexpanded {
			view.notes = append(view.notes,
				fmt.Sprintf("%s in %s is unchanged, and cannot be expanded: %s", u.Unit, c.Path, u.Reason))
		}
	}
	if unread := result.Unread; len(unread) > 0 {
		view.notes = append(view.notes, "No unit of these clusters reads these changed files, so they went unchecked: "+
			text.First(unread, unreadFilesShown))
	}
	slices.SortStableFunc(view.units, func(a, b unitView) int { return a.rank - b.rank })
	view.verdict = verdict(all)
	view.summary = fmt.Sprintf("%s changed, %d unchanged", text.Count(changed, "unit"), unchanged)
	if len(result.Unread) > 0 {
		view.summary += fmt.Sprintf("; %s not read", text.Count(len(result.Unread), "changed file"))
	}
	if _, findings, found := strings.Cut(summary(all), "; "); found {
		view.summary += "; " + findings
	}
	if result.Blocked {
		flags, needsFix := unblockFlags(all, true)
		view.advice, view.unblockFlags = advice(flags, needsFix), distinct(flags)
	}
	return view
}

func newUnitView(result *review.Result, c review.Cluster, u review.Unit) unitView {
	view := unitView{
		title: strings.TrimSpace(u.Name + " " + chartVersions(u)),
		place: fmt.Sprintf("%s at %s, for %s", u.Status, kube.Location{File: u.File, Line: u.Line}, c.Path),
		rank:  rankOf(u),
		plan: &plan.Plan{
			Operation: plan.Upgrade, Server: result.Server, Blocked: check.Blocked(u.Findings),
			Changes: u.Changes, Findings: u.Findings, Notes: u.Notes,
		},
	}
	if !u.Compared {
		view.plan.Operation = plan.Check // The summary of any other plan would say that nothing changes.
	}
	return view
}

// chartVersions returns the versions of a unit's chart. A side that could not be rendered has none.
func chartVersions(u review.Unit) string {
	if u.Status != review.Changed || u.From == u.To {
		return cmp.Or(u.To, u.From)
	}
	lacking := "no chart"
	if !u.Compared {
		lacking = "unknown"
	}
	return cmp.Or(u.From, lacking) + " → " + cmp.Or(u.To, lacking)
}

func (p Printer) reviewText(view reviewView) string {
	r := &textRenderer{}
	r.Title(view.title)
	r.Line(view.summary)
	if view.blocked {
		r.Line(bold(red(view.verdict)))
	} else {
		r.Line(bold(view.verdict))
	}
	omitted := ""
	for _, u := range view.units {
		shown := p.planView(u.plan)
		r.linef("\n%s%s\n%s", bold(text.Printable(u.title)), inParentheses(u.place), shown.Summary)
		r.Findings(shown.Findings)
		r.changes(shown.Changes)
		r.notes(shown.Notes)
		omitted = cmp.Or(omitted, shown.Omitted)
	}
	r.notes(view.notes)
	if omitted != "" {
		r.linef("\n%s", faint(omitted))
	}
	r.unblock(view.advice, view.unblockFlags)
	return r.String()
}

func (p Printer) reviewPage(view reviewView) error {
	content := page{
		Title:        view.title,
		Introduction: strings.Join(append([]string{view.verdict, view.summary + "."}, view.notes...), " "),
	}
	for i, u := range view.units {
		arranged := newPagePlan(u.plan, fmt.Sprintf("unit-%d", i+1), true)
		arranged.Title, arranged.Compared = u.title, u.place
		content.Plans = append(content.Plans, arranged)
	}
	return p.page(content)
}
