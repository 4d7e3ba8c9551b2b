package check

import (
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/text"
)

const (
	// MaxObjects is the largest number of objects that a finding lists. The finding's Count still includes them all.
	MaxObjects = 1000
	// maxDetails is the largest number of detail lines under a finding about instances or schemas.
	maxDetails = 5
)

// About returns the finding with its Count and Objects set. The objects must be sorted.
func (f Finding) About(objects ...kube.ID) Finding {
	f.Count = len(objects)
	f.Objects = append([]kube.ID{}, objects[:min(len(objects), MaxObjects)]...)
	return f
}

// instances returns a phrase such as "2 Widget instances".
func (c *crdUpgrade) instances(n int) string { return text.Count(n, c.before.Kind.Kind+" instance") }

// firstFew lists the first three distinct words, and says how many more there are.
func firstFew(words []string) string {
	const most = 3
	var distinct []string
	seen := map[string]bool{}
	for _, word := range words {
		if !seen[word] {
			distinct, seen[word] = append(distinct, word), true
		}
	}
	return text.First(distinct, most)
}
