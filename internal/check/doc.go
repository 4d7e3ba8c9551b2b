// Package check holds the checks that decide whether an upgrade is safe. A check blocks if it can prove that the
// upgrade would lose data or fail, and warns if there is only a risk.
//
// Start with registry.go, which lists the checks and runs them. Each check takes an Input, which describes the
// upgrade, and a Reader, which shows what exists today, and returns Findings. This package uses no Kubernetes client:
// package live reads a cluster, and Files stands in for one. docs/extending.md shows how to add a check.
//
// Each check is in the file that has its name. The checks on custom resources share one pass over the instances,
// which starts in instances.go: route.go chooses the API versions to read and compare, instances_scan.go reads the
// instances, instance_check.go examines each one, and violation.go groups the results into findings.
package check
