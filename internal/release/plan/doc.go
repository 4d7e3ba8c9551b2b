// Package plan works out a whole upgrade as data: its changes, edits and findings, and the steps that carry them out.
// Nothing in this package talks to a cluster.
//
// Start reading at NewDraft, which decides what each object becomes. The caller then dry-runs the draft's writes and
// runs the checks, and passes the results to Draft.Finish, which returns the Plan.
package plan
