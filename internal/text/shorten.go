package text

import (
	"fmt"
	"slices"
)

// Shorten keeps the first limit lines and replaces the rest with the line "and N more". A list that is only one line
// over the limit is returned whole, because the summary would save nothing.
func Shorten(lines []string, limit int) []string {
	if len(lines) <= limit+1 {
		return lines
	}
	return append(slices.Clip(lines[:limit]), fmt.Sprintf("and %d more", len(lines)-limit))
}
