// Package catalogdriver is the driver for policies that set spec.catalog. It does not need OLM: package upgrade plans
// and applies each hop, as an installation named after the operator's package. Start with Driver.Observe.
//
// The installation's revisions record what the driver has tried, so nothing is lost when the controller restarts.
package catalogdriver
