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
	return Result{Findings: []Finding{{
		ID: NewID(Downgrade), Check: Downgrade, Severity: Block,
		Message: fmt.Sprintf("%s is lower than the installed %s", in.To, in.From),
		Fix:     "to return to an earlier revision, use `opgrade rollback`",
	}}}, nil
}
