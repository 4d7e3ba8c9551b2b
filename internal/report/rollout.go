package report

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/rollout"
	"opgrade.dev/opgrade/internal/text"
)

// RolloutPlans prints what a rollout would do: each distinct plan once, and then one row for each cluster.
func (p Printer) RolloutPlans(r rollout.Report) error {
	if p.Format == FormatJSON {
		return p.JSON(r)
	}
	var plans []*plan.Plan
	for _, group := range r.Plans {
		shown := *group.Plan
		if len(group.Contexts) > 1 { // The heading of a plan without a context shows its server as it is.
			shown.Server = "contexts " + strings.Join(group.Contexts, ", ")
		}
		plans = append(plans, &shown)
	}
	if p.Format == FormatHTML {
		return p.page(page{Title: rolloutTitle(r), Introduction: rolloutIntroduction(r)}, plans...)
	}
	for _, shown := range plans {
		if err := p.Plan(shown); err != nil {
			return err
		}
		if _, err := fmt.Fprintln(p.Out); err != nil {
			return err
		}
	}
	return p.rolloutTable(r, rolloutTitle(r))
}

// RolloutResult prints how a rollout has ended, with one row for each cluster.
func (p Printer) RolloutResult(r rollout.Report) error {
	if p.Format == FormatJSON {
		return p.JSON(r)
	}
	done := 0
	for _, c := range r.Clusters {
		if c.State == rollout.Done {
			done++
		}
	}
	if _, err := fmt.Fprintln(p.Out); err != nil {
		return err
	}
	return p.rolloutTable(r, fmt.Sprintf("%d of %s done", done, text.Count(len(r.Clusters), "cluster")))
}

func (p Printer) rolloutTable(r rollout.Report, title string) error {
	var rows [][]string
	for _, c := range r.Clusters {
		versions := c.To
		if c.From != "" && c.From != c.To {
			versions = c.From + " → " + version(c.To)
		}
		rows = append(rows, []string{strconv.Itoa(c.Wave), c.Context, versions, string(c.State), clusterDetails(c)})
	}
	out := p.renderer()
	out.Title(title)
	out.Line("")
	out.Table([]string{"Wave", "Context", "Version", "State", "Details"}, rows)
	return p.print(out)
}

func clusterDetails(c rollout.Result) string {
	var summary string
	switch {
	case c.State == rollout.Unfinished:
		summary = "has not passed the health test"
	case c.UpToDate:
		summary = "already up to date"
	case c.Revision > 0:
		summary = "revision " + strconv.Itoa(c.Revision)
	}
	return strings.Join(append([]string{cmp.Or(c.Error, summary)}, c.Notes...), "; ")
}

func rolloutTitle(r rollout.Report) string {
	return fmt.Sprintf("%s in %s, %d at a time, with a soak of %s after each wave", text.Count(len(r.Clusters), "cluster"),
		text.Count(r.Clusters[len(r.Clusters)-1].Wave, "wave"), r.Parallel, r.Soak)
}

// rolloutIntroduction lists the waves for the HTML page, and the clusters that stop the rollout.
func rolloutIntroduction(r rollout.Report) string {
	waves := make([][]string, r.Clusters[len(r.Clusters)-1].Wave)
	var sentences []string
	for _, c := range r.Clusters {
		waves[c.Wave-1] = append(waves[c.Wave-1], c.Context)
		if c.Error != "" {
			sentences = append(sentences, fmt.Sprintf("%s is %s: %s.", c.Context, c.State, c.Error))
		}
	}
	for i, contexts := range waves {
		sentences = append(sentences, fmt.Sprintf("Wave %d: %s.", i+1, strings.Join(contexts, ", ")))
	}
	return strings.Join(sentences, " ")
}
