// Package instance wraps an operator's reconciler, so that it sees only the instances that are its own,
// managed, and migrated.
//
// On every reconcile the wrapper:
//
//  1. claims an instance that has no owner, and steps back from another operator's;
//  2. runs the steps that the instance has missed, as its management state and upgrade strategy allow;
//  3. stores owner, spec and version in one write, which fails if the instance has changed meanwhile;
//  4. reports through status.version, the condition [ConditionUpToDate], events and metrics;
//  5. calls the reconciler.
//
// The operator can be killed between any two of these: no step is stored twice and none is skipped.
// The wrapper works on unstructured data, so fields that the operator's Go type lacks survive, and an
// instance that is current costs no request.
//
// Steps and defaults are written with package [opgrade.dev/opgrade/migration].
package instance
