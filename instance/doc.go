// Package instance wraps an operator's reconciler, so that the reconciler sees only instances that the operator
// owns, that are managed, and that have been migrated. Start with [Wrap].
//
// On every reconcile the wrapper:
//
//  1. sets the owner label on an instance that has none, and ignores one that another operator owns;
//  2. runs the migration steps that the instance still needs, as its management state and upgrade strategy allow;
//  3. stores owner, spec and version in one write, which fails if the instance has changed meanwhile;
//  4. reports through status.version, the condition [ConditionUpToDate], events and metrics;
//  5. calls the reconciler.
//
// The operator can be killed at any point without a migration step being applied twice or skipped.
// The wrapper works on unstructured data, so it preserves fields that the operator's Go type lacks. An
// instance that is already up to date needs no API request.
//
// Steps and defaults are written with package [opgrade.dev/opgrade/migration].
package instance
