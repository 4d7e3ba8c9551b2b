// Package driver defines the interface between the controller and a way of installing operators. Start with Driver;
// packages olmdriver and catalogdriver implement it.
//
// One reconciliation of a policy, called a pass, runs Resolve, Observe, approval.Decide, and then the observation's
// actions. A driver writes to the cluster only in an Action or in Offer.Approve. It never decides on an offer or
// writes a policy's status.
package driver
