package catalogdriver

import (
	"strconv"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/health"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
)

func causeOf(version string) history.Cause { return history.Cause{Policy: "p", CSV: version} }

// logOf reads revisions such as "policy 1.0 succeeded", "hand 2.0 failed" and "rollback 1 pending".
func logOf(revisions string) history.Log {
	var log history.Log
	for text := range strings.SplitSeq(revisions, ", ") {
		words := strings.Fields(text)
		r := history.Revision{Number: len(log) + 1, Operation: plan.Upgrade, Version: words[1], Status: history.Status(words[2])}
		switch words[0] {
		case "policy":
			r.Cause = causeOf(r.Version)
		case "rollback":
			r.Restores, _ = strconv.Atoi(words[1])
			r.Operation, r.Version = plan.Rollback, log[r.Restores-1].Version
		}
		r.Digest = r.Version
		log = append(log, r)
	}
	return log
}

func TestWhatRevisionsSayOfASecondVersion(t *testing.T) {
	for revisions, want := range map[string]string{
		"policy 2.0 succeeded":                                             "",
		"policy 2.0 pending":                                               "interrupted",
		"policy 2.0 failed":                                                "needsRollback undone failure",
		"policy 2.0 failed, rollback 1 pending":                            "needsRollback undone failure",
		"policy 2.0 failed, rollback 1 failed":                             "undone failure",
		"policy 2.0 failed, rollback 1 succeeded":                          "undone failure",
		"policy 2.0 failed, rollback 1 succeeded, policy 2.0 succeeded":    "",
		"policy 2.0 pending, rollback 1 succeeded":                         "undone",
		"policy 2.0 succeeded, rollback 1 pending":                         "byHand",
		"policy 2.0 succeeded, rollback 1 succeeded":                       "undone withdrawn",
		"policy 2.0 succeeded, rollback 1 succeeded, rollback 2 succeeded": "",
		"policy 2.0 succeeded, policy 3.0 failed, rollback 2 succeeded":    "failure",
		"policy 2.0 succeeded, hand 1.0 succeeded":                         "withdrawn",
		"hand 2.0 succeeded, rollback 1 succeeded":                         "withdrawn",
		"policy 3.0 succeeded, rollback 1 succeeded":                       "withdrawn",
		"policy 9.0 succeeded, rollback 1 succeeded":                       "",
		"hand 2.0 pending":                                                 "byHand",
		"hand 2.0 failed":                                                  "byHand failure",
		"policy 2.0 succeeded, policy 3.0 succeeded, rollback 1 succeeded": "undone withdrawn",
		"policy 2.0 succeeded, rollback 1 succeeded, policy 2.1 succeeded": "undone",
	} {
		p := newRevisions(logOf("policy 1.0 succeeded, " + revisions))
		var got []string
		add := func(word string, holds bool) {
			if holds {
				got = append(got, word)
			}
		}
		add("byHand", p.byHand())
		add("interrupted", p.interrupted())
		add("needsRollback", p.needsRollback())
		add("undone", p.undone(causeOf("2.0")) != nil)
		add("withdrawn", p.withdrawn("2.0", func(version string) bool { return version != "9.0" }))
		add("failure", p.failure() != nil)
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", revisions, got, want)
		}
	}
}

func TestOnlyTheCurrentRolloutsDeadlineEndsTheWait(t *testing.T) {
	for observed, want := range map[int64]bool{1: false, 2: true} {
		late := &kube.Object{Object: map[string]any{
			"apiVersion": "apps/v1", "kind": "Deployment", "metadata": map[string]any{"generation": int64(2)},
			"status": map[string]any{"observedGeneration": observed, "conditions": []any{
				map[string]any{"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"},
			}},
		}}
		if got := failAtProgressDeadline(health.Of)(late).Failed; got != want {
			t.Errorf("with generation %d observed, failed is %t", observed, got)
		}
	}
}
