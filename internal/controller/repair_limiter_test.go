package controller

import (
	"testing"
	"time"

	"opgrade.dev/opgrade/internal/controller/policy"
)

func TestRepairsThatNeverEndAreSlowedUntilThePolicyChanges(t *testing.T) {
	b := repairLimiter{policies: map[policy.Key]repairBudget{}}
	allowed := func(name string, generation int64) (n int) {
		p := &policy.Policy{Key: policy.Key{Name: name}, Object: emptyPolicy(policy.Native)}
		p.Object.SetGeneration(generation)
		for range 100 {
			if b.allow(p, time.Hour) {
				n++
			}
		}
		return n
	}
	got := [...]int{allowed("a", 1), allowed("a", 1), allowed("b", 1), allowed("a", 2)}
	if want := [...]int{repairBurst, 0, repairBurst, repairBurst}; got != want {
		t.Errorf("passes with repairs: got %v, want %v", got, want)
	}
}
