package preview

import (
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
)

// mostWarnings limits the number of findings, because a rule's message may differ for each instance.
const mostWarnings = 20

// tally collects what a Migration finds out about the instances that it is given. It is safe for concurrent use. A
// nil tally collects nothing.
type tally struct {
	mutex sync.Mutex
	// warnings has the instances that each warning concerns.
	warnings map[string]map[kube.ID]bool
	// behind has the version of each instance that records none and is not migrated.
	behind map[types.UID]string
	// caughtUp has the instances that an earlier upgrade did not migrate, and that now record a version.
	caughtUp map[types.UID]bool
	// newKind has the live instances that the rules would convert to another group or kind.
	newKind map[kube.ID]bool
}

func newTally() *tally {
	return &tally{
		warnings: map[string]map[kube.ID]bool{}, behind: map[types.UID]string{}, caughtUp: map[types.UID]bool{},
		newKind: map[kube.ID]bool{},
	}
}

func (t *tally) note(change func(*tally)) {
	if t != nil {
		t.mutex.Lock()
		defer t.mutex.Unlock()
		change(t)
	}
}

func (t *tally) warn(id kube.ID, messages []string) {
	for _, message := range messages {
		if t.warnings[message] == nil {
			t.warnings[message] = map[kube.ID]bool{}
		}
		t.warnings[message][id] = true
	}
}

// StillBehind returns the instances that remain unmigrated and record no version, with the version that each is at. The
// next upgrade uses the result as Migration.Behind. Call StillBehind after Migrate has seen all instances.
func (m Migration) StillBehind() map[types.UID]string {
	behind := map[types.UID]string{}
	maps.Copy(behind, m.Behind)
	if m.tally != nil {
		maps.Copy(behind, m.tally.behind)
		maps.DeleteFunc(behind, func(uid types.UID, _ string) bool { return m.tally.caughtUp[uid] })
	}
	return behind
}

// Warnings returns the rules' warnings as findings, and a block for each kind that cannot be converted on a cluster.
// Call it after Migrate has seen all instances.
func (m Migration) Warnings() []check.Finding {
	if m.tally == nil {
		return nil
	}
	var findings []check.Finding
	all := slices.Sorted(maps.Keys(m.tally.warnings))
	for _, message := range all[:min(len(all), mostWarnings)] {
		ids := slices.SortedFunc(maps.Keys(m.tally.warnings[message]), kube.ID.Compare)
		findings = append(findings, check.Finding{
			ID:    check.NewID(check.Migration, fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(message)))),
			Check: check.Migration, Severity: check.Warn, Message: message,
			Fix: "correct these instances first, unless that is intended",
		}.About(ids...))
	}
	if more := len(all) - mostWarnings; more > 0 {
		findings[mostWarnings-1].Details = []string{fmt.Sprintf("and %d more; `opgrade instances migrate --dry-run` shows them all", more)}
	}
	refused := slices.SortedFunc(maps.Keys(m.tally.newKind), kube.ID.Compare)
	for _, rules := range m.Rules {
		ofOtherKind := func(id kube.ID) bool { return id.GroupKind() != rules.Kind }
		if ids := slices.DeleteFunc(slices.Clone(refused), ofOtherKind); len(ids) > 0 {
			findings = append(findings, m.newKindFinding(rules.Kind, ids))
		}
	}
	return findings
}
