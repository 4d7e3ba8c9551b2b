// Package migration migrates the spec of an operator's instances (its custom resources) from one version to a later
// one.
//
// Start with [Decide], which says whether an instance may be migrated, based on its management state, upgrade strategy,
// owner and version. [Rules.Migrate] then runs the outstanding steps on a copy of the instance. Steps are either Go
// functions, or YAML rules with CEL expressions that [Parse] reads. docs/migrations.md is the reference for the rule
// language.
//
// The package works on unstructured data, so it never loses a field that a Go type does not know. It does not contact a
// cluster.
package migration
