// Package schedule decides which instances an upgrade rewrites, and when. It takes values and talks to no cluster.
//
// An instance is rewritten to migrate it by rules, to restore it in a rollback, or to store it at a new API version.
// Start with Build in schedule.go. The decision to stop the operator is in stop_operator.go, and steps.go turns the
// decisions into the steps of a plan. Package migrate carries those steps out.
package schedule
