package report

import (
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/text"
)

// diffLine is one line under a change. Its sign is +, -, ~ or a space.
type diffLine struct{ sign, text string }

// changeLines names a container once, and indents its fields below it.
func changeLines(c *plan.Change) []diffLine {
	var lines []diffLine
	var open string
	for _, field := range c.Fields[:min(len(c.Fields), maxFields)] {
		container, rest := splitAtContainer(field.Path)
		if container != open && container != "" {
			lines = append(lines, diffLine{"~", text.Printable(container) + ":"})
		}
		open, field.Path = container, rest
		for _, line := range fieldLines(field) {
			if container != "" {
				line.text = "  " + line.text
			}
			lines = append(lines, line)
		}
	}
	if more := len(c.Fields) - maxFields; more > 0 {
		lines = append(lines, diffLine{" ", "and " + text.Count(more, "more field") + "; -o json has them all"})
	}
	for _, change := range c.Schema {
		lines = append(lines, diffLine{"~", text.Printable(change)})
	}
	return lines
}

func splitAtContainer(path string) (container, rest string) {
	if start := strings.Index(path, "ontainers[name="); start >= 0 {
		if name, rest, found := strings.Cut(path[start:], "]."); found {
			return path[:start] + name + "]", rest
		}
	}
	return "", path
}

func fieldLines(f plan.Field) []diffLine {
	path := text.Printable(f.Path)
	from, to := valueAt(f.Path, f.From), valueAt(f.Path, f.To)
	before, _ := f.From.(string)
	after, _ := f.To.(string)
	alone := func(sign, shown string) []diffLine {
		if strings.HasPrefix(path, "rules[") || path == "args["+shown+"]" { // The key says it all.
			return []diffLine{{sign, path}}
		}
		return []diffLine{{sign, path + ": " + shown}}
	}
	switch {
	case f.From == nil:
		return alone("+", to)
	case f.To == nil:
		return alone("-", from)
	case strings.Contains(before, "\n") && strings.Contains(after, "\n"):
		return slices.Concat([]diffLine{{"~", path + ":"}}, linesOnlyIn(before, after, "-"), linesOnlyIn(after, before, "+"))
	case len(from)+len(to) > inlineWidth:
		return []diffLine{{"~", path + ":"}, {"-", "  " + from}, {"+", "  " + to}}
	}
	return []diffLine{{"~", path + ": " + from + " → " + to}}
}

func linesOnlyIn(s, other, sign string) []diffLine {
	known := map[string]bool{}
	for line := range strings.SplitSeq(other, "\n") {
		known[line] = true
	}
	var lines []diffLine
	for line := range strings.SplitSeq(s, "\n") {
		if !known[line] {
			lines = append(lines, diffLine{sign, "  " + value(line)})
		}
	}
	if more := len(lines) - maxLines; more > 0 {
		lines = append(lines[:maxLines], diffLine{sign, "  and " + text.Count(more, "more line")})
	}
	return lines
}
