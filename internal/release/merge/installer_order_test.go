package merge

import "testing"

// TestEditBeforeTheLastApplyIsNoInstall has an edit by a manager that can also install, older than opgrade's entry.
func TestEditBeforeTheLastApplyIsNoInstall(t *testing.T) {
	t.Parallel()
	live := parse(t, `
apiVersion: v1
kind: ConfigMap
metadata:
  name: x
  managedFields:
  - {manager: kubectl-replace, operation: Update, time: "2026-01-01T00:00:00Z", fieldsV1: {"f:data": {"f:level": {}}}}
  - {manager: opgrade, operation: Apply, time: "2026-02-01T00:00:00Z", fieldsV1: {"f:data": {"f:mode": {}}}}
data: {level: edited, mode: fast}`)
	in := Input{Live: live, New: parse(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: x}, data: {level: info, mode: fast}}")}
	in.Base, in.GuessedFields = Infer(in)
	if diffs := Merge(in).Diffs; len(diffs) > 0 {
		t.Errorf("the edit is overwritten: %+v", diffs)
	}
}
