package check

import (
	"context"
	"fmt"

	"opgrade.dev/opgrade/internal/kube"
)

// Downgrade is the check that the release is not older than the installed one.
const Downgrade Name = "downgrade"

func checkDowngrade(_ context.Context, in Input, _ Reader) (Result, error) {
	if in.Operation == Rollback || in.Operation == Uninstall || !kube.Lower(in.To, in.From) {
		return Result{}, nil
	}
	// Publishers number a rebuild of 1.2.0 as 1.2.0-1, which sorts lower. That is not a downgrade if the bundle
	// declares that it upgrades from the installed version.
	if from, to := in.versions(); from.FinalizeVersion() == to.FinalizeVersion() && in.Edges.Allow(from) {
		return Result{}, nil
	}
	fix := "to return to an earlier revision, use `opgrade rollback`"
	if in.Applier != ByOpgrade {
		fix = "make sure that this is the release you meant, and that the operator supports a downgrade"
	}
	return Result{Findings: []Finding{{
		ID: NewID(Downgrade), Check: Downgrade, Severity: Block,
		Message: fmt.Sprintf("%s is lower than the installed %s", in.To, in.From),
		Fix:     fix,
	}}}, nil
}
