package report

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/text"
)

const (
	// screenLines is the length that a folded plan aims for.
	screenLines = 40
	// mostScreens is the length, in screens, beyond which a plan shows little more than its findings and images.
	mostScreens = 3
	// listWidth is the room for a list of names, which leaves space for the rest of a line of about 120 columns.
	listWidth = 80
	// namesWidth is the room for a list of names that is worth a full line, because it leaves nothing out.
	namesWidth = 96
	// unlimited is a limit that nothing reaches. It is small enough to be added to.
	unlimited = math.MaxInt / 4
)

// limits says how much of a plan is shown. No limit applies to a block, a conflict, an accepted block, or the name of
// an object that is deleted or recreated.
type limits struct {
	// full turns off all folding, including the kind that loses nothing.
	full bool
	// brief shortens image references, and names labels and annotations without their values.
	brief bool
	// workloadFields limits the differences under a workload. The images of its containers do not count.
	workloadFields int
	// fields limits the differences under any other object.
	fields int
	// objects is how many routine changes of one kind get an entry each. If there are more, they share one entry.
	// Creates, deletes, updates of CRDs and updates of labels are routine.
	objects int
	// updates is the same limit for other updates.
	updates int
	// warnings limits the schema and permission warnings, of which a release can have hundreds.
	warnings int
	// details limits the lines under each of those warnings.
	details int
}

// everything returns the limits for --full.
func everything() limits {
	return limits{
		full: true, workloadFields: unlimited, fields: unlimited, objects: unlimited, updates: unlimited,
		warnings: unlimited, details: unlimited,
	}
}

// foldingLevels returns the limits to try, from the most detailed to the shortest. Findings and workloads are the last
// to be shortened, because an approver decides by them.
func foldingLevels() []limits {
	return []limits{
		{workloadFields: 40, fields: 40, objects: unlimited, updates: unlimited, warnings: 20, details: 12},
		{brief: true, workloadFields: 20, fields: 6, objects: unlimited, updates: unlimited, warnings: 10, details: 6},
		{brief: true, workloadFields: 12, fields: 4, objects: 4, updates: 8, warnings: 8, details: 4},
		{brief: true, workloadFields: 8, fields: 3, objects: 1, updates: 8, warnings: 6, details: 3},
		{brief: true, workloadFields: 4, fields: 2, objects: 1, updates: 8, warnings: 4, details: 2},
		{brief: true, workloadFields: 2, fields: 1, objects: 1, updates: 8, warnings: 3, details: 1},
	}
}

// lastResort returns the limits for a plan that does not fit in mostScreens at any folding level.
func lastResort() limits { return limits{brief: true, objects: 1, updates: 1, warnings: 3, details: 1} }

// viewBuilder builds the parts of a view within its limits, and remembers whether it left anything out.
type viewBuilder struct {
	limits
	omitted bool
}

// foldedPlanView returns the most detailed view of a plan among those that take the fewest screens.
func (p Printer) foldedPlanView(shown *plan.Plan) PlanView {
	var best PlanView
	fewest := unlimited
	for _, level := range foldingLevels() {
		view := (&viewBuilder{limits: level}).plan(shown, p.AcceptOnly)
		trial := p.renderer()
		trial.Plan(view)
		screens := (strings.Count(trial.String(), "\n") + screenLines - 1) / screenLines
		if screens == 1 {
			return view
		}
		if screens < fewest {
			best, fewest = view, screens
		}
	}
	if fewest > mostScreens {
		return (&viewBuilder{limits: lastResort()}).plan(shown, p.AcceptOnly)
	}
	return best
}

// omission returns the sentence that tells the reader that something was left out, or "" if nothing was.
func (b *viewBuilder) omission() string {
	if !b.omitted {
		return ""
	}
	return "Some details are left out; --full shows everything."
}

// list joins as many distinct names as fit in width, and counts the rest. It always includes the first name.
func (b *viewBuilder) list(names []string, width int) string {
	names = distinct(names)
	shown := len(names)
	if !b.full {
		shown = fitting(names, width)
	}
	b.omitted = b.omitted || shown < len(names)
	return text.List(names[:shown], len(names))
}

// clip cuts s to width characters.
func (b *viewBuilder) clip(s string, width int) string {
	if runes := []rune(s); !b.full && len(runes) > width {
		b.omitted = true
		return string(runes[:width]) + "…"
	}
	return s
}

// finalRemark matches a short remark at the end of a line, such as " (cluster-wide)".
var finalRemark = regexp.MustCompile(` \([^()]{1,40}\)$`)

// clipBeforeRemark is like clip, but keeps a final remark, which qualifies the whole line.
func (b *viewBuilder) clipBeforeRemark(s string, width int) string {
	remark := finalRemark.FindString(s)
	return b.clip(strings.TrimSuffix(s, remark), width-len(remark)) + remark
}

// fitting returns how many of the first names fit in width when joined by commas. That is at least one, if any exist.
func fitting(names []string, width int) int {
	for i, name := range names {
		if width -= len(name); width < 0 && i > 0 {
			return i
		}
		width -= len(", ")
	}
	return len(names)
}

// wrapped joins all names with commas, in as many lines as it takes to stay within width.
func wrapped(names []string, width int) []string {
	var lines []string
	for len(names) > 0 {
		n := fitting(names, width)
		lines, names = append(lines, strings.Join(names[:n], ", ")), names[n:]
	}
	return lines
}

// groupBy groups items by their key, in the order in which each key first appears.
func groupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, known := index[k]; !known {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}

// distinct returns the items without repetitions, in their original order.
func distinct[T comparable](items []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}

// mapped returns the result of convert for each item.
func mapped[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
