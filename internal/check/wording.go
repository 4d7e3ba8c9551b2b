package check

import (
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/text"
)

const (
	// MaxObjects is how many objects a finding lists. Its count is exact.
	MaxObjects = 1000
	// maxDetails is how many lines stand under a finding about instances or schemas.
	maxDetails = 5
)

// About completes a finding with the objects that it touches, which must be sorted.
func (f Finding) About(objects ...kube.ID) Finding {
	f.Count = len(objects)
	f.Objects = append([]kube.ID{}, objects[:min(len(objects), MaxObjects)]...)
	return f
}

// instances gives "2 Widget instances".
func (c *change) instances(n int) string { return text.Count(n, c.before.Kind.Kind+" instance") }

// some names the first few distinct words.
func some(words []string) string {
	const most = 3
	var distinct []string
	seen := map[string]bool{}
	for _, word := range words {
		if !seen[word] {
			distinct, seen[word] = append(distinct, word), true
		}
	}
	return text.List(distinct[:min(most, len(distinct))], len(distinct))
}
