// Package text formats counts, shortens lists and quotes text, so that every message does these the same way.
//
// The package imports nothing else from this project. Start with Printable, which stops text that came from a cluster
// or a file from controlling the terminal.
package text

import "fmt"

// Count returns the number followed by the noun in the singular or plural: "1 edit" or "2 edits".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
