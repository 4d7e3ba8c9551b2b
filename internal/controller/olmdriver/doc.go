// Package olmdriver is the driver for policies that install operators through OLM. It keeps the Subscription and the
// OperatorGroup in line with a policy, and offers OLM's InstallPlans for approval.
//
// Start with Driver.Observe. It reads the cluster into a state, and then calls one check method for each kind of
// object. Each returns a verdict: a status condition, and the writes that would fix it.
package olmdriver
