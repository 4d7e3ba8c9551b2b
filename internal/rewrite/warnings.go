package rewrite

import (
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"sync"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/release"
)

// mostWarnings bounds the findings, as a rule's message may differ for each instance.
const mostWarnings = 20

// warnings has, for each thing that the rules warn of, the instances concerned. It is safe for concurrent use.
type warnings struct {
	mutex sync.Mutex
	about map[string]map[release.ID]bool
}

func (w *warnings) add(id release.ID, messages []string) {
	if w == nil || len(messages) == 0 {
		return
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, message := range messages {
		if w.about[message] == nil {
			w.about[message] = map[release.ID]bool{}
		}
		w.about[message][id] = true
	}
}

// Warnings returns what the rules have warned of in the instances that Migrate was given, once it is done with them.
func (m Migration) Warnings() []check.Finding {
	if m.warnings == nil {
		return nil
	}
	var findings []check.Finding
	all := slices.Sorted(maps.Keys(m.warnings.about))
	for _, message := range all[:min(len(all), mostWarnings)] {
		ids := slices.SortedFunc(maps.Keys(m.warnings.about[message]), release.ID.Compare)
		findings = append(findings, check.Finding{
			ID: check.NewID(check.Migration, fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(message)))), Check: check.Migration, Severity: check.Warn,
			Count: len(ids), Objects: ids[:min(len(ids), check.MaxObjects)], Message: message,
			Fix: "correct these instances first, unless that is intended",
		})
	}
	if more := len(all) - mostWarnings; more > 0 {
		findings[mostWarnings-1].Details = []string{fmt.Sprintf("and %d more; `opgrade instances migrate --dry-run` shows them all", more)}
	}
	return findings
}
