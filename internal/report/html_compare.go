package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/pmezard/go-difflib/difflib"
	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/release/plan"
)

// contextLines is the number of unchanged lines that stay visible on each side of a folded run of them.
const contextLines = 3

// comparison shows a field's old and new value side by side.
type comparison struct {
	// Parent and Name together are the field's path. Parent is the part that leads to a container, if there is one.
	Parent, Name string
	Runs         []run
}

// run is a sequence of lines that all changed, or all stayed the same.
type run struct {
	Same, Folded bool
	Rows         []row
}

// row pairs an old line with a new one. A side is nil if it has no line.
type row struct{ Old, New *markedLine }

// markedLine is a line, split around the part in which it differs from the line beside it.
type markedLine struct{ Before, Marked, After string }

func compare(f plan.Field) comparison {
	_, name := splitAtContainer(f.Path)
	result := comparison{Parent: strings.TrimSuffix(f.Path, name), Name: name}
	from, to := valueText(f.Path, f.From), valueText(f.Path, f.To)
	if strings.HasSuffix(from, "\n") && strings.HasSuffix(to, "\n") {
		from, to = from[:len(from)-1], to[:len(to)-1]
	}
	var old, next []string
	if f.From != nil {
		old = strings.Split(from, "\n")
	}
	if f.To != nil {
		next = strings.Split(to, "\n")
	}
	if slices.Equal(old, next) {
		// The hidden values of a Secret look the same, although they differ.
		result.Runs = []run{{Rows: pairLines(old, next)}}
		return result
	}
	for _, op := range difflib.NewMatcher(old, next).GetOpCodes() {
		switch rows := pairLines(old[op.I1:op.I2], next[op.J1:op.J2]); {
		case op.Tag != 'e':
			result.Runs = append(result.Runs, run{Rows: rows})
		case len(rows) <= 3*contextLines:
			result.Runs = append(result.Runs, run{Same: true, Rows: rows})
		default:
			end := len(rows) - contextLines
			result.Runs = append(result.Runs,
				run{Same: true, Rows: rows[:contextLines]},
				run{Same: true, Rows: rows[contextLines:end], Folded: true},
				run{Same: true, Rows: rows[end:]})
		}
	}
	return result
}

// valueText returns a whole value: text as it is, a container argument as it would be typed, and the rest as YAML.
func valueText(path string, v any) string {
	switch v := v.(type) {
	case string:
		// Quotes tell the text "8080" from the number, and show text that is empty or has spaces around it.
		_, err := strconv.ParseFloat(v, 64)
		padded := strings.TrimSpace(v) != v && !strings.Contains(v, "\n")
		if err == nil || padded || v == "" || v == "true" || v == "false" {
			return `"` + v + `"`
		}
		return v
	case []any:
		if strings.Contains(path, "args[") {
			return strings.TrimSuffix(fmt.Sprintln(v...), "\n")
		}
	}
	encoded, err := yaml.Marshal(v)
	if err != nil { // YAML has no way to write some control characters.
		return flow(v)
	}
	return strings.TrimSuffix(string(encoded), "\n")
}

// pairLines puts old and new lines side by side, in order.
func pairLines(old, next []string) []row {
	rows := make([]row, max(len(old), len(next)))
	for i := range rows {
		switch {
		case i >= len(old):
			rows[i].New = &markedLine{Before: next[i]}
		case i >= len(next):
			rows[i].Old = &markedLine{Before: old[i]}
		default:
			rows[i] = markDifference([]rune(old[i]), []rune(next[i]))
		}
	}
	return rows
}

// markDifference marks what lies between the common start and the common end of two lines, in whole words.
func markDifference(old, next []rune) row {
	if slices.Equal(old, next) {
		return row{&markedLine{Before: string(old)}, &markedLine{Before: string(next)}}
	}
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	shorter, start, end := min(len(old), len(next)), 0, 0
	for start < shorter && old[start] == next[start] {
		start++
	}
	for start > 0 && inWord(old[start-1]) {
		start--
	}
	for start+end < shorter && old[len(old)-1-end] == next[len(next)-1-end] {
		end++
	}
	for end > 0 && inWord(old[len(old)-end]) {
		end--
	}
	split := func(line []rune) *markedLine {
		if start+end == 0 { // The lines have nothing in common, so a mark would tell nothing.
			return &markedLine{Before: string(line)}
		}
		return &markedLine{string(line[:start]), string(line[start : len(line)-end]), string(line[len(line)-end:])}
	}
	return row{split(old), split(next)}
}
