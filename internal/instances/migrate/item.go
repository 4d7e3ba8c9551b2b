package migrate

import (
	"errors"
	"fmt"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/migration"
)

// Outcome says what becomes of an instance.
type Outcome string

// The outcomes.
const (
	// Pending instances have a change that is not written yet.
	Pending   Outcome = "pending"
	Written   Outcome = "written"
	Unchanged Outcome = "unchanged"
	// Skipped instances may not be changed, or have been deleted meanwhile.
	Skipped Outcome = "skipped"
	Failed  Outcome = "failed"
)

// Item is one instance, and what a migration or an adoption makes of it.
type Item struct {
	Outcome Outcome
	// Message says why the instance is skipped or has failed.
	Message  string
	Decision migration.Decision
	// Before is the instance as it was read.
	Before *kube.Object
	// After is the changed copy of the instance, or nil if nothing changes.
	After    *kube.Object
	Steps    []migration.Step
	Warnings []string
	moved    []migration.Move
	// newKind is true if the instance has failed because the rules convert it to another group or kind.
	newKind bool
}

// ID names the instance.
func (i Item) ID() kube.ID { return kube.IDOf(i.Before) }

func (i Item) with(outcome Outcome, message string) Item {
	i.Outcome, i.Message = outcome, message
	return i
}

// Items are the instances of one run.
type Items []Item

// Count returns the number of items with an outcome.
func (items Items) Count(outcome Outcome) int {
	var n int
	for _, item := range items {
		if item.Outcome == outcome {
			n++
		}
	}
	return n
}

// Err returns an error that names the first few failed instances, or nil if none has failed.
func (items Items) Err() error {
	const named = 5
	var failures []error
	for _, item := range items {
		if item.Outcome == Failed && len(failures) < named {
			failures = append(failures, fmt.Errorf("%s: %s", item.ID(), item.Message))
		}
	}
	if failures == nil {
		return nil
	}
	return fmt.Errorf("%d of %d instances failed:\n%w", items.Count(Failed), len(items), errors.Join(failures...))
}
