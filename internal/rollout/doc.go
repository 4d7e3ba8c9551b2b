// Package rollout runs one upgrade on many clusters, in waves. Start with Rollout.Plan, which plans everywhere and
// writes nothing, and Rollout.Apply.
//
// Each cluster has its own upgrade.Upgrader, and nothing is stored beyond that cluster's revisions. A later run works
// out from those, and from the times in the objects' status, where an earlier run has stopped.
//
// The decisions are pure functions, in waves.go, result.go and health.go. The other files talk to the clusters.
package rollout
