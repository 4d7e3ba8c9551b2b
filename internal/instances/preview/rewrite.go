// Package preview works out what an upgrade does to instances: their migration by rules, their restoration by
// a rollback, and the transitional CRD that either may need. Nothing here talks to a cluster.
package preview

import (
	"maps"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/migration"
)

// Values returns what an instance says: everything but its type, metadata and status. It shares o's maps.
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
