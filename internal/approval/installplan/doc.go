// Package installplan reads, checks and approves the InstallPlans of the Operator Lifecycle Manager (OLM).
//
// Start with Review, which serves opgrade approve. It finds the waiting InstallPlan with Namespace.Plan, loads it with
// Read, and runs Pending.Check. Pending.Approve then writes the approval.
//
// OLM resolves all Subscriptions of a namespace together and leaves old InstallPlans behind. Finding the current
// InstallPlan and the owners of its CSVs therefore takes all of OLM's objects in the namespace.
package installplan
