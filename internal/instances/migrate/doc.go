// Package migrate writes instances: it migrates, adopts, restores and stores many of them at once, on a cluster or in
// files. The public package migration decides what the rules make of a single instance.
//
// For the `opgrade instances` commands, start with Selection.Plan, which returns a list of items that the caller can
// show, and Selection.Migrate, which writes them. For an upgrade, start with Handlers, which carries out the steps that
// package schedule has planned. Each kind of step is in a file whose name starts with step_.
package migrate
