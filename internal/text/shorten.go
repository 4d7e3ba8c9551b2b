package text

import (
	"fmt"
	"slices"
	"strings"
)

// Shorten keeps the first limit lines and replaces the rest with the line "and N more". A list that is only one line
// over the limit is returned whole, because the summary would save nothing.
func Shorten(lines []string, limit int) []string {
	if len(lines) <= limit+1 {
		return lines
	}
	return append(slices.Clip(lines[:limit]), fmt.Sprintf("and %d more", len(lines)-limit))
}

// List joins the first items of a list with commas. If the whole list has a larger total, List adds how many were
// left out, as in "a, b and 3 more". Without any items it returns "".
func List(first []string, total int) string {
	list := strings.Join(first, ", ")
	if more := total - len(first); more > 0 && len(first) > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	return list
}

// First is List for a whole list, of which it names at most limit items.
func First(items []string, limit int) string { return List(items[:min(limit, len(items))], len(items)) }
