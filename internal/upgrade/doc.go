// Package upgrade is the pipeline that every command and the controller use. Upgrader.Plan turns a Request into a plan,
// and Upgrader.Apply carries the plan out and records a revision. An install, a rollback and an uninstall are
// different Requests to the same pipeline.
//
// Start with plan.go, which calls these stages in order. Each is in the file of its name:
//
//   - resolve reads the history, and renders or loads the release.
//   - observe reads the live objects.
//   - draft merges the release with the live objects.
//   - evaluate runs the checks and the dry runs.
//   - schedule decides which instances are rewritten, and when.
//   - verify checks that the schedule can be carried out.
//   - finish puts the plan and its revision together.
//
// Then read apply.go. Check and Diff make plans that are only shown, from a cluster and from files respectively.
package upgrade
