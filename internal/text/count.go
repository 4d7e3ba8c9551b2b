// Package text words counts, shortens lists and quotes text, the same way in every message.
//
// It imports nothing else of the project. Start with Printable, which keeps text from a cluster or a file from acting on a terminal.
package text

import "fmt"

// Count gives "1 edit" or "2 edits".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
