// Package cli implements opgrade's commands. A command parses its flags, calls another package, and prints the result
// with package report.
//
// Start with rootCommand, which lists the commands. Most have a file of the same name. The steps that plan, apply,
// rollback and uninstall share are in flow.go.
package cli
