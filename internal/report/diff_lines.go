package report

import (
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/text"
)

// DiffLine is one line of the difference that is shown under a change.
type DiffLine struct {
	// Sign is "+", "-", "~" or a space.
	Sign string
	// Text has already passed through text.Printable.
	Text string
}

// changeLines returns the lines shown under a change. A container is named once, with its fields indented below it.
func changeLines(c *plan.Change) []DiffLine {
	var lines []DiffLine
	var open string
	for _, field := range c.Fields[:min(len(c.Fields), maxFields)] {
		container, rest := splitAtContainer(field.Path)
		if container != open && container != "" {
			lines = append(lines, DiffLine{"~", text.Printable(container) + ":"})
		}
		open, field.Path = container, rest
		for _, line := range fieldLines(field) {
			if container != "" {
				line.Text = "  " + line.Text
			}
			lines = append(lines, line)
		}
	}
	if more := len(c.Fields) - maxFields; more > 0 {
		lines = append(lines, DiffLine{" ", "and " + text.Count(more, "more field") + "; -o json has them all"})
	}
	for _, change := range c.Schema {
		lines = append(lines, DiffLine{"~", text.Printable(change)})
	}
	return lines
}

// splitAtContainer splits a field's path after the container that it passes through, and returns an empty container if
// there is none. The search omits the first letter so that it also matches initContainers.
func splitAtContainer(path string) (container, rest string) {
	if start := strings.Index(path, "ontainers[name="); start >= 0 {
		if name, rest, found := strings.Cut(path[start:], "]."); found {
			return path[:start] + name + "]", rest
		}
	}
	return "", path
}

// fieldLines returns the lines that show one field's old and new value.
func fieldLines(f plan.Field) []DiffLine {
	path := text.Printable(f.Path)
	from, to := valueAt(f.Path, f.From), valueAt(f.Path, f.To)
	before, _ := f.From.(string)
	after, _ := f.To.(string)
	alone := func(sign, shown string) []DiffLine {
		// The path of an RBAC rule or a flag already contains its value.
		if strings.HasPrefix(path, "rules[") || path == "args["+shown+"]" {
			return []DiffLine{{sign, path}}
		}
		return []DiffLine{{sign, path + ": " + shown}}
	}
	switch {
	case f.From == nil:
		return alone("+", to)
	case f.To == nil:
		return alone("-", from)
	case strings.Contains(before, "\n") && strings.Contains(after, "\n"):
		return slices.Concat([]DiffLine{{"~", path + ":"}}, linesOnlyIn(before, after, "-"), linesOnlyIn(after, before, "+"))
	case len(from)+len(to) > inlineWidth:
		return []DiffLine{{"~", path + ":"}, {"-", "  " + from}, {"+", "  " + to}}
	}
	return []DiffLine{{"~", path + ": " + from + " → " + to}}
}

// linesOnlyIn returns at most maxLines of the lines that s has and other lacks, and a count of the rest.
func linesOnlyIn(s, other, sign string) []DiffLine {
	known := map[string]bool{}
	for line := range strings.SplitSeq(other, "\n") {
		known[line] = true
	}
	var lines []DiffLine
	for line := range strings.SplitSeq(s, "\n") {
		if !known[line] {
			lines = append(lines, DiffLine{sign, "  " + value(line)})
		}
	}
	if more := len(lines) - maxLines; more > 0 {
		lines = append(lines[:maxLines], DiffLine{sign, "  and " + text.Count(more, "more line")})
	}
	return lines
}
