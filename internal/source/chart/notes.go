package chart

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/text"
)

// These limits keep a chart's own words from filling the plan.
const (
	maxPaths       = 10
	maxChanges     = 10
	maxNoteLetters = 400
)

// PlanNotes returns sentences for the plan: how the user's values change, and what the chart's authors say about the
// upgrade. They contain no values. The rendered NOTES.txt is not among them, because it may.
func (o *Output) PlanNotes() []string {
	var notes []string
	changes := o.ValueChanges()
	for _, group := range []struct {
		title string
		paths []string
	}{
		{"Values that you add", changes.Added},
		{"Values that you change", changes.Changed},
		{"Values that go back to the chart's defaults", changes.Dropped},
	} {
		if len(group.paths) > 0 {
			notes = append(notes, group.title+": "+text.First(group.paths, maxPaths)+".")
		}
	}
	c, previous := o.renderer.Chart, o.renderer.Previous
	if c.helm.Metadata.Deprecated {
		notes = append(notes, fmt.Sprintf("The chart %s is deprecated.", c.Name()))
	}
	if previous == nil || previous.Chart == nil || previous.Chart.Metadata == nil {
		return notes
	}
	if was := previous.Chart.Name(); was != c.Name() { // The versions of two charts cannot be compared.
		return append(notes, fmt.Sprintf("The release was installed from the chart %s, and this is the chart %s. "+
			"Make sure that the release and the chart belong together.", was, c.Name()))
	}
	from, fromErr := semver.NewVersion(previous.Chart.Metadata.Version)
	to, toErr := semver.NewVersion(c.Version())
	if fromErr != nil || toErr != nil || !to.GreaterThan(from) {
		return notes
	}
	notes = append(notes, c.changesBetween(from, to)...)
	if section := upgradeSection(readme(c.helm)); section != "" {
		notes = append(notes, "From the advice on upgrading in the chart's README, which `helm show readme` prints: "+
			excerpt(newLines(section, readme(previous.Chart))))
	}
	return notes
}

// changesBetween returns the entries of Artifact Hub's annotation for each version that the upgrade passes. An
// annotation covers only its own version, so those of skipped versions come from the repository's index.
func (c *Chart) changesBetween(from, to *semver.Version) []string {
	versions := []*helmchart.Metadata{c.helm.Metadata}
	for _, sibling := range c.siblings {
		if v, err := semver.NewVersion(sibling.Version); err == nil &&
			v.GreaterThan(from) && v.LessThan(to) && v.Prerelease() == "" {
			versions = append(versions, sibling)
		}
	}
	var changes []change
	for _, version := range versions {
		changes = append(changes, changesOf(version)...)
	}
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Compare(b.urgency(), a.urgency()) })
	var notes []string
	for _, entry := range changes[:min(len(changes), maxChanges)] {
		notes = append(notes, fmt.Sprintf("Chart %s, %s: %s", entry.version, cmp.Or(entry.Kind, "changed"),
			excerpt(entry.Description)))
	}
	if more := len(changes) - maxChanges; more > 0 {
		notes = append(notes, fmt.Sprintf("The chart lists %s, which `helm show chart` prints for each version.",
			text.Count(more, "more change")))
	}
	return notes
}

// change is an entry of the annotation artifacthub.io/changes.
type change struct {
	Kind, Description string
	version           string
}

// urgency ranks the kinds of change that may need action above the rest.
func (c change) urgency() int {
	return slices.Index([]string{"security", "deprecated", "removed"}, c.Kind)
}

func changesOf(version *helmchart.Metadata) []change {
	var entries []any
	_ = yaml.Unmarshal([]byte(version.Annotations["artifacthub.io/changes"]), &entries) // Helm ignores it too.
	var changes []change
	for _, entry := range entries {
		found := change{version: version.Version}
		switch entry := entry.(type) {
		case string:
			found.Description = entry
		case map[string]any:
			found.Kind, _ = entry["kind"].(string)
			found.Description, _ = entry["description"].(string)
		}
		if found.Description != "" {
			changes = append(changes, found)
		}
	}
	flagged := version.Annotations["artifacthub.io/containsSecurityUpdates"] == "true"
	if flagged && !slices.ContainsFunc(changes, func(c change) bool { return c.Kind == "security" }) {
		changes = append(changes,
			change{Kind: "security", Description: "It has security updates.", version: version.Version})
	}
	return changes
}

func readme(c *helmchart.Chart) string {
	for _, file := range c.Files {
		if file != nil && strings.EqualFold(file.Name, "README.md") {
			return string(file.Data)
		}
	}
	return ""
}

var (
	heading        = regexp.MustCompile(`^(#+) `)
	upgradeHeading = regexp.MustCompile(`(?i)upgrad|breaking|migrat`)
)

// upgradeSection returns the text of the Markdown sections about upgrading, with their subsections.
func upgradeSection(markdown string) string {
	var section strings.Builder
	level, fenced := 0, false
	for line := range strings.Lines(markdown) {
		fenced = fenced != strings.HasPrefix(strings.TrimSpace(line), "```")
		if match := heading.FindStringSubmatch(line); match != nil && !fenced && (level == 0 || len(match[1]) <= level) {
			if level = 0; upgradeHeading.MatchString(line) {
				level = len(match[1])
			}
		} else if level > 0 {
			section.WriteString(line)
		}
	}
	return strings.TrimSpace(section.String())
}

// newLines returns the lines of a section that an older text lacks, or the whole section if there are none.
func newLines(section, older string) string {
	known := map[string]bool{}
	for line := range strings.Lines(older) {
		known[strings.TrimSpace(line)] = true
	}
	added := slices.DeleteFunc(strings.Split(section, "\n"), func(line string) bool {
		return strings.TrimSpace(line) == "" || known[strings.TrimSpace(line)]
	})
	return cmp.Or(strings.Join(added, "\n"), section)
}

// excerpt returns the start of a text as one line.
func excerpt(passage string) string {
	letters := []rune(strings.Join(strings.Fields(passage), " "))
	if len(letters) > maxNoteLetters {
		return string(letters[:maxNoteLetters]) + " ..."
	}
	return string(letters)
}
