package rollout

import (
	"errors"
	"fmt"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/upgrade"
)

func TestOutcome(t *testing.T) {
	written, gone := Result{State: Done, Written: true}, Result{Context: "b", State: Unreachable, Error: "gone"}
	for _, tc := range []struct {
		name        string
		results     []Result
		interrupted bool
		fail        string
		blocked     bool
	}{
		{name: "all done", results: []Result{written, {State: Done}}},
		{name: "unreachable while planning", results: []Result{{State: Planned}, gone}, fail: "b: gone", blocked: true},
		{name: "a block, and no write", results: []Result{{State: Done}, {State: Blocked}}, fail: "blocked", blocked: true},
		{name: "unreachable after a write", results: []Result{written, gone}, fail: "stopped"},
		{name: "an unhealthy cluster that is up to date", results: []Result{{State: Failed}}, fail: "stopped"},
		{name: "rolled back", results: []Result{{State: RolledBack, Written: true}}, fail: "stopped"},
		{name: "interrupted", results: []Result{gone, {State: Skipped}}, interrupted: true, fail: "interrupted"},
	} {
		err := finalError(tc.results, tc.interrupted)
		if wantError(t, tc.name, err, tc.fail); errors.Is(err, upgrade.ErrBlocked) != tc.blocked {
			t.Errorf("%s: got %v, want blocked = %t", tc.name, err, tc.blocked)
		}
	}
}

func TestObjection(t *testing.T) {
	shown := &proposal{Plan: &plan.Plan{Digest: "1"}}
	block := []check.Finding{{Check: check.DataLoss, Severity: check.Block, Message: "a field goes"}}
	for _, tc := range []struct {
		name  string
		shown *proposal
		now   plan.Plan
		idle  bool
		fail  string
	}{
		{name: "the same", shown: shown, now: plan.Plan{Digest: "1"}},
		{name: "a later hop", now: plan.Plan{Digest: "2"}},
		{name: "another digest", shown: shown, now: plan.Plan{Digest: "2"}, fail: "has changed"},
		{name: "nothing left to record", shown: shown, now: plan.Plan{Digest: "1"}, idle: true, fail: "has changed"},
		{name: "a new block", shown: shown, now: plan.Plan{Digest: "1", Blocked: true, Findings: block}, fail: "data-loss"},
		{name: "a later hop that is blocked", now: plan.Plan{Blocked: true}, fail: "blocked"},
	} {
		wantError(t, tc.name, objection(tc.shown, proposal{Plan: &tc.now, idle: tc.idle}), tc.fail)
	}
}

func TestGroupKeepsDifferentFindingsApart(t *testing.T) {
	var got []string
	for _, g := range groupEqual([]*plan.Plan{
		{Context: "a", Server: "a", Digest: "1"},
		{Context: "b", Server: "b", Digest: "1", Findings: []check.Finding{{Severity: check.Warn}}},
		{Context: "c", Server: "c", Digest: "1"},
	}) {
		got = append(got, fmt.Sprint(g.Contexts, g.Server))
	}
	if want := "[[a c] [b]b]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
