// Package preview works out what an upgrade does to instances: their migration by rules, their restoration by a
// rollback, and the transitional CRD that either may need. It talks to no cluster. Start with Preview.
package preview

import (
	"maps"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/migration"
)

// Values returns an instance's top-level fields other than apiVersion, kind, metadata and status. The result shares
// its nested maps with o.
func Values(o *kube.Object) map[string]any {
	values := maps.Clone(o.Object)
	for _, key := range []string{"apiVersion", "kind", "metadata", "status"} {
		delete(values, key)
	}
	return values
}

// StatusVersion returns an instance's status.version.
func StatusVersion(o *kube.Object) string {
	return kube.Field[string](o.Object, "status", "version")
}

func versionOf(o *kube.Object) string { return migration.Decide(o, migration.Target{}).Version }
