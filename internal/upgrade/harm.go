package upgrade

import (
	"context"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/cluster"
	"opgrade.dev/opgrade/internal/harm"
)

// HarmRequest is harm.Request.
type HarmRequest = harm.Request

// Harm is harm.Find.
func Harm(ctx context.Context, client *cluster.Client, request HarmRequest) (check.Result, error) {
	return harm.Find(ctx, client, request)
}
