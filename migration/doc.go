// Package migration moves the spec of an operator's instances from one version to a later one.
//
// [Decide] says whether an instance may be migrated, from its management state, upgrade strategy,
// owner and version. [Rules.Migrate] then runs the steps that it has missed, on a copy.
// Steps are Go functions, or YAML rules with CEL that [Parse] reads; docs/migrations.md is the
// reference for that language.
//
// Everything works on unstructured data, so that a field unknown to some Go type is never lost,
// and nothing here talks to a cluster.
package migration
