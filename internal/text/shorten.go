package text

import (
	"fmt"
	"slices"
)

// Shorten keeps the first limit lines, and counts the rest in one more.
func Shorten(lines []string, limit int) []string {
	if len(lines) <= limit+1 {
		return lines
	}
	return append(slices.Clip(lines[:limit]), fmt.Sprintf("and %d more", len(lines)-limit))
}
